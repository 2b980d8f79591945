//! The limits that agents set for their tasks.

use policy::Timestamp;

use super::Tables;
use crate::error::Result;
use crate::{Agent, BudgetId, IdempotencyKey, TaskBudget};

/// The query for the id in `parameter`, and for the ids of all the budgets below that one.
pub(super) fn tree(parameter: &str) -> String {
    format!(
        "WITH RECURSIVE tree (id) AS (
             SELECT id FROM task_budgets WHERE id = {parameter}
             UNION ALL SELECT child.id FROM task_budgets AS child JOIN tree ON child.parent = tree.id)
         SELECT id FROM tree"
    )
}

impl Tables<'_> {
    pub(crate) fn insert_budget(self, budget: &TaskBudget) -> Result<()> {
        let TaskBudget { id, agent, key, parents, opened_at, .. } = budget;
        let (parent, record) =
            (parents.first().map(BudgetId::as_str), serde_json::to_string(budget)?);
        let row =
            (id.as_str(), agent.as_str(), key.as_str(), parent, opened_at, ends_at(budget), record);
        self.execute("INSERT INTO task_budgets VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", row)
    }

    pub(crate) fn update_budget(self, budget: &TaskBudget) -> Result<()> {
        let row = (budget.id.as_str(), ends_at(budget), serde_json::to_string(budget)?);
        self.execute("UPDATE task_budgets SET ends_at = ?2, record = ?3 WHERE id = ?1", row)
    }

    pub(crate) fn budget(self, id: &BudgetId) -> Result<Option<TaskBudget>> {
        Ok(self.records("SELECT record FROM task_budgets WHERE id = ?1", [id.as_str()])?.pop())
    }

    pub(crate) fn budget_by_key(
        self,
        agent: &Agent,
        key: &IdempotencyKey,
    ) -> Result<Option<TaskBudget>> {
        let sql = "SELECT record FROM task_budgets WHERE agent = ?1 AND key = ?2";
        Ok(self.records(sql, [agent.as_str(), key.as_str()])?.pop())
    }

    /// The newest first.
    pub(crate) fn children_of(self, id: &BudgetId, limit: u32) -> Result<Vec<TaskBudget>> {
        let sql = "SELECT record FROM task_budgets WHERE parent = ?1 ORDER BY opened_at DESC, id LIMIT ?2";
        self.records(sql, (id.as_str(), limit))
    }

    /// Those among `id` and all below it that are open at `now`.
    pub(crate) fn open_in_tree(self, id: &BudgetId, now: Timestamp) -> Result<Vec<TaskBudget>> {
        let sql = format!(
            "SELECT record FROM task_budgets WHERE id IN ({}) AND ends_at > ?2",
            tree("?1")
        );
        self.records(&sql, (id.as_str(), now))
    }

    /// Those with no parent that are open at `now`, of one agent or of all. The newest is first.
    pub(crate) fn open_budgets(
        self,
        agent: Option<&Agent>,
        now: Timestamp,
        limit: u32,
    ) -> Result<Vec<TaskBudget>> {
        let sql = "SELECT record FROM task_budgets WHERE ends_at > ?1 AND parent IS NULL
                   AND (agent = ?2 OR ?2 = '') ORDER BY opened_at DESC, id LIMIT ?3";
        self.records(sql, (now, agent.map_or("", Agent::as_str), limit))
    }

    pub(crate) fn each_budget(self, mut visit: impl FnMut(Option<TaskBudget>)) -> Result<()> {
        self.scan("SELECT record FROM task_budgets", (), |record: String| {
            visit(serde_json::from_str(&record).ok());
            Ok(true)
        })
    }
}

fn ends_at(budget: &TaskBudget) -> i64 {
    budget.closed_at.or(budget.expires_at).map_or(i64::MAX, Timestamp::millis)
}
