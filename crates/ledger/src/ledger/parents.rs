//! Opening the payments of a batch or a series together, and finding and cancelling them.

use std::collections::{HashMap, HashSet};

use errors_core::{ErrorCode, Fix, ToolChainError};
use policy::{Amount, Decision, Denial, Needs, Policy};
use serde_json::json;

use super::open::{key_of_another_kind, note_rate_limit, repeats, turn_away};
use super::rates::too_many;
use super::task_budgets;
use crate::error::Result;
use crate::machine::{self, Verdict};
use crate::tables::Identity;
use crate::together::{Together, funds_needed, shortfall};
use crate::write_tx::WriteTx;
use crate::{
    Agent, Batch, Duplicate, IdempotencyKey, Ledger, LedgerError, OpenRequest, Opened, Parent,
    ParentId, PolicySource, Session, SessionId, State,
};

/// Payments that an agent wants to open together.
#[derive(Clone, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a part that was left out could pay too much")]
pub struct OpenAllRequest {
    /// The batch or the series.
    pub parent: ParentId,
    /// Each payment, with its number.
    pub rows: Vec<(u32, OpenRequest)>,
    /// What can be spent of each asset. Payments that need no approval must fit.
    pub available: Vec<Amount>,
    /// Whether the others are opened if some are refused.
    pub skips_refused: bool,
    /// Whether only the answer is wanted, and nothing is opened.
    pub is_trial: bool,
}

/// The ledger's answer to an [`OpenAllRequest`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OpenedAll {
    /// What each row comes to. A `New` one is open only if there is no refusal and it was no trial.
    pub rows: Vec<(u32, Opened)>,
    /// Why none was opened.
    pub refusal: Option<Refusal>,
}

/// Why no payment of a batch or a series was opened.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::exhaustive_enums, reason = "a payer must handle every answer")]
pub enum Refusal {
    /// Some rows are refused by themselves.
    Rows,
    /// Each would do alone, and from this row on they pass a limit together.
    Denied(u32, Denial),
    /// A freeze, a rate limit, their task budget or the key stops them.
    Refused(ToolChainError),
    /// Nothing but the wallet's balance stands in their way.
    Unfunded,
    /// Another call has opened or changed the batch meanwhile.
    Overtaken,
}

impl OpenedAll {
    /// The payments that are new.
    pub fn new_sessions(&self) -> impl Iterator<Item = &Session> {
        self.rows
            .iter()
            .filter_map(|(_, it)| if let Opened::New(new) = it { Some(new) } else { None })
    }
}

impl Ledger {
    /// As [`Self::open_session`] for each row, with all their holds taken at once or not at all. If
    /// any needs approval, or their total does, they all wait for it.
    pub fn open_all(
        &self,
        request: &OpenAllRequest,
        policy: &impl PolicySource,
    ) -> Result<OpenedAll, LedgerError> {
        self.write_judging(|tx| open_all(tx, request, policy))
    }

    /// The same for rows of `batch`, which is stored as `update` leaves it. `is_stored` says whether
    /// the ledger has it already, just as it is given.
    pub fn open_batch(
        &self,
        (batch, is_stored): (&Batch, bool),
        request: &OpenAllRequest,
        policy: &impl PolicySource,
        update: impl Fn(&mut Batch, &OpenedAll),
    ) -> Result<OpenedAll, LedgerError> {
        self.write_judging(|tx| {
            let refused = |why| Ok(OpenedAll { rows: Vec::new(), refusal: Some(why) });
            if tx.tables.batch_by_key(&batch.agent, &batch.key)?.as_ref()
                != is_stored.then_some(batch)
            {
                return refused(Refusal::Overtaken);
            }
            if tx
                .tables
                .session_by_key(&batch.agent, &batch.key)?
                .is_some_and(|it| !it.has_released_key())
            {
                return refused(Refusal::Refused(key_of_another_kind("a single payment")));
            }
            let opened = open_all(tx, request, policy)?;
            if opened.refusal.is_none() && !request.is_trial {
                let mut batch = batch.clone();
                update(&mut batch, &opened);
                tx.tables.save_batch(&batch)?;
                let Batch { id, agent, key, rows, .. } = &batch;
                let (rows, new) = (rows.len(), opened.new_sessions().count());
                let facts =
                    json!({"batch": id, "agent": agent, "key": key, "rows": rows, "opened": new});
                tx.audit("batch_opened", facts)?;
            }
            Ok(opened)
        })
    }

    /// The batch that `agent` opened with `key`.
    pub fn batch_by_key(
        &self,
        agent: &Agent,
        key: &IdempotencyKey,
    ) -> Result<Option<Batch>, LedgerError> {
        self.read(|tables| tables.batch_by_key(agent, key))
    }

    /// The batch with this id, whichever agent's it is.
    pub fn batch(&self, id: &ParentId) -> Result<Option<Batch>, LedgerError> {
        self.read(|tables| tables.batch(id))
    }

    /// The rows, of any agent's batches, that have one of `keys` and are paid or still may be.
    pub fn rows_by_key(&self, keys: &[IdempotencyKey]) -> Result<Vec<Session>, LedgerError> {
        self.read_current(|tables| {
            let mut rows = Vec::new();
            for agent in tables.agents_with_batches()? {
                for key in keys {
                    rows.extend(
                        tables.session_by_key(&agent, key)?.filter(|it| !it.has_released_key()),
                    );
                }
            }
            Ok(rows)
        })
    }

    /// The payment that stands for each row of `batch`.
    pub fn rows_of(&self, batch: &Batch) -> Result<Vec<Option<Session>>, LedgerError> {
        self.read_current(|tables| {
            let members = tables.members(&batch.id)?.into_iter().map(|it| (it.id.clone(), it));
            let mut members = HashMap::<_, _>::from_iter(members);
            let mut session = |id: &SessionId| {
                members.remove(id).map_or_else(|| tables.session(id), |it| Ok(Some(it)))
            };
            batch
                .rows
                .iter()
                .map(|row| row.session.as_ref().map_or(Ok(None), &mut session))
                .collect()
        })
    }

    /// Every payment that was opened under `parent`, the first first.
    pub fn members(&self, parent: &ParentId) -> Result<Vec<Session>, LedgerError> {
        self.read_current(|tables| tables.members(parent))
    }

    /// How many payments under `parent` have ended, and how many there are.
    pub fn count_ended(&self, parent: &ParentId) -> Result<(u32, u32), LedgerError> {
        self.read(|tables| tables.count_ended(parent))
    }

    /// How many approvals are asked for. A batch or a series asks for one.
    pub fn count_approvals(&self) -> Result<u32, LedgerError> {
        self.read_current(|tables| tables.count_approvals())
    }

    /// A payment of the batch or series whose id or approval token `id` was read from. It is one
    /// that waits for approval, if any does.
    pub fn member_named(&self, id: &SessionId) -> Result<Option<Session>, LedgerError> {
        self.read_current(|tables| tables.first_member(&ParentId::named_by(id)))
    }

    /// Cancels the payments under `parent` that are not signed, from number `first` on, and gives them.
    pub fn cancel_members(
        &self,
        parent: &ParentId,
        first: u32,
    ) -> Result<Vec<Session>, LedgerError> {
        self.write(|tx| {
            let mut members = tx.tables.members(parent)?;
            members.retain(|it| {
                it.state.is_unsigned() && it.parent.as_ref().is_some_and(|it| it.number >= first)
            });
            members.iter().map(|session| tx.change(session, State::Cancelled)).collect()
        })
    }
}

fn open_all(
    tx: WriteTx,
    request: &OpenAllRequest,
    policy: &impl PolicySource,
) -> Result<OpenedAll> {
    let origin = request.rows.first().map_or("", |(_, row)| &row.origin);
    let policy = &*tx.policy(policy, origin)?;
    let mut opened = sort_out(tx, request, policy)?;
    if let Some(error) = overlap(tx, &opened, &request.parent)? {
        return Ok(OpenedAll { rows: Vec::new(), refusal: Some(Refusal::Refused(error)) });
    }
    if opened.refusal.is_none() {
        opened.refusal = admit(tx, &mut opened, request, policy)?;
    }
    if request.is_trial {
        return Ok(opened);
    }
    match (&opened.refusal, opened.new_sessions().next()) {
        (None, _) => opened.new_sessions().try_for_each(|new| tx.save(None, new, "opened"))?,
        (Some(Refusal::Refused(error)), Some(first))
            if error.code == ErrorCode::RateLimitExceeded =>
        {
            note_rate_limit(tx, first, error)?;
        }
        // One record stands for them all, so that an agent in a loop cannot flood the log.
        (Some(refusal), _) => {
            let is_refused = |it: &Opened| !matches!(it, Opened::New(_) | Opened::Replay(_));
            let (place, answer) = match refusal {
                Refusal::Denied(number, denial) => (
                    opened.rows.iter().position(|it| it.0 == *number),
                    Some(Opened::Denied(denial.clone())),
                ),
                Refusal::Refused(error) => (Some(0), Some(Opened::Refused(error.clone()))),
                Refusal::Unfunded => (Some(0), Some(Opened::Unfunded)),
                Refusal::Rows | Refusal::Overtaken => {
                    (opened.rows.iter().position(|it| is_refused(&it.1)), None)
                }
            };
            if let Some(((_, row), (_, own))) =
                request.rows.iter().zip(&opened.rows).nth(place.unwrap_or(0))
            {
                turn_away(tx, &row.session(tx.now), answer.unwrap_or_else(|| own.clone()))?;
            }
        }
    }
    Ok(opened)
}

/// A list that shares a row with another batch is most often a correction of it. What is left of
/// that batch must then not be paid as well, and its rows must not escape its approval.
fn overlap(tx: WriteTx, opened: &OpenedAll, own: &ParentId) -> Result<Option<ToolChainError>> {
    let mut seen = HashSet::from([own]);
    for (number, row) in &opened.rows {
        let Opened::Replay(earlier) = row else { continue };
        let Some(Parent { id, .. }) = earlier.batch().filter(|it| seen.insert(&it.id)) else {
            continue;
        };
        if tx.tables.members(id)?.iter().any(|it| it.state.is_unsigned()) {
            let message = format!("Row {number} is also in {id}, which still has rows to pay");
            let error = ToolChainError::new(ErrorCode::InvalidSessionState, message)
                .with_detail("batch_id", id.as_str())
                .with_extension(Fix::Text(
                    "Nothing was paid. If this list replaces that batch, cancel it with `bursar payments cancel ID` first.",
                ))
                .with_hint(
                    "This call paid nothing. If this list replaces that batch, cancel it with \
                     x402_cancel_payment, and call again. Otherwise call again once it has ended.",
                );
            return Ok(Some(error));
        }
    }
    Ok(None)
}

/// Finds the rows that repeat a payment or one another, and those that the policy refuses.
fn sort_out(tx: WriteTx, request: &OpenAllRequest, policy: &Policy) -> Result<OpenedAll> {
    let (mut usage, mut rows, mut denial) = (Together::new(tx, &[]), Vec::new(), None);
    let mut taken = HashMap::<Identity, Session>::new();
    for (number, row) in &request.rows {
        let mut session = row.session(tx.now);
        let (id, totals) = (request.parent.clone(), Vec::new());
        session.parent = Some(Parent { id, number: *number, payments: 0, totals });
        let checks_likeness = !row.allow_duplicate && !policy.duplicate_window().is_zero();
        let rival =
            Identity::rivals_of(&session, checks_likeness).into_iter().find_map(|identity| {
                let earlier = taken.get(&identity)?.clone();
                Some(match identity {
                    Identity::Key(_) => Opened::Conflict(earlier, vec!["idempotency_key"]),
                    Identity::Reference(_) => Opened::Duplicate(earlier, Duplicate::Reference),
                    Identity::Likeness { .. } => Opened::Duplicate(earlier, Duplicate::Lookalike),
                })
            });
        let answer = match rival
            .map_or_else(|| repeats(tx, &session, policy, row.allow_duplicate), |it| Ok(Some(it)))?
        {
            // An earlier batch has the payment, and only what is noted about it has changed.
            Some(Opened::Conflict(earlier, fields))
                if earlier.batch().is_some_and(|it| it.id != request.parent)
                    && fields.iter().all(|it| matches!(*it, "purpose" | "metadata")) =>
            {
                Opened::Replay(earlier)
            }
            Some(earlier) => earlier,
            None => match usage.add(&session, policy)? {
                Decision::Deny(together) => match usage.alone(&session, policy)? {
                    Decision::Deny(alone) => Opened::Denied(alone),
                    _ => {
                        denial.get_or_insert(Refusal::Denied(*number, together));
                        Opened::New(session.clone())
                    }
                },
                _ => Opened::New(session.clone()),
            },
        };
        if matches!(answer, Opened::New(_) | Opened::Replay(_)) {
            taken.extend(Identity::all_of(&session).into_iter().map(|it| (it, session.clone())));
        }
        rows.push((*number, answer));
    }
    let is_sound = rows.iter().all(|(_, it)| matches!(it, Opened::New(_) | Opened::Replay(_)));
    let refusal = if is_sound || request.skips_refused { denial } else { Some(Refusal::Rows) };
    Ok(OpenedAll { rows, refusal })
}

/// Judges the new payments as a whole, and leaves each in the state in which it would be stored.
fn admit(
    tx: WriteTx,
    opened: &mut OpenedAll,
    request: &OpenAllRequest,
    policy: &Policy,
) -> Result<Option<Refusal>> {
    let Some(agent) = opened.new_sessions().next().map(|it| it.agent.clone()) else {
        return Ok(None);
    };
    tx.check_not_rotating()?;
    let totals = Amount::totals(opened.new_sessions().map(|it| &it.terms.amount));
    let payments = u32::try_from(opened.new_sessions().count()).unwrap_or(u32::MAX);
    let within = request.rows.first().map_or(&[][..], |(_, row)| &row.budgets);
    let budgets = match task_budgets::admit(tx.tables, &agent, within, &totals, tx.now)? {
        Ok(lineage) => lineage,
        Err(refusal) => return Ok(Some(Refusal::Refused(refusal))),
    };
    let (mut usage, mut needs) = (Together::new(tx, &[]), Needs::default());
    for (number, row) in &mut opened.rows {
        let Opened::New(session) = row else { continue };
        let (id, totals) = (request.parent.clone(), totals.clone());
        session.parent = Some(Parent { id, number: *number, payments, totals });
        session.budgets.clone_from(&budgets);
        match usage.add(session, policy)? {
            Decision::Allow => {}
            Decision::Approve(own) => needs.merge(own),
            Decision::Deny(denial) => return Ok(Some(Refusal::Denied(*number, denial))),
        }
    }
    let waits = !needs.requirements.is_empty();
    for (_, row) in &mut opened.rows {
        let Opened::New(session) = row else { continue };
        let verdict = if waits { Verdict::Wait(needs.clone()) } else { Verdict::Clear };
        *session = machine::judged(session.clone(), verdict, policy.session_ttl(), tx.now);
    }
    if let Some(freeze) = tx.tables.freeze_on(&agent)? {
        return Ok(Some(Refusal::Refused(freeze.into())));
    }
    if let Some(error) = too_many(tx, &agent, payments, policy)? {
        return Ok(Some(Refusal::Refused(error)));
    }
    // The approver is shown what is missing, and can have it sent first.
    let is_short =
        !waits && !shortfall(&funds_needed(opened.new_sessions()), &request.available).is_empty();
    Ok(is_short.then_some(Refusal::Unfunded))
}
