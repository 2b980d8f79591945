//! The states of a payment, each with the facts that belong to it.

use std::fmt;

use errors_core::{Effect, ToolChainError};
use policy::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Actor, Attempt, Confirmation};

/// Where a payment stands. Only the [machine](crate::machine) leads from one state to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// Waits for people. It is held, unless it is scheduled and not due.
    PendingApproval {
        /// With one, it goes out once it is approved.
        #[serde(rename = "wish")]
        authorization: Option<Authorization>,
    },
    /// Waits for its time. Nothing is held.
    Scheduled {
        /// With one, it goes out when it is due.
        #[serde(rename = "wish")]
        authorization: Option<Authorization>,
    },
    /// Allowed and held. Nothing is signed.
    Ready {
        /// It can be signed only while there is one.
        #[serde(rename = "wish")]
        authorization: Option<Authorization>,
    },
    /// Signed bytes are stored and may have left.
    Submitted {
        /// The only attempt that can still land.
        attempt: Attempt,
    },
    /// Paid.
    Settled {
        /// The attempt that landed.
        attempt: Attempt,
        /// What it really cost.
        landing: Confirmation,
    },
    /// Its transaction landed with an error. The fee was paid and the amount was not.
    Reverted {
        /// The attempt that landed.
        attempt: Attempt,
        /// What it really cost.
        landing: Confirmation,
        /// What the agent is told.
        error: ToolChainError,
    },
    /// It could not be made, and nothing landed.
    Failed {
        /// What the agent is told.
        error: ToolChainError,
    },
    /// It was not approved or signed in time, or every attempt is proven dead.
    Expired,
    /// Called off before it was signed.
    Cancelled,
    /// An approver said no.
    #[non_exhaustive]
    Rejected {
        /// Who.
        by: Actor,
        /// Why, for the agent to read.
        reason: Option<String>,
    },
}

/// A [`State`] by its public name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Waits for people.
    PendingApproval,
    /// Waits for its time.
    Scheduled,
    /// May be signed.
    Ready,
    /// Signed, and not decided.
    Submitted,
    /// Paid.
    Settled,
    /// Not paid, because of an error.
    Failed,
    /// Not paid, because time ran out.
    Expired,
    /// Not paid, by choice.
    Cancelled,
    /// Not paid, because an approver said no.
    Rejected,
}

/// The calls that have authorized a payment and have not been told that nothing came of it.
///
/// A call that fails takes its own authorization back, and only the last to do so may say that the payment
/// cannot be made. The authorization of a call that died stands, and a reconciler carries it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Authorization {
    /// How many calls.
    pub calls: u32,
    /// When the latest was made.
    pub at: Timestamp,
}

impl Authorization {
    /// That of `calls` calls, the latest of them made `at`.
    pub fn new(calls: u32, at: Timestamp) -> Self {
        Self { calls, at }
    }
}

impl State {
    /// Its public name.
    pub fn status(&self) -> Status {
        match self {
            Self::PendingApproval { .. } => Status::PendingApproval,
            Self::Scheduled { .. } => Status::Scheduled,
            Self::Ready { .. } => Status::Ready,
            Self::Submitted { .. } => Status::Submitted,
            Self::Settled { .. } => Status::Settled,
            Self::Reverted { .. } | Self::Failed { .. } => Status::Failed,
            Self::Expired => Status::Expired,
            Self::Cancelled => Status::Cancelled,
            Self::Rejected { .. } => Status::Rejected,
        }
    }

    /// Whether the payment has yet to end.
    pub fn is_live(&self) -> bool {
        self.is_unsigned() || matches!(self, Self::Submitted { .. })
    }

    /// Whether it has yet to end, and has no attempt that could land.
    pub fn is_unsigned(&self) -> bool {
        matches!(self, Self::PendingApproval { .. } | Self::Scheduled { .. } | Self::Ready { .. })
    }

    /// The authorization that it be signed, while it is not.
    pub fn authorization(&self) -> Option<Authorization> {
        match self {
            Self::PendingApproval { authorization }
            | Self::Scheduled { authorization }
            | Self::Ready { authorization } => *authorization,
            _ => None,
        }
    }

    /// The same state with another authorization, if it can have one.
    #[must_use]
    pub fn with_authorization(&self, authorization: Option<Authorization>) -> Self {
        match self {
            Self::PendingApproval { .. } => Self::PendingApproval { authorization },
            Self::Scheduled { .. } => Self::Scheduled { authorization },
            Self::Ready { .. } => Self::Ready { authorization },
            other => other.clone(),
        }
    }

    /// Whether the amount has moved, or may yet without another call.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Settled { .. } => Effect::Applied,
            Self::Submitted { .. } => Effect::Unknown,
            _ if self.authorization().is_some() => Effect::Unknown,
            _ => Effect::None,
        }
    }

    /// The attempt that landed or still can.
    pub fn attempt(&self) -> Option<&Attempt> {
        match self {
            Self::Submitted { attempt }
            | Self::Settled { attempt, .. }
            | Self::Reverted { attempt, .. } => Some(attempt),
            _ => None,
        }
    }

    /// Why the cluster cannot decide it, if it is waiting for the operator.
    pub fn doubt(&self) -> Option<&str> {
        self.attempt().filter(|_| self.is_live())?.doubt.as_deref()
    }

    /// Where its transaction landed, with or without an error.
    pub fn landing(&self) -> Option<&Confirmation> {
        match self {
            Self::Settled { landing, .. } | Self::Reverted { landing, .. } => Some(landing),
            _ => None,
        }
    }

    /// What the agent is told, if it failed.
    pub fn error(&self) -> Option<&ToolChainError> {
        match self {
            Self::Failed { error } | Self::Reverted { error, .. } => Some(error),
            _ => None,
        }
    }

    /// What the audit log calls a change from this state to `next`.
    pub(crate) fn event(&self, next: &Self) -> &'static str {
        let calls =
            |state: &Self| state.authorization().map_or(0, |authorization| authorization.calls);
        match (self, next) {
            _ if next.is_unsigned() && calls(next) < calls(self) => "withdrawn",
            _ if next.is_unsigned() => "authorized",
            (Self::Settled { .. }, _) => "rolled_back",
            (_, Self::Submitted { attempt }) if attempt.doubt.is_some() => "undecidable",
            _ => next.status().as_str(),
        }
    }

    /// Whether `next` may follow without the policy, a person or a new signature. Nothing follows
    /// a final state, but that a settled payment's block can be abandoned.
    pub(crate) fn may_become(&self, next: &Self) -> bool {
        match (self, next) {
            (_, Self::Cancelled) => self.is_unsigned(),
            _ if next.is_unsigned() => self.status() == next.status(),
            (_, Self::Failed { .. } | Self::Expired) => self.is_live(),
            (Self::Submitted { attempt }, _)
            | (Self::Settled { attempt, .. }, Self::Submitted { .. }) => {
                next.attempt().is_some_and(|same| {
                    (&same.signature, same.cost) == (&attempt.signature, attempt.cost)
                })
            }
            _ => false,
        }
    }
}

impl Status {
    /// Every status, those that are not final first.
    pub const ALL: &[Self] = &[
        Self::PendingApproval,
        Self::Scheduled,
        Self::Ready,
        Self::Submitted,
        Self::Settled,
        Self::Failed,
        Self::Expired,
        Self::Cancelled,
        Self::Rejected,
    ];

    /// As agents see it: `settled`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PendingApproval => "pending_approval",
            Self::Scheduled => "scheduled",
            Self::Ready => "ready",
            Self::Submitted => "submitted",
            Self::Settled => "settled",
            Self::Failed => "failed",
            Self::Expired => "expired",
            Self::Cancelled => "cancelled",
            Self::Rejected => "rejected",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
