//! Moving a session on: storing a signature, and recording what became of it.

use policy::{Amount, Timestamp};
use serde_json::json;

use crate::books::Books;
use crate::error::{Fault, Result};
use crate::judge::Verdict;
use crate::{
    Actor, Attempt, Cost, Freeze, Landing, Ledger, LedgerError, PolicySource, Session, SessionId,
    State, Terms, TxSignature,
};

/// Whether a session may be signed, with the session as it now is.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::exhaustive_enums, reason = "whoever signs must handle every answer")]
pub enum Clearance {
    /// It may.
    Granted(Session),
    /// It may not: it has moved on since the caller saw it, or the policy has just failed it
    /// or sent it back for approval.
    Withheld(Session),
    /// It may not for now, and stays as it is.
    Frozen(Freeze),
}

/// The operator's word on a payment that the cluster cannot decide.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Ruling {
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

impl Ruling {
    /// `by` says, for `reason`, that the payment was or was not made.
    pub fn new(paid: bool, by: Actor, reason: impl Into<String>) -> Self {
        Self { paid, by, reason: reason.into(), unchecked: false, proven_dead: None }
    }
}

impl Ledger {
    /// Asks whether [`Self::store_attempt`] would succeed now, and audits the intent to sign.
    ///
    /// Because it writes, it also finds out a ledger that is full or read-only before a signer is
    /// troubled.
    pub fn clear_to_sign(
        &self,
        id: &SessionId,
        dead: Option<&TxSignature>,
        cost: Cost,
        policy: &impl PolicySource,
    ) -> Result<Clearance, LedgerError> {
        self.write(|books| {
            let clearance = clearance(books, id, dead, cost, policy)?;
            if matches!(clearance, Clearance::Granted(_)) {
                books.audit("cleared", json!({"id": id, "proven_dead": dead}))?;
            }
            Ok(clearance)
        })
    }

    /// Makes `attempt` the session's one live attempt, if the policy still allows the payment.
    ///
    /// `dead` is the attempt that it replaces, which the caller has proof can never land, or `None`
    /// for the first. Of several callers that race, one is granted. The others' bytes are not
    /// stored, and must be thrown away.
    ///
    /// A purchase may be signed for less than it was opened for, and never for more.
    pub fn store_attempt(
        &self,
        id: &SessionId,
        dead: Option<&TxSignature>,
        attempt: Attempt,
        bytes: &[u8],
        policy: &impl PolicySource,
    ) -> Result<Clearance, LedgerError> {
        self.write(|books| {
            let before = match clearance(books, id, dead, attempt.cost, policy)? {
                Clearance::Granted(session) => session,
                refused => return Ok(refused),
            };
            let amount = &before.terms.amount;
            let units = attempt.sponsored.as_ref().map_or(amount.units(), |it| it.units);
            // A lagging node can hand out a dead attempt's blockhash again, and a seller's fixed
            // memo can make two purchases one transaction.
            if units > amount.units() || books.tables.has_attempt_like(&attempt)? {
                return Ok(Clearance::Withheld(before));
            }
            let amount = Amount::new(amount.asset().clone(), units);
            let after = Session {
                terms: Terms { amount, ..before.terms.clone() },
                is_awaited: before.is_purchase(),
                cost: attempt.cost,
                attempts: before.attempts + 1,
                signed_at: Some(books.now),
                state: State::Submitted { attempt: attempt.clone() },
                ..before.clone()
            };
            books.save(Some(&before), &after, "signed")?;
            books.tables.insert_attempt(&after, &attempt, bytes)?;
            Ok(Clearance::Granted(after))
        })
    }

    /// Judges a scheduled payment whose time has come, and takes its hold. Any other session, and
    /// one that is frozen, stays as it is.
    pub fn ripen(
        &self,
        id: &SessionId,
        policy: &impl PolicySource,
    ) -> Result<Session, LedgerError> {
        self.write(|books| {
            let before = existing(books, id)?;
            let is_ripe = matches!(before.state, State::Scheduled { .. })
                && before.terms.execute_at.is_none_or(|at| at <= books.now);
            if !is_ripe || books.tables.freeze_on(&before.agent)?.is_some() {
                return Ok(before);
            }
            let policy = books.policy(policy, &before.origin)?;
            let due = Session { is_due: true, ..before.clone() };
            let verdict = books.judge(&due, Some(&before), due.cost, &policy)?;
            let after = books.after(due, verdict, policy.session_ttl());
            books.save(Some(&before), &after, after.state.status().as_str()).map(|()| after)
        })
    }

    /// Gives `decide` the session as it is, and records the state that it returns, if any.
    ///
    /// Holds and spend follow from the new state. A change that would bring in another signature,
    /// or leave a final state, is an error.
    pub fn advance(
        &self,
        id: &SessionId,
        decide: impl FnOnce(&Session, Timestamp) -> Option<State>,
    ) -> Result<Session, LedgerError> {
        self.write(|books| {
            let session = existing(books, id)?;
            match decide(&session, books.now) {
                Some(next) => change(books, &session, next),
                None => Ok(session),
            }
        })
    }

    /// Ends a session on the operator's word, and audits it. `None`, with nothing changed, unless
    /// its attempt is in [doubt](Attempt::doubt), or is [dead](Ruling::proven_dead) and ruled unpaid.
    pub fn resolve(&self, id: &SessionId, ruling: &Ruling) -> Result<Option<Session>, LedgerError> {
        self.write(|books| {
            let session = existing(books, id)?;
            let attempt = match &session.state {
                State::Submitted { attempt } => attempt.clone(),
                _ => return Ok(None),
            };
            let may_rule = match &ruling.proven_dead {
                Some(dead) => *dead == attempt.signature && !ruling.paid,
                None => attempt.doubt.is_some(),
            };
            if !may_rule {
                return Ok(None);
            }
            books.audit("resolved", json!({"id": id, "ruling": ruling}))?;
            let landing = Landing { slot: attempt.slot, cost: attempt.cost, seen_at: books.now };
            let next =
                if ruling.paid { State::Settled { attempt, landing } } else { State::Expired };
            let after = Session { state: next, is_ruled: true, ..session.clone() };
            books.save(Some(&session), &after, session.state.event(&after.state))?;
            Ok(Some(after))
        })
    }

    /// Notes that the agent is being told that a session ended with nothing landed. From then on
    /// its key may open a new one, unless it is the key to a response that was delivered anyway.
    pub fn mark_reported(&self, id: &SessionId) -> Result<(), LedgerError> {
        self.write(|books| {
            let before = existing(books, id)?;
            if before.reported || !before.ended_unlanded() || before.is_delivered() {
                return Ok(());
            }
            books.save(Some(&before), &Session { reported: true, ..before.clone() }, "key_released")
        })
    }
}

pub(super) fn existing(books: Books, id: &SessionId) -> Result<Session> {
    books.tables.session(id)?.ok_or_else(|| Fault::Inconsistent(format!("{id} is missing")))
}

fn change(books: Books, before: &Session, next: State) -> Result<Session> {
    let (from, to) = (before.state.status(), next.status());
    if !before.state.may_become(&next) {
        return Err(Fault::Transition { id: before.id.clone(), from, to });
    }
    let after = Session { state: next, ..before.clone() };
    books.save(Some(before), &after, before.state.event(&after.state))?;
    Ok(after)
}

fn clearance(
    books: Books,
    id: &SessionId,
    dead: Option<&TxSignature>,
    cost: Cost,
    policy: &impl PolicySource,
) -> Result<Clearance> {
    let session = existing(books, id)?;
    let may_sign = match &session.state {
        State::Ready { wish } => wish.is_some() && dead.is_none(),
        State::Submitted { attempt } => Some(&attempt.signature) == dead && !session.is_purchase(),
        _ => false,
    };
    if !may_sign {
        return Ok(Clearance::Withheld(session));
    }
    if let Some(freeze) = books.tables.freeze_on(&session.agent)? {
        return Ok(Clearance::Frozen(freeze));
    }
    let policy = books.policy(policy, &session.origin)?;
    let after = match books.judge(&session, Some(&session), cost, &policy)? {
        Verdict::Clear => return Ok(Clearance::Granted(session)),
        verdict => books.after(session.clone(), verdict, policy.session_ttl()),
    };
    books.save(Some(&session), &after, after.state.status().as_str())?;
    Ok(Clearance::Withheld(after))
}
