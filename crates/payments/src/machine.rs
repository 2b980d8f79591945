//! What a payment does next. This is pure: the [driver](crate::driver) does the I/O.

use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError};
use ledger::{Attempt, Authorization, Confirmation, Cost, Route, Session, State, TxSignature};
use policy::Timestamp;

/// A payment whose transactions keep expiring is given up after this many.
const MOST_ATTEMPTS: u32 = 3;
/// A payment is not signed again this long after it would have expired: by then it would be a
/// surprise.
const LATEST_RETRY: Duration = Duration::from_hours(24);
/// How long after signing a dead attempt is left for a process of its own project to replace.
const LEFT_TO_ITS_ORIGIN: Duration = Duration::from_mins(15);

/// Something that was asked, or learnt.
#[derive(Clone, Debug)]
pub(crate) enum Event {
    /// A call wants the payment made.
    Authorize,
    /// A call that authorized it is about to answer that nothing was paid.
    Withdraw,
    /// Nothing has happened. What is there to do?
    Proceed,
    /// The agent no longer wants it.
    Cancel,
    /// No transaction can be made to follow `dead`, or to be the first.
    Unpayable { dead: Option<TxSignature>, error: ToolChainError },
    /// This attempt is dead, and whoever proved it may not sign another.
    Orphaned(TxSignature),
    /// A node took this transaction.
    Acknowledged(TxSignature, Route),
    /// A seller gave the id of this sponsored attempt, and it is proven to be one.
    Identified { attempt: TxSignature, transaction: TxSignature },
    /// The cluster was asked about this transaction.
    Observed(TxSignature, Evidence),
}

/// What the cluster says of a transaction.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Evidence {
    /// It has not been seen, and may still land.
    Unseen,
    /// It is in a block that is not certain enough yet, or what it cost is still to be learnt.
    Pending,
    /// The cost is missing if no node gave a receipt.
    Settled { transaction: TxSignature, slot: u64, cost: Option<Cost> },
    /// It failed, in a finalized block.
    Reverted { transaction: TxSignature, slot: u64, cost: Cost, reason: String, logs: Vec<String> },
    /// It is proven not to have landed, and never can.
    Dead,
    /// It can no longer land, and the cluster cannot say whether it did.
    Undecidable(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Nothing,
    /// Have the policy judge a scheduled payment whose time has come.
    Activate,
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
        // Nothing signs for a purchase but a call that finds it ready.
        (State::PendingApproval { .. }, Event::Authorize) if session.is_purchase() => {
            Step::stay(Action::Nothing)
        }
        (state, Event::Authorize) if state.is_unsigned() => {
            let calls = state
                .authorization()
                .map_or(1, |authorization| authorization.calls.saturating_add(1));
            let next = state.with_authorization(Some(Authorization::new(calls, now)));
            Step { action: unsigned(session, &next, now), next: Some(next) }
        }
        (state, Event::Proceed) if state.is_unsigned() => Step::stay(unsigned(session, state, now)),
        (state, Event::Cancel) if state.is_unsigned() => Step::end(State::Cancelled),
        (State::Ready { authorization: Some(authorization) }, Event::Withdraw) => {
            let others = (authorization.calls > 1)
                .then(|| Authorization::new(authorization.calls - 1, authorization.at));
            Step::end(State::Ready { authorization: others })
        }
        (State::Ready { authorization: Some(_) }, Event::Unpayable { dead: None, error }) => {
            Step::end(State::Failed { error: error.clone() })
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
                let attempt = known_as(attempt.clone(), transaction);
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
    let still_live = |mut attempt: Attempt, doubt: Option<&String>, action| {
        attempt.doubt = doubt.cloned();
        let next = (was_in_doubt != doubt.is_some()).then_some(State::Submitted { attempt });
        Step { next, action }
    };
    match evidence {
        Evidence::Unseen if !session.is_purchase() => still_live(attempt, None, Action::Send),
        Evidence::Unseen | Evidence::Pending => still_live(attempt, None, Action::Watch),
        Evidence::Undecidable(why) => still_live(attempt, Some(why), Action::Watch),
        &Evidence::Settled { ref transaction, slot, cost } => {
            let attempt = known_as(attempt, transaction);
            // The attempt's fee is exact. Its rent is too high if another created the account.
            let cost = cost.unwrap_or(attempt.cost);
            Step::end(State::Settled { attempt, landing: Confirmation::new(slot, cost, now) })
        }
        Evidence::Reverted { transaction, slot, cost, reason, logs } => {
            let attempt = known_as(attempt, transaction);
            let paid = if session.is_purchase() { "Nothing" } else { "Only the network fee" };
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
            if session.is_purchase()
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

pub(crate) fn known_as(mut attempt: Attempt, transaction: &TxSignature) -> Attempt {
    if let Some(sponsored) = &mut attempt.sponsored {
        sponsored.transaction = Some(transaction.clone());
    }
    attempt
}

#[cfg(test)]
mod tests;
