//! A limit that an agent sets for one task, within the policy.

use errors_core::{ErrorCode, ToolChainError, ValidationError};
use policy::{Amount, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Agent, BudgetId, IdempotencyKey};

/// The most that the payments of one task may come to. Fees do not count in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskBudget {
    /// Its id.
    pub id: BudgetId,
    /// Who opened it, and alone may pay under it.
    pub agent: Agent,
    /// The agent's own name for it.
    pub key: IdempotencyKey,
    /// What the task is, in the agent's words.
    pub name: Option<String>,
    /// The budgets that its payments must fit too, the nearest first.
    pub parents: Vec<BudgetId>,
    /// The limit. A payment in another asset does not fit.
    pub max: Amount,
    /// When it opened.
    pub opened_at: Timestamp,
    /// When it stops taking payments by itself. That is never after its parent does.
    pub expires_at: Option<Timestamp>,
    /// When it was closed.
    pub closed_at: Option<Timestamp>,
    pub(crate) held: u64,
    pub(crate) spent: u64,
}

/// An [extension](ToolChainError::with_extension) of the error for a payment that does not fit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OverBudget;

impl TaskBudget {
    /// The most budgets above one.
    pub(crate) const MOST_PARENTS: usize = 7;
    /// Each `policy_name` that its refusals have.
    pub(crate) const RULES: [&str; 2] = ["task_budget_exceeded", "task_budget_ended"];

    /// What the payments under it and under those below it have reserved, and not yet paid.
    pub fn held(&self) -> Amount {
        self.amount(self.held)
    }

    /// What they have paid.
    pub fn spent(&self) -> Amount {
        self.amount(self.spent)
    }

    /// What is neither spent nor held. A parent may have less.
    pub fn remaining(&self) -> Amount {
        self.amount(self.max.units().saturating_sub(self.used()))
    }

    /// `open`, `closed` or `expired`.
    pub fn status(&self, now: Timestamp) -> &'static str {
        match self.closed_at {
            Some(_) => "closed",
            None if self.is_open(now) => "open",
            None => "expired",
        }
    }

    /// Whether it takes new payments.
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.closed_at.is_none() && self.expires_at.is_none_or(|at| now < at)
    }

    /// Its own id, then those of its parents.
    pub fn lineage(&self) -> Vec<BudgetId> {
        [std::slice::from_ref(&self.id), &self.parents].concat()
    }

    /// The error for an id in the argument `field` that names none which the caller may use.
    pub fn not_found(field: &str, id: &BudgetId) -> ToolChainError {
        let problem =
            "must be the budget_id of a budget of yours, inside any that you are confined to";
        ValidationError::new(field, problem).with_value(id.as_str()).into()
    }

    pub(crate) fn check_open(&self, now: Timestamp) -> Result<(), ToolChainError> {
        if self.is_open(now) {
            return Ok(());
        }
        Err(self.violation(Self::RULES[1], &format!("is {}", self.status(now))).with_hint(
            "Its task is over. Pay nothing more for it, and do not look for a way around it.",
        ))
    }

    /// Fails unless it has room for `amount` at `now`.
    pub(crate) fn check_room(&self, amount: &Amount, now: Timestamp) -> Result<(), ToolChainError> {
        self.check_open(now)?;
        let (max, remaining) = (&self.max, self.remaining());
        let problem = match amount.asset().mint() == max.asset().mint() {
            true if amount.units() <= remaining.units() => return Ok(()),
            true => format!("has {remaining} left of {max}, and this would take {amount}"),
            false => format!("is in {}, and cannot take {amount}", max.asset().symbol()),
        };
        Err(self.violation(Self::RULES[0], &problem)
            .with_detail("limit", max.to_string())
            .with_detail("current_spend", self.amount(self.used()).to_string())
            .with_detail("requested_amount", amount.to_string())
            .with_detail("held", self.held().to_string())
            .with_detail("remaining", remaining.to_string())
            .with_hint("Do not split the payment, or make it outside the budget. Tell whoever set the task.")
            .with_extension(OverBudget))
    }

    fn violation(&self, rule: &str, problem: &str) -> ToolChainError {
        ToolChainError::new(
            ErrorCode::PolicyViolation,
            format!("The task budget {} {problem}", self.id),
        )
        .with_detail("policy_name", rule)
        .with_detail("budget_id", self.id.as_str())
    }

    fn used(&self) -> u64 {
        self.spent.saturating_add(self.held)
    }

    fn amount(&self, units: u64) -> Amount {
        Amount::new(self.max.asset().clone(), units)
    }
}
