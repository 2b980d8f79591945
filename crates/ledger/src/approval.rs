//! People's consent to one payment.

use std::fmt;

use policy::{Approver, Needs, Timestamp};
use serde::{Deserialize, Serialize};

use crate::TxSignature;
use crate::{Agent, TokenId};

/// Starts the account of someone at the console. No OS user's name has a colon.
const CONSOLE: &str = "console:";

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
    /// Whom it stops, as a name or a pattern in a limit's `when.agent`, or `None` for all.
    pub agent: Option<Agent>,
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
    pub fn is_complete(&self) -> bool {
        self.needs.are_met_by(&self.signers())
    }
}

impl Freeze {
    /// Whether it stops `agent`.
    pub fn stops(&self, agent: &Agent) -> bool {
        self.agent.as_ref().is_none_or(|it| policy::name_matches(it.as_str(), agent.as_str()))
    }

    /// Whether it was set on this very name or pattern, in any letter case.
    pub(crate) fn is_on(&self, agent: Option<&Agent>) -> bool {
        let lower = |agent: &Agent| agent.as_str().to_lowercase();
        self.agent.as_ref().map(lower) == agent.map(lower)
    }
}

impl Actor {
    /// The approver `name`, signed in to the console with the token `id`.
    pub(crate) fn at_console(name: &str, id: &TokenId) -> Self {
        Self::new(name, format!("{CONSOLE}{id}"))
    }

    /// The token that they signed in with. `None` for the operator, who has the shell.
    pub fn token(&self) -> Option<TokenId> {
        self.account.strip_prefix(CONSOLE).map(TokenId::new)
    }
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

/// The operator's word on a payment that the cluster cannot decide.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct ManualResolution {
    /// Whether the money moved.
    pub paid: bool,
    /// Who says so.
    pub by: Actor,
    /// How they know.
    pub reason: String,
    /// Whether it is to stand though the cluster could not be asked first.
    pub unchecked: bool,
    /// The attempt that the cluster has just shown to be dead, if it has.
    pub proven_dead: Option<TxSignature>,
}

impl ManualResolution {
    /// `by` says, for `reason`, that the payment was or was not made.
    pub fn new(paid: bool, by: Actor, reason: impl Into<String>) -> Self {
        Self { paid, by, reason: reason.into(), unchecked: false, proven_dead: None }
    }
}
