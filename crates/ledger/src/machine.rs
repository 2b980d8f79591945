//! The state machine of a payment: every transition, as pure functions.
//!
//! The ledger runs it inside a transaction, so it never decides on a stale session. Callers report
//! an [`Event`] to [`Ledger::apply`](crate::Ledger::apply), and do the [`Action`] that comes back.
//! The transitions that rest on the policy, a person or a new signature are the ledger's to ask for.

mod decisions;

use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError};
use policy::Timestamp;

pub(crate) use self::decisions::{
    Verdict, initial, judged, may_sign, rejected, resolved, signed, timed_out,
};
use crate::{Attempt, Authorization, Confirmation, Cost, Route, Session, State, TxSignature};

/// A payment whose transactions keep expiring is given up after this many.
const MOST_ATTEMPTS: u32 = 3;
/// A payment is not signed again this long after it would have expired: by then it would be a
/// surprise.
const LATEST_RETRY: Duration = Duration::from_hours(24);
/// How long after signing a dead attempt is left for a process of its own project to replace.
const LEFT_TO_ITS_ORIGIN: Duration = Duration::from_mins(15);

/// An agent has been told that such a payment was made, so a person decides what follows.
const ROLLED_BACK: &str = "the cluster confirmed the transaction and then abandoned its block, and \
                           it can no longer land";

/// Something that was asked, or learnt.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A call wants the payment made.
    Authorize,
    /// A call that authorized it is about to answer that nothing was paid.
    Withdraw,
    /// Nothing has happened. What is there to do?
    Proceed,
    /// The agent no longer wants it.
    Cancel,
    /// No transaction can be made to follow `dead`, or to be the first.
    Unpayable {
        /// The attempt that was to be replaced.
        dead: Option<TxSignature>,
        /// What the agent is told.
        error: ToolChainError,
    },
    /// This attempt is dead, and whoever proved it may not sign another.
    Orphaned(TxSignature),
    /// A node took this transaction.
    Acknowledged(TxSignature, Route),
    /// A seller gave the id of this sponsored attempt, and it is proven to be one.
    Identified {
        /// Our signature.
        attempt: TxSignature,
        /// The sponsor's.
        transaction: TxSignature,
    },
    /// The cluster was asked about this transaction.
    Observed(TxSignature, Evidence),
    /// The block of the transaction with this id has been abandoned.
    RolledBack(TxSignature),
}

/// What the cluster says of a transaction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Evidence {
    /// It has not been seen, and may still land.
    Unseen,
    /// It is in a block that is not certain enough yet, or what it cost is still to be learnt.
    Pending,
    /// It succeeded, in a block that is certain enough.
    Settled {
        /// Its id on the cluster.
        transaction: TxSignature,
        /// The block's slot.
        slot: u64,
        /// What was paid, if a node gave a receipt.
        cost: Option<Cost>,
        /// Whether that block is finalized.
        is_final: bool,
    },
    /// It failed, in a finalized block.
    Reverted {
        /// Its id on the cluster.
        transaction: TxSignature,
        /// The block's slot.
        slot: u64,
        /// What was paid.
        cost: Cost,
        /// Why it failed.
        reason: String,
        /// What its programs logged.
        logs: Vec<String>,
    },
    /// It is proven not to have landed, and never can.
    Dead,
    /// It can no longer land, and the cluster cannot say whether it did.
    Undecidable(String),
}

/// What there is to do next for a payment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a driver must be able to do every action")]
pub enum Action {
    /// It has ended, or waits for something that no driver can bring about.
    Nothing,
    /// Have the policy judge a scheduled payment whose time has come.
    Activate,
    /// Sign a transaction.
    Sign {
        /// The attempt that it replaces, unless it is the first.
        dead: Option<TxSignature>,
    },
    /// Send the stored bytes of the live attempt.
    Send,
    /// Send them again for the response that they pay for, unless another call is about to get it.
    Redeliver,
    /// Ask the cluster about the live attempt.
    Watch,
}

impl Action {
    /// For a call that finds `session` in other hands, and does not sign for it.
    pub fn to_follow(session: &Session) -> Self {
        match session.state {
            _ if session.lacks_response() => Self::Redeliver,
            State::Submitted { .. } => Self::Watch,
            _ => Self::Nothing,
        }
    }

    /// For a signed payment that the cluster has not been heard to have.
    pub fn if_unseen(session: &Session) -> Self {
        if session.terms.kind.runs_unattended() { Self::Send } else { Self::Watch }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    /// `None` leaves the session as it is.
    pub(crate) next: Option<State>,
    pub(crate) action: Action,
}

impl Step {
    fn stay(action: Action) -> Self {
        Self { next: None, action }
    }

    fn end(state: State) -> Self {
        Self { next: Some(state), action: Action::Nothing }
    }
}

/// An event names the attempt that it is about. One about any other is old news, from a caller
/// that lost a race, and changes nothing.
pub(crate) fn step(session: &Session, event: &Event, now: Timestamp) -> Step {
    match (&session.state, event) {
        // The call is about to end, and nothing else could act on its authorization.
        (State::PendingApproval { .. }, Event::Authorize)
            if !session.terms.kind.runs_unattended() =>
        {
            Step::stay(Action::Nothing)
        }
        (state, Event::Authorize) if state.is_unsigned() => {
            let calls = state
                .authorization()
                .map_or(1, |authorization| authorization.calls.saturating_add(1));
            let next = state.with_authorization(Some(Authorization::new(calls, now)));
            Step { action: unsigned(session, &next, now), next: Some(next) }
        }
        (_, Event::Authorize) => Step::stay(Action::to_follow(session)),
        (state, Event::Proceed) if state.is_unsigned() && session.terms.kind.runs_unattended() => {
            Step::stay(unsigned(session, state, now))
        }
        (state, Event::Cancel) if state.is_unsigned() => Step::end(State::Cancelled),
        (State::Ready { authorization: Some(authorization) }, Event::Withdraw) => {
            let others = (authorization.calls > 1)
                .then(|| Authorization::new(authorization.calls - 1, authorization.at));
            Step::end(State::Ready { authorization: others })
        }
        (State::Ready { authorization: Some(_) }, Event::Unpayable { dead: None, error }) => {
            Step::end(State::Failed { error: error.clone() })
        }
        (State::Settled { attempt, .. }, Event::RolledBack(transaction))
            if attempt.transaction() == Some(transaction) && !session.is_ruled =>
        {
            let attempt = Attempt { was_rolled_back: true, ..attempt.clone() };
            Step { next: Some(State::Submitted { attempt }), action: Action::Watch }
        }
        (State::Submitted { attempt }, event) => match event {
            Event::Unpayable { dead: Some(dead), error } if *dead == attempt.signature => {
                Step::end(State::Failed { error: error.clone() })
            }
            Event::Orphaned(dead)
                if *dead == attempt.signature
                    && session.signed_at.is_none_or(|at| now >= at.plus(LEFT_TO_ITS_ORIGIN)) =>
            {
                Step::end(State::Expired)
            }
            Event::Acknowledged(signature, route)
                if *signature == attempt.signature && attempt.route.is_none() =>
            {
                let mut attempt = attempt.clone();
                attempt.route = Some(route.clone());
                Step { next: Some(State::Submitted { attempt }), action: Action::Watch }
            }
            Event::Identified { attempt: signature, transaction }
                if *signature == attempt.signature && attempt.transaction().is_none() =>
            {
                let attempt = attempt.clone().known_as(transaction);
                Step { next: Some(State::Submitted { attempt }), action: Action::Watch }
            }
            Event::Observed(signature, evidence) if *signature == attempt.signature => {
                weigh(session, attempt, evidence, now)
            }
            _ => Step::stay(Action::Watch),
        },
        _ => Step::stay(Action::Nothing),
    }
}

/// What there is to do for a session that has no attempt, and is in `state`.
fn unsigned(session: &Session, state: &State, now: Timestamp) -> Action {
    match state {
        State::Ready { authorization: Some(_) } => Action::Sign { dead: None },
        State::Scheduled { .. } if session.terms.execute_at <= Some(now) => Action::Activate,
        _ => Action::Nothing,
    }
}

fn weigh(session: &Session, attempt: &Attempt, evidence: &Evidence, now: Timestamp) -> Step {
    let (was_in_doubt, mut attempt) = (attempt.doubt.is_some(), attempt.clone());
    attempt.doubt = None;
    let still_live = |mut attempt: Attempt, doubt: Option<&str>, action| {
        attempt.doubt = doubt.map(str::to_owned);
        let next = (was_in_doubt != doubt.is_some()).then_some(State::Submitted { attempt });
        Step { next, action }
    };
    match evidence {
        Evidence::Unseen => still_live(attempt, None, Action::if_unseen(session)),
        Evidence::Pending => still_live(attempt, None, Action::Watch),
        Evidence::Undecidable(why) => still_live(attempt, Some(why), Action::Watch),
        Evidence::Dead if attempt.was_rolled_back => {
            still_live(attempt, Some(ROLLED_BACK), Action::Watch)
        }
        &Evidence::Settled { ref transaction, slot, cost, .. } => {
            let attempt = attempt.known_as(transaction);
            // The attempt's fee is exact. Its rent is too high if another created the account.
            let cost = cost.unwrap_or(attempt.cost);
            Step::end(State::Settled { attempt, landing: Confirmation::new(slot, cost, now) })
        }
        Evidence::Reverted { transaction, slot, cost, reason, logs } => {
            let attempt = attempt.known_as(transaction);
            let paid = if cost.fee.0 == 0 { "Nothing" } else { "Only the network fee" };
            let message = format!("The transaction failed on the cluster: {reason}");
            let error = ToolChainError::new(ErrorCode::TransactionFailed, message)
                .with_detail("reason", reason.as_str())
                .with_detail("logs", logs.as_slice())
                .with_detail("tx_signature", transaction.as_str())
                .with_hint(format!(
                    "{paid} was paid. Remove the cause in details.reason, then pay with a new \
                     idempotency key."
                ));
            let landing = Confirmation::new(*slot, *cost, now);
            Step::end(State::Reverted { attempt, landing, error })
        }
        Evidence::Dead
            if !session.terms.kind.runs_unattended()
                || session.attempts >= MOST_ATTEMPTS
                || now >= session.expires_at.plus(LATEST_RETRY) =>
        {
            Step::end(State::Expired)
        }
        Evidence::Dead => {
            let dead = Some(attempt.signature.clone());
            still_live(attempt, None, Action::Sign { dead })
        }
    }
}

#[cfg(test)]
mod tests;
