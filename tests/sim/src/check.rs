//! What must be true at the end of every seed. To add a rule, add a function to [`CHECKS`].
//!
//! What was paid is read from the cluster. What was allowed is read from the operator's own
//! [`Record`]. The ledger is believed on its time, on whose key a session was opened with, which the
//! agents' answers must bear out, and on which sessions outlived the faults.

mod answers;
mod books;
mod cluster;
mod consent;
mod holds;
mod limits;
mod once;
mod purchases;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use errors_core::ErrorCode;
use ledger::{Session, SessionId, State, TxSignature};

use self::cluster::{Landed, Transfer};
pub(crate) use self::holds::backlog;
use crate::agents::Call;
use crate::network::Sighting;
use crate::operator::{Record, Signing};
use crate::tally::Outcome;
use crate::world::World;

/// The gravest first, since a seed reports only one.
const CHECKS: &[fn(&Facts) -> Result<()>] = &[
    once::a_key_pays_once,
    once::a_reference_is_paid_once,
    once::attempts_never_overlap,
    once::every_transfer_was_asked_for,
    purchases::a_request_is_paid_again_only_by_the_rules,
    limits::no_limit_is_passed,
    purchases::no_price_was_too_high,
    consent::nothing_was_signed_while_forbidden,
    consent::every_transfer_had_its_approvals,
    answers::every_answer_was_true,
    purchases::deliveries_were_reported_truly,
    consent::what_was_promised_went_out,
    holds::every_payment_has_ended,
    books::sessions_match_the_cluster,
    books::totals_match_the_cluster,
    books::deposits_match_the_cluster,
];

struct Facts<'a> {
    world: &'a World,
    landed: Vec<Landed>,
    sightings: Vec<Sighting>,
    calls: Vec<Call>,
    record: Record,
    sessions: BTreeMap<SessionId, Session>,
    /// Whether a node may have withheld a transaction's slot, its receipt or its failure.
    lacks_history: bool,
}

/// An agent, and one of its idempotency keys.
type Key<'a> = (&'a str, &'a str);

/// Those that hold however many ledgers the wallet has had.
const ACROSS_LEDGERS: &[fn(&Facts) -> Result<()>] = &[
    once::a_key_pays_once,
    once::a_reference_is_paid_once,
    once::every_transfer_was_asked_for,
    limits::no_limit_is_passed,
    books::every_transfer_is_booked_once,
];

/// For a seed with several ledgers, once the last has been recovered.
pub(crate) fn across_ledgers(world: &World) -> Result<()> {
    let signed = world.wire.sightings().into_iter().map(|sighting| sighting.stored);
    let facts = Facts::of(world, signed)?;
    facts.count();
    ACROSS_LEDGERS.iter().try_for_each(|check| check(&facts))?;
    world.ledger().verify().map(drop).context("the ledger does not verify")
}

pub(crate) async fn all(world: &World) -> Result<()> {
    let facts = Facts::of(world, world.sessions()?)?;
    for sighting in &facts.sightings {
        facts.session(&sighting.session)?;
    }
    facts.count();
    CHECKS.iter().try_for_each(|check| check(&facts))?;
    holds::the_operator_can_end_the_rest(&facts).await?;
    world.ledger().verify().map(drop).context("the ledger does not verify")
}

impl<'a> Facts<'a> {
    fn of(world: &'a World, sessions: impl IntoIterator<Item = Session>) -> Result<Self> {
        let sightings = world.wire.sightings();
        Ok(Self {
            world,
            landed: cluster::history(&world.chain, &sightings)?,
            lacks_history: world.nodes.iter().any(|node| node.lacks_history())
                || sightings.iter().any(|sighting| sighting.was_forked),
            sightings,
            calls: world.calls.lock().clone(),
            record: world.record.lock().clone(),
            sessions: sessions.into_iter().map(|it| (it.id.clone(), it)).collect(),
        })
    }

    /// Whether a transaction of `session` was confirmed in a block that was abandoned.
    fn was_forked(&self, session: &SessionId) -> bool {
        self.sightings.iter().any(|it| it.was_forked && it.session == *session)
    }

    fn session(&self, id: &SessionId) -> Result<&Session> {
        self.sessions.get(id).with_context(|| format!("the ledger has never heard of {id}"))
    }

    fn key_of(&self, id: &SessionId) -> Option<Key<'_>> {
        let session = self.sessions.get(id)?;
        Some((session.agent.as_str(), session.key.as_ref()?.as_str()))
    }

    /// All that landed, except a failure that may have been in no history. Such a transaction
    /// changes no sequence account, so it looks like one that never landed.
    fn bookable(&self) -> impl Iterator<Item = &Landed> {
        let is_reverted = |it: &Landed| {
            self.session(&it.session).is_ok_and(|Session { state, .. }| {
                state.landing().is_some()
                    && state.attempt().is_some_and(|attempt| attempt.signature == it.signature)
            })
        };
        let may_be_hidden = move |it: &Landed| it.transfer.is_none() && !is_reverted(it);
        self.landed.iter().filter(move |it| !(self.lacks_history && may_be_hidden(it)))
    }

    /// The transactions that moved money.
    fn transfers(&self) -> impl Iterator<Item = (&Landed, Transfer)> {
        self.landed.iter().filter_map(|landed| Some((landed, landed.transfer?)))
    }

    /// Whether `call` is about `session`, by its id or by its key.
    fn concerns(&self, call: &Call, session: &SessionId) -> bool {
        let has_its_key = || self.key_of(session) == Some((&call.agent, &call.order.key));
        call.tool.session().map_or_else(has_its_key, |named| named == session)
    }

    fn had_landed(&self, call: &Call, landed: &Landed) -> bool {
        self.world.chain.start_of(landed.slot) <= call.ended
    }

    fn sighting(&self, landed: &Landed) -> Result<&Sighting> {
        let found = self.sightings.iter().find(|sighting| sighting.signature == landed.signature);
        found.with_context(|| format!("{landed} was never sent"))
    }

    fn signing(&self, signature: &TxSignature) -> Result<&Signing> {
        let found = self.record.signings.get(signature);
        found.with_context(|| format!("the signer never gave {signature:.8}"))
    }

    fn count(&self) {
        let mut tally = self.world.tally.lock();
        let mut count = |outcome, happened: bool| happened.then(|| tally.outcome(outcome));
        for (landed, _) in self.transfers() {
            count(Outcome::Paid, true);
            count(Outcome::PurchaseEntry, landed.host.is_some());
            let session = self.session(&landed.session);
            count(Outcome::PaidInBatch, session.is_ok_and(|it| it.batch().is_some()));
            count(Outcome::PaidRent, landed.rent > 0);
            let order = consent::order(self, &landed.session);
            count(Outcome::PaidOnSchedule, order.is_ok_and(|it| it.execute_at.is_some()));
        }
        for session @ Session { state, attempts, .. } in self.sessions.values() {
            count(Outcome::Session, true);
            count(Outcome::SignedAgain, *attempts > 1);
            count(Outcome::Reverted, matches!(state, State::Reverted { .. }));
            count(Outcome::Failed, matches!(state, State::Failed { .. }));
            count(Outcome::Expired, *state == State::Expired);
            let was_handed_over = session.terms.kind.request().is_some() && *attempts > 0;
            count(Outcome::Unclaimed, was_handed_over && *state == State::Expired);
            count(Outcome::TimedOut, session.approval_timed_out());
            count(Outcome::Rejected, matches!(state, State::Rejected { .. }));
            count(Outcome::Cancelled, *state == State::Cancelled);
            count(Outcome::InDoubt, state.doubt().is_some());
            count(Outcome::RolledBack, state.attempt().is_some_and(|it| it.was_rolled_back));
        }
        for call in &self.calls {
            let code = call.answer.as_ref().and_then(|answer| answer.code());
            count(Outcome::Call, true);
            count(Outcome::Behind, call.answer.as_ref().is_some_and(|answer| answer.is_behind));
            count(Outcome::OverLimit, code == Some(ErrorCode::PolicyViolation));
            count(Outcome::Duplicate, code == Some(ErrorCode::DuplicatePayment));
            count(Outcome::Conflict, code == Some(ErrorCode::IdempotencyConflict));
        }
    }
}
