//! Moving a session on: storing a signature, and recording what became of it.

use serde_json::json;

use crate::ManualResolution;
use crate::database::Access;
use crate::error::{Result, StoreError};
use crate::machine::{self, Action, Event, Evidence, Step, Verdict};
use crate::tx_batch::TxBatch;
use crate::write_tx::WriteTx;
use crate::{
    Cost, Freeze, Ledger, LedgerError, PolicySource, Session, SessionId, SignedAttempt, State,
    TxSignature,
};

/// Whether a session may be signed, with the session as it now is.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::exhaustive_enums, reason = "whoever signs must handle every answer")]
pub enum SignDecision {
    /// It may.
    Granted(Session),
    /// It may not: it has moved on since the caller saw it, or the policy has just failed it
    /// or sent it back for approval.
    Withheld(Session),
    /// It may not for now, and stays as it is.
    Frozen(Freeze),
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
    ) -> Result<SignDecision, LedgerError> {
        self.write_judging(|tx| {
            let sign_decision = sign_decision(tx, id, dead, cost, policy)?;
            if matches!(sign_decision, SignDecision::Granted(_)) {
                tx.audit("cleared", json!({"id": id, "proven_dead": dead}))?;
            }
            Ok(sign_decision)
        })
    }

    /// Makes `signed` the session's one live attempt, if the policy still allows the payment.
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
        signed: &SignedAttempt,
        policy: &impl PolicySource,
    ) -> Result<SignDecision, LedgerError> {
        let SignedAttempt { attempt, sequence, bytes } = signed;
        self.write_judging(|tx| {
            let before = match sign_decision(tx, id, dead, attempt.cost, policy)? {
                SignDecision::Granted(session) => session,
                refused => return Ok(refused),
            };
            // A lagging node can hand out a dead attempt's blockhash again, and a seller's fixed
            // memo can make two purchases one transaction.
            let is_sound = !tx.tables.has_attempt_like(attempt)?
                && sequence.as_ref().map_or(Ok(true), |it| tx.has_reserved(id, it))?;
            let Some(after) = machine::signed(&before, signed, tx.now).filter(|_| is_sound) else {
                return Ok(SignDecision::Withheld(before));
            };
            tx.save(Some(&before), &after, "signed")?;
            tx.tables.insert_attempt(&after, attempt, bytes)?;
            Ok(SignDecision::Granted(after))
        })
    }

    /// Judges a scheduled payment whose time has come, and takes its hold. Any other session, and
    /// one that is frozen, stays as it is.
    pub fn activate(
        &self,
        id: &SessionId,
        policy: &impl PolicySource,
    ) -> Result<Session, LedgerError> {
        self.write_judging(|tx| {
            let before = existing(tx, id)?;
            let is_due = matches!(before.state, State::Scheduled { .. })
                && before.terms.execute_at.is_none_or(|at| at <= tx.now);
            if !is_due || tx.tables.freeze_on(&before.agent)?.is_some() {
                return Ok(before);
            }
            let policy = tx.policy(policy, &before.origin)?;
            let due = Session { is_due: true, ..before.clone() };
            let verdict = tx.judge(&due, Some(&before), due.cost, &policy)?;
            let after = machine::judged(due, verdict, policy.session_ttl(), tx.now);
            tx.save(Some(&before), &after, after.state.status().as_str()).map(|()| after)
        })
    }

    /// Puts `event` to the [machine], records what it decides, and says what there is to do next.
    /// Holds and spend follow from the new state.
    pub fn apply(&self, id: &SessionId, event: &Event) -> Result<(Session, Action), LedgerError> {
        // Most events change nothing, and then need not wait for the right to write.
        let unchanged = |view: &TxBatch| {
            let Some(session) = view.tables().session(id)? else { return Ok(None) };
            let Step { next, action } = machine::step(&session, event, view.now()?);
            Ok(next.is_none().then_some((session, action)))
        };
        if (self.only_reads || self.batch.is_none())
            && let Some(answer) = self.view_current(Access::Read, unchanged)?
        {
            return Ok(answer);
        }
        self.write(|tx| {
            let session = existing(tx, id)?;
            let Step { next, action } = machine::step(&session, event, tx.now);
            let Some(next) = next else { return Ok((session, action)) };
            let after = tx.change(&session, next)?;
            match event {
                Event::Observed(_, Evidence::Settled { is_final: false, .. }) => {
                    tx.follow_to_finality(&after)?;
                }
                Event::RolledBack(_) => tx.tables.delete_unfinalized(id)?,
                _ => {}
            }
            Ok((after, action))
        })
    }

    /// Ends a session on the operator's word, and audits it. `None`, with nothing changed, unless
    /// its attempt is in [doubt](crate::Attempt::doubt), or is [dead](ManualResolution::proven_dead) and ruled unpaid.
    pub fn resolve(
        &self,
        id: &SessionId,
        resolution: &ManualResolution,
    ) -> Result<Option<Session>, LedgerError> {
        self.write(|tx| {
            let session = existing(tx, id)?;
            let Some(after) = machine::resolved(&session, resolution, tx.now) else {
                return Ok(None);
            };
            tx.audit("resolved", json!({"id": id, "ruling": resolution}))?;
            tx.save(Some(&session), &after, session.state.event(&after.state))?;
            Ok(Some(after))
        })
    }

    /// Notes that the agent is being told that a session ended with nothing landed. From then on
    /// its key may open a new one, unless it is the key to a response that was delivered anyway.
    pub fn mark_reported(&self, id: &SessionId) -> Result<(), LedgerError> {
        self.write(|tx| {
            let before = existing(tx, id)?;
            if before.reported || !before.may_be_retried() || before.is_delivered() {
                return Ok(());
            }
            tx.save(Some(&before), &Session { reported: true, ..before.clone() }, "key_released")
        })
    }
}

pub(super) fn existing(tx: WriteTx, id: &SessionId) -> Result<Session> {
    tx.tables.session(id)?.ok_or_else(|| StoreError::Inconsistent(format!("{id} is missing")))
}

fn sign_decision(
    tx: WriteTx,
    id: &SessionId,
    dead: Option<&TxSignature>,
    cost: Cost,
    policy: &impl PolicySource,
) -> Result<SignDecision> {
    let session = existing(tx, id)?;
    if !machine::may_sign(&session, dead) {
        return Ok(SignDecision::Withheld(session));
    }
    tx.check_not_rotating()?;
    if let Some(freeze) = tx.tables.freeze_on(&session.agent)? {
        return Ok(SignDecision::Frozen(freeze));
    }
    let policy = tx.policy(policy, &session.origin)?;
    let after = match tx.judge(&session, Some(&session), cost, &policy)? {
        Verdict::Clear => return Ok(SignDecision::Granted(session)),
        verdict => machine::judged(session.clone(), verdict, policy.session_ttl(), tx.now),
    };
    tx.save(Some(&session), &after, after.state.status().as_str())?;
    Ok(SignDecision::Withheld(after))
}
