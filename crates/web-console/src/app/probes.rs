//! What may be slow to learn, and so is asked apart from the page.

use std::time::Duration;

use errors_core::{Result, ToolChainError};
use payments::{LedgerBehind, Operator};
use policy::{Amount, Asset, Standing};
use wallet::{Allowance, Health};

use super::latest::Latest;

const BALANCE_LIFETIME: Duration = Duration::from_secs(10);
/// A check costs several requests of each endpoint, and a signature of the signer.
const HEALTH_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Probes {
    balances: Latest<Vec<Amount>>,
    allowances: Latest<Vec<(Asset, Allowance)>>,
    endpoints: Latest<Vec<Health>>,
    signer: Latest<String>,
    budgets: Latest<Vec<Standing>>,
    history: Latest<()>,
}

/// `None` is a question that has no answer yet.
pub(super) struct Readings {
    pub(super) balances: Option<Result<Vec<Amount>>>,
    /// Empty without a treasury.
    pub(super) allowances: Vec<(Asset, Allowance)>,
    pub(super) endpoints: Option<Result<Vec<Health>>>,
    pub(super) signer: Option<Result<String>>,
    pub(super) budgets: Option<Result<Vec<Standing>>>,
}

impl Probes {
    pub(super) async fn read(&self, operator: &Operator) -> Readings {
        let [one, two, three] = [(); 3].map(|()| operator.clone());
        let (balances, allowances, endpoints, signer, budgets) = tokio::join!(
            self.balances(operator, BALANCE_LIFETIME),
            self.allowances(operator),
            self.endpoints.get(HEALTH_LIFETIME, async move { one.endpoint_health().await }),
            self.signer.get(HEALTH_LIFETIME, async move { two.check_signer().await }),
            self.budgets.get(Duration::ZERO, async move { three.budgets().await }),
        );
        Readings { balances, allowances, endpoints, signer, budgets }
    }

    pub(super) async fn balances(
        &self,
        operator: &Operator,
        lifetime: Duration,
    ) -> Option<Result<Vec<Amount>>> {
        let operator = operator.clone();
        self.balances.get(lifetime, async move { operator.holdings().await }).await
    }

    /// Empty without a treasury, or without an answer.
    pub(super) async fn allowances(&self, operator: &Operator) -> Vec<(Asset, Allowance)> {
        let operator = operator.clone();
        let allowances =
            self.allowances.get(BALANCE_LIFETIME, async move { operator.allowances().await });
        allowances.await.and_then(Result::ok).unwrap_or_default()
    }

    /// The error that every payment meets, if the ledger is behind the cluster.
    pub(super) async fn ledger_behind(&self, operator: &Operator) -> Option<ToolChainError> {
        let operator = operator.clone();
        let checked =
            self.history.get(BALANCE_LIFETIME, async move { operator.check_current().await });
        checked.await?.err().filter(|error| error.extension::<LedgerBehind>().is_some())
    }
}
