//! People's consent to one payment.

use std::fmt;

use policy::{Approver, Needs, Timestamp};
use serde::{Deserialize, Serialize};

/// What a session was asked to get, and has got. It lives and ends with that one session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// What the policy last asked for.
    pub needs: Needs,
    /// Who has agreed and when, each once.
    pub given: Vec<(Approver, Timestamp)>,
}

/// Who does something on the operator's side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Actor {
    /// The name that they gave.
    pub name: Approver,
    /// What is known of them apart from their word, such as the OS user.
    pub account: String,
}

/// A stop on all new signing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Freeze {
    /// The one agent that it stops, or `None` for all.
    pub agent: Option<crate::Agent>,
    /// Who set it.
    pub by: Actor,
    /// When.
    pub at: Timestamp,
}

impl Approval {
    /// Those who have agreed.
    pub fn signers(&self) -> Vec<Approver> {
        self.given.iter().map(|(person, _)| person.clone()).collect()
    }

    /// Whether enough of the right people have agreed.
    pub(crate) fn is_complete(&self) -> bool {
        self.needs.are_met_by(&self.signers())
    }
}

impl Actor {
    /// Someone who calls themselves `name`, acting from `account`.
    pub fn new(name: &str, account: impl Into<String>) -> Self {
        Self { name: Approver::new(name), account: account.into() }
    }
}

/// `ops@example.com (account deploy)`.
impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (account {})", self.name.as_str(), self.account)
    }
}

impl From<Freeze> for errors_core::ToolChainError {
    fn from(freeze: Freeze) -> Self {
        let whose = if freeze.agent.is_some() { "this agent's" } else { "all" };
        let message = format!("The operator froze {whose} payments at {}", freeze.at);
        Self::new(errors_core::ErrorCode::PolicyViolation, message)
            .with_detail("policy_name", "frozen")
            .with_detail("frozen_at", freeze.at.millis())
            .with_hint("Stop paying, and tell the user. Only the operator can lift the freeze.")
    }
}
