//! Who must agree before a payment is made.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Amount;

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_hours(24);

/// An entry of the policy's `approvals`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tier {
    pub(crate) above: Amount,
    /// Empty if the rule names nobody.
    pub(crate) approvers: Vec<Approver>,
    pub(crate) quorum: usize,
    pub(crate) timeout: Duration,
    pub(crate) line: u32,
}

/// A person's name or e-mail address. Letter case does not tell two apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Approver(String);

/// The approvals that a payment needs. Every requirement must be met.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Needs {
    /// One for each rule that asks.
    pub requirements: Vec<Requirement>,
    /// For [`Subject::exceeding`](crate::Subject::exceeding).
    #[serde(deserialize_with = "crate::budget_key::read_all")]
    pub exceeding: Vec<String>,
}

/// What one rule asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Requirement {
    /// The rule's name.
    pub rule: String,
    /// Why it asks, as a clause: `it is above 100 USDC`.
    pub reason: String,
    /// The rule's line in the policy file, if it has one.
    pub line: Option<u32>,
    /// Who may approve. If nobody is named, the operator may, under any name.
    pub approvers: Vec<Approver>,
    /// How many different people must.
    pub quorum: usize,
    /// How long they have.
    pub timeout: Duration,
}

impl Approver {
    /// The person written as `name`.
    pub fn new(name: &str) -> Self {
        Self(name.trim().to_lowercase())
    }

    /// The name, in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Requirement {
    /// Whether this person's approval counts for it.
    pub fn accepts(&self, person: &Approver) -> bool {
        self.approvers.is_empty() || self.approvers.contains(person)
    }

    /// How many more approvals it needs after those of `signed`, who are different people.
    pub fn missing(&self, signed: &[Approver]) -> usize {
        self.quorum.saturating_sub(signed.iter().filter(|person| self.accepts(person)).count())
    }
}

impl Needs {
    /// Adds what `other` needs, for payments that are approved together.
    pub fn merge(&mut self, other: Self) {
        for requirement in other.requirements {
            let is_same = |it: &Requirement| {
                // Several rules may stand on one line.
                (&it.rule, it.line, &it.approvers, it.quorum)
                    == (
                        &requirement.rule,
                        requirement.line,
                        &requirement.approvers,
                        requirement.quorum,
                    )
            };
            if !self.requirements.iter().any(is_same) {
                self.requirements.push(requirement);
            }
        }
        for limit in other.exceeding {
            if !self.exceeding.contains(&limit) {
                self.exceeding.push(limit);
            }
        }
    }

    /// The same rules, eased so that the approval of any one of `approvers` meets them all.
    #[doc(hidden)]
    #[must_use]
    pub fn of_any_one<'a>(mut self, approvers: impl IntoIterator<Item = &'a Approver>) -> Self {
        let named = Vec::from_iter(approvers.into_iter().cloned());
        for requirement in &mut self.requirements {
            (requirement.approvers, requirement.quorum) = (named.clone(), 1);
        }
        self
    }

    /// Whether the approvals of `signed`, who are different people, are enough.
    pub fn are_met_by(&self, signed: &[Approver]) -> bool {
        self.requirements.iter().all(|requirement| requirement.missing(signed) == 0)
    }

    /// Whether this person may approve, or reject.
    pub fn accepts(&self, person: &Approver) -> bool {
        self.requirements.iter().any(|requirement| requirement.accepts(person))
    }

    /// Everyone who is named, once, in alphabetical order.
    pub fn approvers(&self) -> Vec<&str> {
        let named = self.requirements.iter().flat_map(|requirement| &requirement.approvers);
        std::collections::BTreeSet::from_iter(named.map(Approver::as_str)).into_iter().collect()
    }

    /// How long they have: the shortest that any rule allows.
    pub fn timeout(&self) -> Duration {
        self.requirements.iter().map(|it| it.timeout).min().unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The same, in words: `24 hours`.
    #[doc(hidden)]
    pub fn timeout_in_words(&self) -> String {
        crate::time::in_words(self.timeout())
    }
}
