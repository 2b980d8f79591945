//! The tools for task budgets, and how the others show one.

use std::time::Duration;

use errors_core::{Result, ValidationError};
use ledger::{
    BudgetId, BudgetRequest, Delegation, Lane, Ledger, LedgerError, TaskBudget, Token, TokenId,
};
use policy::Timestamp;
use serde_json::{Map, Value, json};

use super::{Call, refusals, view};
use crate::async_ledger::AsyncLedger;
use crate::claims;

/// The most budgets in one list.
const MOST_SHOWN: u32 = 50;
const TOKEN_LIFETIME: Duration = Duration::from_hours(1);
const LONGEST_TOKEN_LIFETIME: Duration = Duration::from_hours(24);

impl Call {
    /// Those that the caller is confined to, and last any that the argument `name` gives.
    fn budgets_with(&self, name: &str) -> Vec<BudgetId> {
        self.context
            .claims(claims::BUDGET)
            .chain(self.arguments.text(name))
            .map(BudgetId::new)
            .collect()
    }

    /// The budgets that the call is under. It sees and makes only payments that are in all of them.
    pub(super) fn budgets(&self) -> Vec<BudgetId> {
        self.budgets_with("budget")
    }

    pub(super) async fn open_budget(&self) -> Result<Value> {
        let max = self.resources.assets().parse_amount(self.arguments.required("max")?);
        let request = BudgetRequest {
            id: BudgetId::from_random(self.resources.random()?),
            agent: self.agent.clone(),
            max: max.map_err(|why| self.arguments.problem("max", why))?,
            key: self
                .arguments
                .key()
                .ok_or_else(|| self.arguments.problem("idempotency_key", "required"))?,
            name: self.arguments.text("name").map(str::to_owned),
            within: self.budgets_with("parent"),
            lifetime: self.lifetime()?,
        };
        let ledger = AsyncLedger::needed(&*self.resources).await?;
        let (budget, is_new) =
            ledger.run(Lane::Write, move |it| it.open_budget(&request)).await??;
        let mut shown = ledger.run(Lane::Read, move |it| with_children(it, &budget)).await?;
        shown.insert("replayed".to_owned(), (!is_new).into());
        Ok(shown.into())
    }

    pub(super) async fn close_budget(&self) -> Result<Value> {
        let (ledger, budget) = self.named_budget().await?;
        ledger.run(Lane::Urgent, move |it| it.close_budget(&budget.id)).await?;
        let (_, closed) = self.named_budget().await?;
        Ok(ledger.run(Lane::Read, move |it| with_children(it, &closed)).await?.into())
    }

    pub(super) async fn issue_token(&self) -> Result<Value> {
        if self.chain.iter().any(|it| it == "steps") {
            let message = "A step cannot issue a token, because a step's output is stored";
            return Err(errors_core::ToolChainError::new(
                errors_core::ErrorCode::PermissionDenied,
                message,
            )
            .with_hint("Call x402_issue_token yourself."));
        }
        let lifetime = self.lifetime()?.unwrap_or(TOKEN_LIFETIME);
        if lifetime > LONGEST_TOKEN_LIFETIME {
            return Err(self.arguments.problem("expires_in", "must be at most 24h").into());
        }
        let (ledger, budget) = self.named_budget().await?;
        let ends = self.context.claims(claims::EXPIRES_AT).map(|it| it.parse().unwrap_or(0));
        let latest = Timestamp::from_millis(ends.min().unwrap_or(i64::MAX));
        let parent = self.context.claims(claims::TOKEN).last().map(TokenId::new);
        let random = [self.resources.random()?, self.resources.random()?, self.resources.random()?];
        let random = random.as_flattened().first_chunk().ok_or_else(refusals::impossible)?;
        let (token, agent, id) =
            (Token::from_random(*random), self.agent.clone(), budget.id.clone());
        let secret = token.reveal().to_owned();
        let issue = move |it: &Ledger| {
            let expires_at = it.now()?.plus(lifetime).min(latest);
            let delegation = Delegation { budget: id.clone(), parent: parent.clone(), expires_at };
            it.credentials().delegate(&token, &agent, &delegation)
        };
        let issued = ledger.run(Lane::Write, issue).await??;
        Ok(json!({
            "token": secret,
            "token_id": issued.id,
            "budget_id": budget.id,
            "expires_at": issued.delegation.map(|it| it.expires_at),
            "hint": "Give it only to the sub-agent, as its bearer token. It cannot be shown again.",
        }))
    }

    /// The call's budget as `task_budget`. With none, and if `lists_open`, the agent's open ones.
    pub(super) async fn shown_budgets(&self, lists_open: bool) -> Result<Map<String, Value>> {
        if !self.budgets().is_empty() {
            let (ledger, budget) = self.named_budget().await?;
            let shown = ledger.run(Lane::Read, move |it| with_children(it, &budget)).await?;
            return Ok(view::object([("task_budget", shown.into())]));
        }
        let Some(ledger) = self.ledger().await?.filter(|_| lists_open) else {
            return Ok(Map::new());
        };
        let agent = self.agent.clone();
        let list = move |it: &Ledger| Ok((it.open_budgets(Some(&agent), MOST_SHOWN)?, it.now()?));
        let (open, now) = ledger.run(Lane::Read, list).await?;
        let open = Vec::from_iter(open.iter().map(|it| shown(it, now)));
        Ok(view::when_known([("task_budgets", json!((!open.is_empty()).then_some(open)))]))
    }

    async fn named_budget(&self) -> Result<(AsyncLedger, TaskBudget)> {
        let (agent, ids) = (self.agent.clone(), self.budgets());
        let ledger = AsyncLedger::needed(&*self.resources).await?;
        let budget = ledger.run(Lane::Read, move |it| it.task_budget(&agent, &ids)).await??;
        Ok((ledger, budget.ok_or_else(|| self.arguments.problem("budget", "required"))?))
    }

    /// A bare number is of seconds.
    fn lifetime(&self) -> Result<Option<Duration>, ValidationError> {
        let given = self.arguments.config()["expires_in"].as_u64().map(|it| it.to_string());
        let Some(text) = given.as_deref().or(self.arguments.text("expires_in")) else {
            return Ok(None);
        };
        let seconds = text.parse().ok().map(|it: u32| Duration::from_secs(it.into()));
        match seconds.map_or_else(|| config_file::parse_duration(text), Ok) {
            Ok(Duration::ZERO) => {
                Err(self.arguments.problem("expires_in", "must be more than zero"))
            }
            read => read.map(Some).map_err(|why| self.arguments.problem("expires_in", why)),
        }
    }
}

fn with_children(ledger: &Ledger, budget: &TaskBudget) -> Result<Map<String, Value>, LedgerError> {
    let (now, children) = (ledger.now()?, ledger.budgets_below(&budget.id, MOST_SHOWN)?);
    let mut all = shown(budget, now);
    // What can still be paid under it, which is no more than under any of its parents.
    let left = ledger
        .task_budgets(&budget.lineage())?
        .iter()
        .map(TaskBudget::remaining)
        .min_by_key(policy::Amount::units);
    all.extend(view::when_known([
        ("remaining", json!(left.map(|it| it.to_string()))),
        (
            "children",
            json!(
                (!children.is_empty())
                    .then(|| Vec::from_iter(children.iter().map(|it| shown(it, now))))
            ),
        ),
    ]));
    Ok(all)
}

fn shown(budget: &TaskBudget, now: Timestamp) -> Map<String, Value> {
    view::when_known([
        ("budget_id", json!(budget.id)),
        ("name", json!(budget.name)),
        ("status", json!(budget.status(now))),
        ("max", json!(budget.max.to_string())),
        ("spent", json!(budget.spent().to_string())),
        ("held", json!(budget.held().to_string())),
        ("remaining", json!(budget.remaining().to_string())),
        ("parent", json!(budget.parents.first())),
        ("expires_at", json!(budget.expires_at)),
    ])
}
