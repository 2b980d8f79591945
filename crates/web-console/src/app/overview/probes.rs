//! What may be slow to learn, and so is asked apart from the page.

use std::time::Duration;

use errors_core::Result;
use payments::Operator;
use policy::{Amount, Standing};
use wallet::Health;

use crate::app::latest::Latest;

const BALANCE_LIFETIME: Duration = Duration::from_secs(10);
/// A check costs several requests of each endpoint, and a signature of the signer.
const HEALTH_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(in crate::app) struct Probes {
    balances: Latest<Vec<Amount>>,
    endpoints: Latest<Vec<Health>>,
    signer: Latest<String>,
    budgets: Latest<Vec<Standing>>,
}

/// `None` is a question that has no answer yet.
pub(super) struct Readings {
    pub(super) balances: Option<Result<Vec<Amount>>>,
    pub(super) endpoints: Option<Result<Vec<Health>>>,
    pub(super) signer: Option<Result<String>>,
    pub(super) budgets: Option<Result<Vec<Standing>>>,
}

impl Probes {
    pub(super) async fn read(&self, operator: &Operator) -> Readings {
        let [one, two, three, four] = [(); 4].map(|()| operator.clone());
        let (balances, endpoints, signer, budgets) = tokio::join!(
            self.balances.get(BALANCE_LIFETIME, async move { one.holdings().await }),
            self.endpoints.get(HEALTH_LIFETIME, async move { two.endpoint_health().await }),
            self.signer.get(HEALTH_LIFETIME, async move { three.check_signer().await }),
            self.budgets.get(Duration::ZERO, async move { four.budgets().await }),
        );
        Readings { balances, endpoints, signer, budgets }
    }
}
