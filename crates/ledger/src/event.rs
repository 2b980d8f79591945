//! What receivers are told of, and which changes to a session make an event.

use std::fmt;

use policy::Amount;
use serde::{Deserialize, Serialize};

use crate::{Freeze, Session, State};

/// A kind of event, which a receiver asks for by its public name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// A payment has begun to wait for people.
    ApprovalRequested,
    /// It has stopped waiting, whatever the reason.
    ApprovalDecided,
    /// The money moved.
    PaymentSettled,
    /// A payment that was meant to go out did not.
    PaymentFailed,
    /// A purchase was paid, and no call still waits for the good response that it lacks.
    PaymentUndelivered,
    /// A balance has fallen below its threshold.
    BalanceLow,
    /// The operator has stopped new signing.
    WalletFrozen,
}

/// What an event is about, as it was at that moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventData {
    /// A payment, without its metadata.
    Payment(Box<Session>),
    /// One of the wallet's assets.
    #[non_exhaustive]
    Balance {
        /// What the wallet has.
        balance: Amount,
        /// What it should have.
        threshold: Amount,
    },
    /// A freeze.
    Freeze(Freeze),
}

impl Topic {
    /// Every topic.
    pub const ALL: &[Self] = &[
        Self::ApprovalRequested,
        Self::ApprovalDecided,
        Self::PaymentSettled,
        Self::PaymentFailed,
        Self::PaymentUndelivered,
        Self::BalanceLow,
        Self::WalletFrozen,
    ];

    /// Its public name: `payment.settled`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ApprovalRequested => "approval.requested",
            Self::ApprovalDecided => "approval.decided",
            Self::PaymentSettled => "payment.settled",
            Self::PaymentFailed => "payment.failed",
            Self::PaymentUndelivered => "payment.undelivered",
            Self::BalanceLow => "balance.low",
            Self::WalletFrozen => "wallet.frozen",
        }
    }

    /// What it means that a session's status has changed, in the order in which it is told.
    pub(crate) fn of_change(before: Option<&State>, after: &State) -> Vec<Self> {
        if before.is_some_and(|before| before.status() == after.status()) {
            return Vec::new();
        }
        let had_waited = matches!(before, Some(State::PendingApproval { .. }));
        // One that nobody authorized, or that nobody approved, has not failed by expiring.
        let was_wanted = !had_waited
            && before.is_some_and(|it| it.authorization().is_some() || it.attempt().is_some());
        let outcome = match after {
            State::PendingApproval { .. } => Some(Self::ApprovalRequested),
            State::Settled { .. } => Some(Self::PaymentSettled),
            State::Failed { .. } | State::Reverted { .. } => Some(Self::PaymentFailed),
            State::Expired if was_wanted => Some(Self::PaymentFailed),
            _ => None,
        };
        had_waited.then_some(Self::ApprovalDecided).into_iter().chain(outcome).collect()
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl EventData {
    pub(crate) fn payment(session: &Session) -> Self {
        let mut session = Box::new(session.clone());
        session.terms.metadata = None;
        Self::Payment(session)
    }
}
