//! Booking a payment that the cluster has and the ledger lacks.

use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError};
use policy::{Address, Timestamp};

use crate::audit::RECOVERED;
use crate::error::Result;
use crate::write_tx::WriteTx;
use crate::{
    Agent, Attempt, Confirmation, DigestKey, Digests, Ledger, LedgerError, OpenRequest, Sequence,
    Session, SessionId, State, Terms,
};

/// A payment as its transaction shows it.
#[derive(Clone, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a part that was left out would be booked wrongly")]
pub struct MissingPayment {
    /// The session that its memo names, if it names one.
    pub session: Option<SessionId>,
    /// Its amount, kind and recipient.
    pub terms: Terms,
    /// Who got the money.
    pub payee: Address,
    /// The token account that was credited.
    pub account: Option<Address>,
    /// The transaction, with what it cost and the slot of its block.
    pub attempt: Attempt,
    /// The time of that block, if the node has it.
    pub at: Option<Timestamp>,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// What it did to the wallet's sequence accounts.
    pub sequence: Option<Sequence>,
    /// The key of its digests, if a former wallet made it.
    pub former_key: Option<DigestKey>,
    /// What it shows of its key, agent and reference.
    pub digests: Option<Digests>,
}

impl Ledger {
    /// Books `missing`, which must come after any older payment that is missing too. `None` if the
    /// ledger has it already.
    ///
    /// If the ledger has its session, that one ends as the cluster says. Otherwise it gets a new
    /// one, called `new_id` if it has no id that is free. Its agent is whichever of `agents` the
    /// digests fit.
    pub fn recover(
        &self,
        missing: &MissingPayment,
        new_id: &SessionId,
        agents: &[Agent],
        origin: &str,
    ) -> Result<Option<Session>, LedgerError> {
        self.write(|tx| {
            if tx.tables.has_transaction(&missing.attempt.signature)? {
                return Ok(None);
            }
            let key = missing.former_key.clone().or(tx.tables.digest_key()?);
            let sequence = tx.as_booked(missing)?;
            let digests = missing.digests.as_ref().filter(|_| missing.failure.is_none());
            let rivals = match key.as_ref().zip(digests) {
                Some((key, digests)) => tx.rivals(key, digests)?,
                None => Vec::new(),
            };
            let named = missing.session.as_ref().map(|id| tx.tables.session(id));
            let named = named.transpose()?.flatten();
            let before = match named.clone().filter(|it| is_same_payment(it, missing)) {
                Some(named) if tx.may_end_as(&named, missing)? => Some(named),
                _ => rivals.iter().find(|it| is_waiting_for(it, missing, key.as_ref())).cloned(),
            };
            let id = missing.session.as_ref().filter(|_| named.is_none()).unwrap_or(new_id);
            let session = before.clone().unwrap_or_else(|| {
                let agent = key.as_ref().and_then(|key| agent_of(missing, key, agents));
                new_session(missing, id, agent, origin, tx.now)
            });

            for rival in rivals.iter().filter(|it| it.id != session.id && it.state.is_unsigned()) {
                tx.change(rival, State::Failed { error: paid_elsewhere() })?;
            }
            // The cluster does not show which task budget a payment was under.
            if before.is_none() {
                super::task_budgets::close_all(tx)?;
            }
            let after = ended(session, missing, sequence, tx.now);
            tx.save(before.as_ref(), &after, RECOVERED)?;
            tx.tables.insert_attempt(&after, &missing.attempt, &[])?;
            for digest in digests.iter().flat_map(|it| [&it.key].into_iter().chain(&it.reference)) {
                tx.tables.insert_digest(digest, &after.id)?;
            }
            Ok(Some(after))
        })
    }

    /// Every agent that has opened a session or has a token.
    pub fn agents(&self) -> Result<Vec<Agent>, LedgerError> {
        self.browse(|tables| {
            let tokens = tables.tokens()?;
            let bearers = tokens.iter().map(|it| Ok(Agent::new(it.bearer.name())));
            bearers.chain(tables.agents()).collect()
        })
    }
}

impl WriteTx<'_> {
    /// The sequence of `missing`, without what a stranger had added to the account that it closed.
    fn as_booked(self, missing: &MissingPayment) -> Result<Option<Sequence>> {
        let mut sequence = missing.sequence.clone();
        let closed = sequence.as_mut().and_then(|it| it.closes.as_mut());
        let Some(closed) = closed.filter(|_| missing.failure.is_none()) else {
            return Ok(sequence);
        };
        // The payment that was to open that account has done so, whatever history says of it.
        for opener in self.tables.live_sessions()? {
            if let State::Submitted { attempt } = opener.state.clone()
                && opener.sequence.as_ref().is_some_and(|it| it.opens.seed == closed.seed)
            {
                let landing = Confirmation::new(missing.attempt.slot, attempt.cost, self.now);
                self.change(&opener, State::Settled { attempt, landing })?;
            }
        }
        if let Some(booked) = self.tables.sequence_account(&closed.seed)?.and_then(|it| it.open()) {
            *closed = booked;
        }
        Ok(sequence)
    }

    /// The sessions under way that have the key or the reference of `digests`.
    fn rivals(self, key: &DigestKey, digests: &Digests) -> Result<Vec<Session>> {
        let mut live = self.tables.live_sessions()?;
        live.retain(|session| {
            key.keys_of(session).contains(&digests.key)
                || key.of_reference(session).is_some_and(|it| Some(it) == digests.reference)
        });
        Ok(live)
    }

    /// Whether `session` can take the transaction of `missing` as its outcome.
    fn may_end_as(self, session: &Session, missing: &MissingPayment) -> Result<bool> {
        let has_same_accounts = || opens(&session.sequence) == opens(&missing.sequence);
        Ok(match &session.state {
            State::Settled { .. } => {
                let is_inferred = session.sequence.is_some() && has_same_accounts();
                is_inferred && missing.failure.is_none() && !session.is_recovered
            }
            State::Submitted { .. } => session.sequence.is_some() && has_same_accounts(),
            state if state.is_live() => true,
            // Another session may have taken its key or its reference since it ended.
            _ => {
                let others = self.tables.repeats(session, None)?;
                let is_other = |other: Option<Session>| other.is_some_and(|it| it.id != session.id);
                !is_other(others.same_key) && !is_other(others.same_invoice)
            }
        })
    }
}

fn opens(sequence: &Option<Sequence>) -> Option<&crate::Seed> {
    sequence.as_ref().map(|sequence| &sequence.opens.seed)
}

fn is_same_payment(session: &Session, missing: &MissingPayment) -> bool {
    session.payee == missing.payee
        && session.terms.amount.is_same_as(&missing.terms.amount)
        && session.terms.kind.runs_unattended() == missing.terms.kind.runs_unattended()
}

/// Whether `session` is for the very payment that `missing` made, and cannot make it too.
fn is_waiting_for(session: &Session, missing: &MissingPayment, key: Option<&DigestKey>) -> bool {
    let has_key = (key.zip(missing.digests.as_ref()))
        .is_some_and(|(key, digests)| key.keys_of(session).contains(&digests.key));
    let is_barred =
        session.sequence.is_some() && opens(&session.sequence) == opens(&missing.sequence);
    has_key && is_same_payment(session, missing) && (session.state.is_unsigned() || is_barred)
}

fn agent_of(missing: &MissingPayment, key: &DigestKey, agents: &[Agent]) -> Option<Agent> {
    let (digests, units) = (missing.digests.as_ref()?, missing.terms.amount.units());
    let digest = |agent| key.of_agent(&digests.key, agent, missing.payee, units);
    agents.iter().find(|agent| Some(digest(agent)) == digests.agent).cloned()
}

fn new_session(
    missing: &MissingPayment,
    id: &SessionId,
    agent: Option<Agent>,
    origin: &str,
    now: Timestamp,
) -> Session {
    let (agent, terms) = (agent.unwrap_or_else(Agent::unknown), missing.terms.clone());
    let request = OpenRequest::new(id.clone(), agent, terms, missing.payee, missing.attempt.cost);
    // Sessions are numbered in the order in which they open, so this one opens now.
    let session = request.with_account(missing.account).with_origin(origin).session(now);
    Session { state: State::Expired, ..session }
}

fn ended(
    session: Session,
    missing: &MissingPayment,
    sequence: Option<Sequence>,
    now: Timestamp,
) -> Session {
    // A block's time is in whole seconds, and spend must not leave a window early.
    let at = missing.at.map_or(now, |at| at.plus(Duration::from_secs(1)).min(now));
    let attempt = missing.attempt.clone();
    let landing = Confirmation::new(attempt.slot, attempt.cost, at);
    let state = match &missing.failure {
        None => State::Settled { attempt, landing },
        Some(reason) => {
            let message = format!("The transaction failed on the cluster: {reason}");
            let error = ToolChainError::new(ErrorCode::TransactionFailed, message)
                .with_detail("reason", reason.as_str());
            State::Reverted { attempt, landing, error }
        }
    };
    Session {
        // Spend that is in the journal already keeps its date.
        signed_at: session.signed_at.filter(|_| session.state.landing().is_some()).or(Some(at)),
        attempts: session.attempts + 1,
        sequence: sequence.or_else(|| session.sequence.clone()),
        is_due: true,
        is_recovered: true,
        state,
        ..session
    }
}

fn paid_elsewhere() -> ToolChainError {
    let message = "Its key or its reference has been paid, by a payment that was recovered since";
    ToolChainError::new(ErrorCode::DuplicatePayment, message)
        .with_detail("session_id", serde_json::Value::Null)
        .with_hint("Do not pay it again. If that seems wrong, ask the operator.")
}
