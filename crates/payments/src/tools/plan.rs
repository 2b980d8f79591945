//! The tools that help an agent plan: balance and estimate.

use errors_core::{Result, ToolChainError};
use policy::{Amount, Decision, Lamports, Request, Standing};
use serde_json::{Map, Value, json};

use super::{Call, view};
use crate::books::Books;
use crate::transfer;

impl Call {
    pub(super) async fn balance(&self) -> Result<Value> {
        let (books, signer) = Books::with_signer(&*self.resources).await?;
        let policy = self.resources.policy()?;
        let cluster = self.resources.cluster().await?;

        let assets = self.resources.assets();
        let tokens: Vec<_> = assets.iter().filter_map(transfer::token).collect();
        let held = self.deadline.bound(cluster.balances(signer.address(), &tokens)).await?;
        // SOL is the first asset, and the tokens follow in order.
        let balances: Map<String, Value> = (assets.iter())
            .zip(std::iter::once(held.lamports).chain(held.tokens))
            .map(|(asset, units)| (asset.symbol().to_owned(), Amount::new(asset.clone(), units)))
            .map(|(symbol, amount)| (symbol, amount.to_string().into()))
            .collect();

        let standings = books.run(move |ledger| ledger.standings(&policy)).await?;
        Ok(json!({
            "address": books.owner().wallet,
            "network": books.owner().network,
            "balances": balances,
            "budgets": Vec::from_iter(standings.iter().map(budget)),
        }))
    }

    pub(super) async fn estimate(&self) -> Result<Value> {
        let terms = self.terms()?;
        let (destination, policy) = (self.destination(&terms.recipient)?, self.resources.policy()?);
        let (books, signer) = Books::with_signer(&*self.resources).await?;
        let cluster = self.resources.cluster().await?;
        let transfer = transfer::transfer(&terms.amount, destination);
        let quote = self.deadline.bound(cluster.quote(signer.address(), &transfer)).await?;

        let request = Request::new(terms.amount.clone());
        let request = request.with_fees(transfer::largest_cost(&quote).total());
        let decision = books.run(move |ledger| ledger.assess(&request, &policy)).await?;
        let mut estimate = view::object([
            ("amount", json!(terms.amount.to_string())),
            ("recipient", json!(terms.recipient)),
            ("recipient_address", json!(transfer::address(quote.payee()))),
            ("network_fee", json!(Lamports(quote.fee()).to_string())),
            ("account_rent", json!(Lamports(quote.rent()).to_string())),
            ("funded", json!(quote.check_funds().is_ok())),
        ]);
        estimate.extend(match decision {
            Decision::Allow => view::object([("decision", json!("allow")), ("rule", Value::Null)]),
            Decision::Deny(denial) => {
                let refusal = ToolChainError::from(denial.clone());
                view::object([
                    ("decision", json!("deny")),
                    ("rule", json!(denial.rule())),
                    ("reason", json!(refusal.message)),
                    ("fits_at", json!(denial.fits_at())),
                    ("hint", json!(refusal.hint)),
                ])
            }
        });
        Ok(estimate.into())
    }
}

fn budget(standing: &Standing) -> Value {
    json!({
        "name": standing.name,
        "limit": standing.limit.to_string(),
        "window": standing.window,
        "spent": standing.spent.to_string(),
        "held": standing.held.to_string(),
        "remaining": standing.remaining.to_string(),
    })
}
