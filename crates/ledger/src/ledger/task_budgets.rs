//! Opening and closing task budgets, and holding payments to them.

use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError, ValidationError};
use policy::{Amount, Timestamp};
use serde_json::{Value, json};

use crate::error::Result;
use crate::tables::Tables;
use crate::write_tx::WriteTx;
use crate::{Agent, BudgetId, IdempotencyKey, Ledger, LedgerError, TaskBudget};

/// What the ledger says to a request that it may refuse.
pub(super) type Answer<T> = std::result::Result<T, ToolChainError>;

/// A budget that an agent wants to open.
#[derive(Clone, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a part that was left out could allow too much")]
pub struct BudgetRequest {
    /// Its id, if it is new.
    pub id: BudgetId,
    /// Who asks.
    pub agent: Agent,
    /// The agent's own name for it.
    pub key: IdempotencyKey,
    /// What the task is.
    pub name: Option<String>,
    /// The limit.
    pub max: Amount,
    /// The last is its parent, which must be inside the others.
    pub within: Vec<BudgetId>,
    /// How long it stays open, if not until it is closed.
    pub lifetime: Option<Duration>,
}

impl Ledger {
    /// Opens a budget, or gives the one that the key stands for already. Says too whether it is new.
    pub fn open_budget(
        &self,
        new: &BudgetRequest,
    ) -> Result<Answer<(TaskBudget, bool)>, LedgerError> {
        self.write(|tx| {
            if let Some(earlier) = tx.tables.budget_by_key(&new.agent, &new.key)? {
                return Ok(check_repeat(&earlier, new).map(|()| (earlier, false)));
            }
            let parent = innermost(tx.tables, &new.agent, &new.within, "parent")?;
            let budget = parent.and_then(|parent| below(parent.as_ref(), new, tx.now));
            if let Ok(budget) = &budget {
                tx.tables.insert_budget(budget)?;
                tx.audit("budget_opened", json!({"budget": budget}))?;
            }
            Ok(budget.map(|it| (it, true)))
        })
    }

    /// The last of `ids`, if it is one of `agent`'s and inside the others.
    pub fn task_budget(
        &self,
        agent: &Agent,
        ids: &[BudgetId],
    ) -> Result<Answer<Option<TaskBudget>>, LedgerError> {
        self.read_current(|tables| innermost(tables, agent, ids, "budget"))
    }

    /// The budgets with these ids, whichever agent's they are.
    pub fn task_budgets(&self, ids: &[BudgetId]) -> Result<Vec<TaskBudget>, LedgerError> {
        self.read_current(|tables| {
            ids.iter().filter_map(|id| tables.budget(id).transpose()).collect()
        })
    }

    /// The newest `limit` of the budgets right below `id`.
    pub fn budgets_below(&self, id: &BudgetId, limit: u32) -> Result<Vec<TaskBudget>, LedgerError> {
        self.read(|tables| tables.children_of(id, limit))
    }

    /// The newest `limit` of the open budgets that have no parent, of one agent or of all.
    pub fn open_budgets(
        &self,
        agent: Option<&Agent>,
        limit: u32,
    ) -> Result<Vec<TaskBudget>, LedgerError> {
        self.read_now(|tables, now| tables.open_budgets(agent, now, limit))
    }

    /// Why `amount` would not fit the last of `ids` now, if it would not. Nothing is held.
    pub fn check_budget(
        &self,
        agent: &Agent,
        ids: &[BudgetId],
        amount: &Amount,
    ) -> Result<Answer<()>, LedgerError> {
        self.read_now(|tables, now| {
            Ok(admit(tables, agent, ids, std::slice::from_ref(amount), now)?.map(drop))
        })
    }

    /// Closes a budget and all below it to new payments. Those that are open already go on.
    pub fn close_budget(&self, id: &BudgetId) -> Result<(), LedgerError> {
        self.write(|tx| close(tx, id))
    }
}

/// Gives the budgets that `amounts` would count in, the innermost first, if all have room.
pub(super) fn admit(
    tables: Tables,
    agent: &Agent,
    ids: &[BudgetId],
    amounts: &[Amount],
    now: Timestamp,
) -> Result<Answer<Vec<BudgetId>>> {
    let lineage = match innermost(tables, agent, ids, "budget")? {
        Ok(budget) => budget.iter().flat_map(TaskBudget::lineage).collect::<Vec<_>>(),
        Err(refusal) => return Ok(Err(refusal)),
    };
    for id in &lineage {
        let budget = tables.budget(id)?.ok_or_else(|| TaskBudget::not_found("budget", id));
        let room =
            budget.and_then(|it| amounts.iter().try_for_each(|amount| it.check_room(amount, now)));
        if let Err(refusal) = room {
            return Ok(Err(refusal));
        }
    }
    Ok(Ok(lineage))
}

/// For when a payment is booked that may have been under any of them.
pub(super) fn close_all(tx: WriteTx) -> Result<()> {
    tx.tables.open_budgets(None, tx.now, u32::MAX)?.iter().try_for_each(|it| close(tx, &it.id))
}

fn close(tx: WriteTx, id: &BudgetId) -> Result<()> {
    for budget in tx.tables.open_in_tree(id, tx.now)? {
        tx.audit("budget_closed", json!({"budget": budget.id}))?;
        tx.tables.update_budget(&TaskBudget { closed_at: Some(tx.now), ..budget })?;
    }
    Ok(())
}

/// `field` is the argument that names the last of `ids`.
pub(super) fn innermost(
    tables: Tables,
    agent: &Agent,
    ids: &[BudgetId],
    field: &str,
) -> Result<Answer<Option<TaskBudget>>> {
    let Some(id) = ids.last() else { return Ok(Ok(None)) };
    let is_usable =
        |it: &TaskBudget| it.agent == *agent && ids.iter().all(|id| it.lineage().contains(id));
    Ok(tables
        .budget(id)?
        .filter(is_usable)
        .map(Some)
        .ok_or_else(|| TaskBudget::not_found(field, id)))
}

fn below(parent: Option<&TaskBudget>, new: &BudgetRequest, now: Timestamp) -> Answer<TaskBudget> {
    if let Some(parent) = parent {
        parent.check_open(now)?;
        if parent.max.asset().mint() != new.max.asset().mint()
            || new.max.units() > parent.max.units()
        {
            let problem = format!("must be at most the parent's {}", parent.max);
            return Err(ValidationError::new("max", problem)
                .with_value(new.max.to_string())
                .into());
        }
        if parent.parents.len() >= TaskBudget::MOST_PARENTS {
            let problem =
                format!("must have fewer than {} budgets above it", TaskBudget::MOST_PARENTS);
            return Err(ValidationError::new("parent", problem)
                .with_value(parent.id.as_str())
                .into());
        }
    }
    let ends = [new.lifetime.map(|it| now.plus(it)), parent.and_then(|it| it.expires_at)];
    Ok(TaskBudget {
        id: new.id.clone(),
        agent: new.agent.clone(),
        key: new.key.clone(),
        name: new.name.clone(),
        parents: parent.map(TaskBudget::lineage).unwrap_or_default(),
        max: new.max.clone(),
        opened_at: now,
        expires_at: ends.into_iter().flatten().min(),
        closed_at: None,
        held: 0,
        spent: 0,
    })
}

fn check_repeat(earlier: &TaskBudget, new: &BudgetRequest) -> Answer<()> {
    let has_parent = earlier.parents.first() == new.within.last()
        && new.within.iter().all(|it| earlier.parents.contains(it));
    let is_same = [
        ("max", earlier.max.is_same_as(&new.max)),
        ("name", earlier.name == new.name),
        ("parent", has_parent),
    ];
    let fields = Vec::from_iter(is_same.into_iter().filter(|it| !it.1).map(|it| it.0));
    if fields.is_empty() {
        return Ok(());
    }
    let message = format!("The key belongs to a budget with another {}", fields.join(" and "));
    Err(ToolChainError::new(ErrorCode::IdempotencyConflict, message)
        .with_detail("session_id", Value::Null)
        .with_validation_errors(
            fields.iter().map(|it| ValidationError::new(*it, "differs from the earlier call")),
        )
        .with_detail("fields", fields)
        .with_hint("Repeat the earlier call exactly, or use a new key for another budget."))
}
