//! A policy's answer, in the terms in which two can be compared.

use std::collections::BTreeSet;
use std::fmt;

use errors_core::ErrorCode;
use policy::{Approver, Decision, Requirement};
use serde::Serialize;

use crate::{Session, State};

/// What a policy said, or would have said, to a payment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Judgement {
    /// It may be made.
    Allow,
    /// It needs approval.
    #[non_exhaustive]
    Approve {
        /// Each rule that asks, and whom.
        rules: Vec<Requirement>,
    },
    /// It is refused.
    #[non_exhaustive]
    Deny {
        /// The name of a rule that refuses it.
        rule: String,
    },
}

impl Judgement {
    /// What was decided of a session that has just opened or come due.
    pub(super) fn passed_on(session: &Session) -> Self {
        match (&session.state, &session.approval) {
            (State::Failed { error }, _) if error.code == ErrorCode::PolicyViolation => {
                let rule = error.details.get("policy_name").and_then(|rule| rule.as_str());
                Self::Deny { rule: rule.unwrap_or_default().to_owned() }
            }
            (_, Some(approval)) => Self::Approve { rules: approval.needs.requirements.clone() },
            _ => Self::Allow,
        }
    }

    pub(super) fn denies(&self) -> bool {
        matches!(self, Self::Deny { .. })
    }

    /// Another rule with the same effect is no difference. Other approvers are.
    pub(super) fn has_effect_of(&self, other: &Self) -> bool {
        fn people(rules: &[Requirement]) -> BTreeSet<(BTreeSet<&Approver>, usize)> {
            rules.iter().map(|rule| (rule.approvers.iter().collect(), rule.quorum)).collect()
        }
        match (self, other) {
            (Self::Approve { rules: ours }, Self::Approve { rules }) => {
                people(ours) == people(rules)
            }
            _ => self == other || self.denies() && other.denies(),
        }
    }
}

impl From<&Decision> for Judgement {
    fn from(decision: &Decision) -> Self {
        match decision {
            Decision::Allow => Self::Allow,
            Decision::Approve(needs) => Self::Approve { rules: needs.requirements.clone() },
            Decision::Deny(denial) => Self::Deny { rule: denial.rule().to_owned() },
        }
    }
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let asks = |Requirement { rule, approvers, quorum, .. }: &Requirement| {
            let names: Vec<&str> = approvers.iter().map(Approver::as_str).collect();
            match names.as_slice() {
                [] => rule.clone(),
                _ => format!("{rule}: {quorum} of {}", names.join(", ")),
            }
        };
        match self {
            Self::Allow => f.write_str("allow"),
            Self::Approve { rules } => {
                write!(f, "approve ({})", Vec::from_iter(rules.iter().map(asks)).join("; "))
            }
            Self::Deny { rule } => write!(f, "deny ({rule})"),
        }
    }
}
