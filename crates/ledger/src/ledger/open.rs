//! Opening a session.

use errors_core::{ErrorCode, ToolChainError};
use policy::{Address, Denial, Policy, Timestamp};
use serde_json::{Value, json};

use super::rates::too_many;
use super::task_budgets;
use crate::error::{Result, StoreError};
use crate::machine::{self, Verdict};
use crate::tables::Repeats;
use crate::write_tx::WriteTx;
use crate::{
    Agent, BudgetId, Cost, Filter, IdempotencyKey, KeyClaim, Ledger, LedgerError, PolicySource,
    Session, SessionId, Terms,
};

/// A payment that an agent wants to open.
#[derive(Clone, Debug)]
pub struct OpenRequest {
    id: SessionId,
    agent: Agent,
    key: Option<IdempotencyKey>,
    terms: Terms,
    destination: Address,
    payee: Address,
    account: Option<Address>,
    cost: Cost,
    pub(super) allow_duplicate: bool,
    is_funded: bool,
    is_authorized: bool,
    pub(super) origin: String,
    tools: Vec<String>,
    pub(super) budgets: Vec<BudgetId>,
}

/// The ledger's answer to an [`OpenRequest`]. Only `New` holds anything or uses the key.
#[derive(Clone, Debug, PartialEq)]
#[expect(
    clippy::exhaustive_enums,
    reason = "a payer must handle every answer, and `Refused` takes new reasons"
)]
pub enum Opened {
    /// It is allowed or waits for approval, and unless it is scheduled it is held.
    New(Session),
    /// The key already stands for this very payment.
    Replay(Session),
    /// The key stands for a payment that differs in these arguments.
    Conflict(Session, Vec<&'static str>),
    /// It looks like this earlier payment.
    Duplicate(Session, Duplicate),
    /// The policy refuses it.
    Denied(Denial),
    /// A freeze, a rate limit or its task budget stops it.
    Refused(ToolChainError),
    /// Nothing but the wallet's balance stands in its way.
    Unfunded,
}

/// Why a payment is taken for a repeat of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Duplicate {
    /// The same reference, to the same payee.
    Reference,
    /// The same agent, payee and amount at about the same time, or the same request as a purchase
    /// that is not delivered.
    Lookalike,
}

impl OpenRequest {
    /// A payment to `destination` that costs at most `cost`, to be known as `id`.
    pub fn new(
        id: SessionId,
        agent: Agent,
        terms: Terms,
        destination: Address,
        cost: Cost,
    ) -> Self {
        Self {
            id,
            agent,
            key: None,
            terms,
            destination,
            payee: destination,
            account: None,
            cost,
            allow_duplicate: false,
            is_funded: true,
            is_authorized: false,
            origin: String::new(),
            tools: Vec::new(),
            budgets: Vec::new(),
        }
    }

    /// Sets the agent's idempotency key.
    #[must_use]
    pub fn with_key(self, key: Option<IdempotencyKey>) -> Self {
        Self { key, ..self }
    }

    /// Names the owner of a destination that is a token account. The rules judge the owner.
    #[must_use]
    pub fn with_payee(self, payee: Address) -> Self {
        Self { payee, ..self }
    }

    /// Names the token account that is credited, so that a rule which names it applies.
    #[must_use]
    pub fn with_account(self, account: Option<Address>) -> Self {
        Self { account, ..self }
    }

    /// Says that an equal payment just before is no mistake. A reference is still paid once.
    #[must_use]
    pub fn allowing_duplicate(self, allow_duplicate: bool) -> Self {
        Self { allow_duplicate, ..self }
    }

    /// Opens it with the [`Authorization`](crate::Authorization) that it be signed.
    #[must_use]
    pub fn authorized(self, is_authorized: bool) -> Self {
        Self { is_authorized, ..self }
    }

    /// Names the chain of tools that opens it, the called one first.
    #[must_use]
    pub fn through(self, tools: Vec<String>) -> Self {
        Self { tools, ..self }
    }

    /// Puts it under the last of `budgets`, which must be inside the others.
    #[must_use]
    pub fn within(self, budgets: Vec<BudgetId>) -> Self {
        Self { budgets, ..self }
    }

    /// Says whose policy judges it, where several projects share the ledger.
    #[must_use]
    pub fn with_origin(self, origin: impl Into<String>) -> Self {
        Self { origin: origin.into(), ..self }
    }

    /// Says whether the wallet can cover it. Every other answer comes before a lack of funds,
    /// which may be the very work of the payment that this one repeats.
    #[must_use]
    pub fn funded(self, is_funded: bool) -> Self {
        Self { is_funded, ..self }
    }

    /// The session that it asks for, before the policy has judged it.
    pub(super) fn session(&self, now: Timestamp) -> Session {
        let new = self.clone();
        Session {
            is_due: new.terms.execute_at.is_none_or(|at| at <= now),
            id: new.id,
            agent: new.agent,
            key: new.key,
            origin: new.origin,
            tools: new.tools,
            terms: new.terms,
            destination: new.destination,
            payee: new.payee,
            account: new.account,
            created_at: now,
            expires_at: now,
            cost: new.cost,
            approval: None,
            state: machine::initial(new.is_authorized, now),
            attempts: 0,
            signed_at: None,
            reported: false,
            is_ruled: false,
            is_awaited: false,
            response: None,
            sequence: None,
            is_recovered: false,
            parent: None,
            budgets: new.budgets,
            refunds: Vec::new(),
        }
    }
}

impl Ledger {
    /// Claims the key, looks for duplicates, asks `policy` and takes the hold, all at once.
    pub fn open_session(
        &self,
        new: OpenRequest,
        policy: &impl PolicySource,
    ) -> Result<Opened, LedgerError> {
        self.write_judging(|tx| {
            let policy = &*tx.policy(policy, &new.origin)?;
            let mut session = new.session(tx.now);
            if let Some(earlier) = repeats(tx, &session, policy, new.allow_duplicate)? {
                return turn_away(tx, &session, earlier);
            }
            tx.check_not_rotating()?;
            if let Some(freeze) = tx.tables.freeze_on(&session.agent)? {
                return turn_away(tx, &session, Opened::Refused(freeze.into()));
            }
            let amounts = std::slice::from_ref(&session.terms.amount);
            match task_budgets::admit(tx.tables, &session.agent, &new.budgets, amounts, tx.now)? {
                Ok(lineage) => session.budgets = lineage,
                Err(refusal) => return turn_away(tx, &session, Opened::Refused(refusal)),
            }
            let verdict = match tx.judge(&session, None, session.cost, policy)? {
                Verdict::Deny(denial) => return turn_away(tx, &session, Opened::Denied(denial)),
                verdict => verdict,
            };
            if let Some(error) = too_many(tx, &session.agent, 1, policy)? {
                note_rate_limit(tx, &session, &error)?;
                return Ok(Opened::Refused(error));
            }
            if session.is_due && !new.is_funded {
                return turn_away(tx, &session, Opened::Unfunded);
            }
            let session = machine::judged(session, verdict, policy.session_ttl(), tx.now);
            tx.save(None, &session, "opened").map(|()| Opened::New(session))
        })
    }
}

/// Only the first refusal after each of the agent's sessions is audited, and it is filed under
/// that session. So an agent in a loop cannot make more records than it may make payments.
pub(super) fn note_rate_limit(tx: WriteTx, new: &Session, error: &ToolChainError) -> Result<()> {
    const EVENT: &str = "rate_limited";
    let newest = tx.tables.list_sessions(Some(&new.agent), &Filter::newest(1))?.pop();
    let Some(Session { id, .. }) = newest else { return Ok(()) };
    if tx.tables.timeline(&id)?.iter().any(|record| record.event == EVENT) {
        return Ok(());
    }
    tx.audit(EVENT, json!({"id": id, "asked": asked(new), "because": error.message}))
}

fn asked(new: &Session) -> Value {
    json!({"agent": new.agent, "key": new.key, "terms": new.terms, "payee": new.payee,
        "destination": new.destination, "account": new.account, "tools": new.tools,
        "cost": new.cost, "origin": new.origin})
}

/// A refusal is audited. A replay is not one.
pub(super) fn turn_away(tx: WriteTx, new: &Session, answer: Opened) -> Result<Opened> {
    let because = match &answer {
        Opened::Conflict(earlier, _) => json!({"key_of": earlier.id}),
        Opened::Duplicate(earlier, _) => json!({"duplicate_of": earlier.id}),
        Opened::Denied(denial) => json!({"rule": denial.rule()}),
        Opened::Refused(error) => json!({"rule": error.details.get("policy_name")}),
        Opened::Unfunded => json!({"funded": false}),
        Opened::New(_) | Opened::Replay(_) => return Ok(answer),
    };
    tx.audit("refused", json!({"asked": asked(new), "because": because}))?;
    Ok(answer)
}

/// The earlier payment that `new` repeats. The key comes first of all, so that a repeat learns
/// the truth whatever the policy has become.
pub(super) fn repeats(
    tx: WriteTx,
    new: &Session,
    policy: &Policy,
    allow_duplicate: bool,
) -> Result<Option<Opened>> {
    let window = policy.duplicate_window();
    let since = (!allow_duplicate && !window.is_zero()).then(|| tx.now.minus(window));
    let Repeats { same_id, same_key, is_key_of_batch, same_invoice, lookalike } =
        tx.tables.repeats(new, since)?;
    if same_id.is_some() {
        return Err(StoreError::Inconsistent(format!("the id {} is taken", new.id)));
    }
    if let Some(earlier) = same_key {
        if earlier.holds_key_outside(&new.budgets) {
            return Ok(Some(Opened::Conflict(earlier, vec!["budget"])));
        }
        match earlier.claim(&new.terms, Some(new.destination)) {
            KeyClaim::Replay => return Ok(Some(Opened::Replay(earlier))),
            KeyClaim::Conflict(fields) => return Ok(Some(Opened::Conflict(earlier, fields))),
            KeyClaim::Released => {}
        }
    }
    if is_key_of_batch {
        return Ok(Some(Opened::Refused(key_of_another_kind("a batch"))));
    }
    let same_invoice = same_invoice.map(|earlier| Opened::Duplicate(earlier, Duplicate::Reference));
    Ok(same_invoice.or(lookalike.map(|earlier| Opened::Duplicate(earlier, Duplicate::Lookalike))))
}

pub(super) fn key_of_another_kind(owner: &str) -> ToolChainError {
    ToolChainError::new(ErrorCode::IdempotencyConflict, format!("The key belongs to {owner}"))
        .with_detail("session_id", Value::Null)
        .with_detail("fields", vec!["idempotency_key"])
        .with_hint(
            "This call paid nothing. Repeat the earlier call to learn what it paid. Use a new key \
             only for a different payment.",
        )
}
