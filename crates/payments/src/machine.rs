//! What a payment does next. This is pure: the [courier](crate::courier) does the I/O.

use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError};
use ledger::{Attempt, Cost, Landing, Route, Session, State, TxSignature};
use policy::Timestamp;

/// A payment whose transactions keep expiring is given up after this many.
const MOST_ATTEMPTS: u32 = 3;
/// A payment is not signed again this long after it was opened: by then it would be a surprise.
const LATEST_RETRY: Duration = Duration::from_hours(24);

/// Something that was asked, or learnt.
#[derive(Clone, Debug)]
pub(crate) enum Event {
    /// The payment should go as far as it can.
    Proceed,
    /// The agent no longer wants it.
    Cancel,
    /// No transaction can be made to follow `dead`, or to be the first.
    Unpayable { dead: Option<TxSignature>, error: ToolChainError },
    /// A node took this transaction.
    Acknowledged(TxSignature, Route),
    /// The cluster was asked about this transaction.
    Observed(TxSignature, Evidence),
}

/// What the cluster says of a transaction.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Evidence {
    /// It has not been seen, and may still land.
    Unseen,
    /// It is in a block that is not certain enough yet.
    Pending,
    Settled {
        slot: u64,
        cost: Cost,
    },
    /// It failed, in a finalized block.
    Reverted {
        slot: u64,
        cost: Cost,
        reason: String,
        logs: Vec<String>,
    },
    /// It is proven not to have landed, and never can.
    Dead,
    /// It can no longer land, and the cluster cannot say whether it did.
    Undecidable(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Todo {
    Nothing,
    /// Sign a transaction: the first, or one to replace `dead`.
    Sign {
        dead: Option<TxSignature>,
    },
    /// Send the stored bytes of the live attempt.
    Send,
    /// Ask the cluster about the live attempt.
    Watch,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    /// `None` leaves the session as it is.
    pub(crate) next: Option<State>,
    pub(crate) todo: Todo,
}

impl Step {
    fn stay(todo: Todo) -> Self {
        Self { next: None, todo }
    }

    fn end(state: State) -> Self {
        Self { next: Some(state), todo: Todo::Nothing }
    }
}

/// An event names the attempt that it is about. One about any other is old news, from a caller
/// that lost a race, and changes nothing.
pub(crate) fn step(session: &Session, event: &Event, now: Timestamp) -> Step {
    match (&session.state, event) {
        (State::Ready, Event::Proceed) => Step::stay(Todo::Sign { dead: None }),
        (State::Ready, Event::Cancel) => Step::end(State::Cancelled),
        (State::Ready, Event::Unpayable { dead: None, error }) => {
            Step::end(State::Failed { error: error.clone() })
        }
        (State::Submitted { attempt }, event) => match event {
            Event::Unpayable { dead: Some(dead), error } if *dead == attempt.signature => {
                Step::end(State::Failed { error: error.clone() })
            }
            Event::Acknowledged(signature, route)
                if *signature == attempt.signature && attempt.route.is_none() =>
            {
                let mut attempt = attempt.clone();
                attempt.route = Some(route.clone());
                Step { next: Some(State::Submitted { attempt }), todo: Todo::Watch }
            }
            Event::Observed(signature, evidence) if *signature == attempt.signature => {
                weigh(session, attempt, evidence, now)
            }
            _ => Step::stay(Todo::Watch),
        },
        _ => Step::stay(Todo::Nothing),
    }
}

fn weigh(session: &Session, attempt: &Attempt, evidence: &Evidence, now: Timestamp) -> Step {
    let attempt = attempt.clone();
    match evidence {
        Evidence::Unseen => Step::stay(Todo::Send),
        Evidence::Pending | Evidence::Undecidable(_) => Step::stay(Todo::Watch),
        &Evidence::Settled { slot, cost } => {
            Step::end(State::Settled { attempt, landing: Landing { slot, cost, seen_at: now } })
        }
        Evidence::Reverted { slot, cost, reason, logs } => {
            let message = format!("The transaction failed on the cluster: {reason}");
            let error = ToolChainError::new(ErrorCode::TransactionFailed, message)
                .with_detail("reason", reason.as_str())
                .with_detail("logs", logs.as_slice())
                .with_detail("tx_signature", attempt.signature.as_str())
                .with_hint(
                    "Only the network fee was paid. Remove the cause in details.reason, then pay \
                     with a new idempotency key.",
                );
            let landing = Landing { slot: *slot, cost: *cost, seen_at: now };
            Step::end(State::Reverted { attempt, landing, error })
        }
        Evidence::Dead
            if session.attempts >= MOST_ATTEMPTS
                || now >= session.created_at.plus(LATEST_RETRY) =>
        {
            Step::end(State::Expired)
        }
        Evidence::Dead => Step::stay(Todo::Sign { dead: Some(attempt.signature) }),
    }
}

#[cfg(test)]
mod tests;
