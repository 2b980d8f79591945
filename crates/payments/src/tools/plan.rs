//! The tools that help an agent plan: balance and estimate.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::Lane;
use policy::{Address, Amount, Decision, Lamports, Request, Standing};
use serde_json::{Map, Value, json};
use wallet::Allowance;

use super::{Call, view};
use crate::async_ledger::AsyncLedger;
use crate::{sequence, transfer};

impl Call {
    pub(super) async fn balance(&self) -> Result<Value> {
        let (ledger, signer) = AsyncLedger::with_signer(&*self.resources).await?;
        self.policy.look_up_owners(self.deadline).await?;
        let source = self.policy.as_known();
        let policy = source.policy()?;
        let cluster = self.resources.cluster().await?;

        let assets = Vec::from_iter(self.resources.assets().iter());
        let held = transfer::holdings(&cluster, signer.address(), &assets);
        let balances = view::by_symbol(&self.deadline.bound(held).await?);
        let allowances = transfer::allowances(&cluster, signer.address(), self.resources.assets());
        let allowances = self.deadline.bound(allowances).await?;

        let deposits = self.deadline.bound(sequence::deposits(&ledger, &cluster)).await?;
        let thresholds = Vec::from_iter(policy.approval_thresholds().map(Amount::to_string));
        let agent = self.agent.clone();
        let read = ledger.run(Lane::Browse, move |ledger| {
            ledger.check_policy(&source)?;
            Ok((ledger.standings(&policy, Some(&agent))?, ledger.freeze_on(&agent)?))
        });
        let (standings, freeze) = read.await?;
        let mut result = json!({
            "address": ledger.owner().wallet,
            "network": ledger.owner().network,
            "balances": balances,
            "deposits": deposits.to_string(),
            "budgets": Vec::from_iter(standings.iter().map(budget)),
            "approval_above": thresholds,
            "frozen": freeze.is_some(),
        });
        self.shown_budgets(true).await?.into_iter().for_each(|(name, shown)| result[name] = shown);
        if let Some(treasury) = cluster.treasury() {
            let each = |units: fn(&Allowance) -> u64| {
                let amounts =
                    allowances.iter().map(|(asset, it)| Amount::new(asset.clone(), units(it)));
                view::by_symbol(&Vec::from_iter(amounts))
            };
            let (address, balances) = (treasury.to_string(), each(|it| it.balance));
            result["treasury"] = json!({"address": address, "balances": balances, "allowances": each(|it| it.units)});
        }
        Ok(result)
    }

    pub(super) async fn estimate(&self) -> Result<Value> {
        let mut terms = self.terms()?;
        let destination = self.destination(&mut terms, &*self.resources.policy()?)?;
        let (ledger, signer) = AsyncLedger::with_signer(&*self.resources).await?;
        let cluster = self.resources.cluster().await?;
        let transfer = transfer::of_terms(&terms, destination);
        let quote = self.deadline.bound(cluster.quote(signer.address(), &transfer)).await?;
        let quote =
            self.deadline.bound(sequence::with_any_deposit(&ledger, &cluster, quote)).await?;

        // The estimate is of a payment by the plain tool, and rules on `x402_pay` should show.
        let payee = transfer::address(quote.payee());
        let mut subject = self.subject(Some(payee));
        subject.tools = vec!["x402_pay".to_owned(), "payment".to_owned()];
        subject.account = quote.token_account().map(transfer::address);
        let request = Request::new(terms.amount.clone())
            .with_fees(transfer::largest_cost(&quote).total())
            .about(subject);
        let mut estimate = view::object([
            ("amount", json!(terms.amount.to_string())),
            ("recipient", json!(terms.recipient)),
            ("recipient_address", json!(payee)),
            ("network_fee", json!(Lamports(quote.fee()).to_string())),
            ("account_rent", json!(Lamports(quote.rent()).to_string())),
            ("deposit", json!(Lamports(quote.deposit()).to_string())),
            ("funded", json!(quote.check_funds().is_ok())),
        ]);
        estimate.extend(self.decision(&ledger, payee, &request).await?);
        Ok(estimate.into())
    }

    /// What the policy would decide about `request`, for an agent. Nothing is held.
    pub(super) async fn decision(
        &self,
        ledger: &AsyncLedger,
        payee: Address,
        request: &Request,
    ) -> Result<Map<String, Value>> {
        let (agent, budgets, amount) =
            (self.agent.clone(), self.budgets(), request.amount().clone());
        match ledger.run(Lane::Read, move |it| it.check_budget(&agent, &budgets, &amount)).await? {
            Err(error) if error.code == ErrorCode::PolicyViolation => return Ok(refusal(&error)),
            checked => checked?,
        }
        let judged = self.policy.decide(payee, self.deadline, |source| {
            let (agent, request) = (self.agent.clone(), request.clone());
            async move {
                let policy = source.policy()?;
                let judged = ledger.run(Lane::Browse, move |ledger| {
                    ledger.check_policy(&source)?;
                    Ok((ledger.freeze_on(&agent)?, ledger.assess(&request, &policy)?))
                });
                judged.await
            }
        });
        Ok(match judged.await? {
            (Some(freeze), _) => refusal(&freeze.into()),
            (_, Decision::Deny(denial)) => refusal(&denial.into()),
            (_, Decision::Approve(needs)) => {
                let first = needs.requirements.first();
                view::object([
                    ("decision", json!("approve")),
                    ("rule", json!(first.map(|it| &it.rule))),
                    ("reason", json!(first.map(|it| format!("It needs approval: {}", it.reason)))),
                    ("approvers", json!(needs.approvers())),
                ])
            }
            (_, Decision::Allow) => {
                view::object([("decision", json!("allow")), ("rule", json!(null))])
            }
        })
    }
}

fn refusal(error: &ToolChainError) -> Map<String, Value> {
    view::object([
        ("decision", json!("deny")),
        ("rule", json!(error.details.get("policy_name"))),
        ("reason", json!(error.message)),
        ("remaining", json!(error.details.get("remaining"))),
        ("fits_at", json!(error.details.get("fits_at"))),
        ("hint", json!(error.hint)),
    ])
}

fn budget(standing: &Standing) -> Value {
    json!({
        "name": standing.name,
        "limit": standing.limit.to_string(),
        "window": standing.window,
        "on_exceed": if standing.asks_approval { "approve" } else { "deny" },
        "spent": standing.spent.to_string(),
        "held": standing.held.to_string(),
        "remaining": standing.remaining.to_string(),
    })
}
