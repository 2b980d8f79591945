//! What monitoring asks of the operator's handle. Each answer fails apart from the others.

use std::time::Duration;

use futures::future::join_all;
use ledger::{Clock, PaymentCounts, SystemClock};
use payments::{Operator, Prerequisite};
use policy::Amount;
use wallet::BreakerState;

use super::reading::{Outcome, Reading};

/// Breakers are in memory. Only a sandbox that is still opening could take longer.
const BREAKER_PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Sensors {
    operator: Operator,
    prerequisites: Vec<(Prerequisite, Reading<()>)>,
    counts: Reading<Counts>,
    balances: Reading<Vec<Amount>>,
}

/// All that could be learnt for one scrape.
pub(super) struct Survey {
    pub(super) prerequisites: Vec<(&'static str, Outcome<()>)>,
    pub(super) counts: Outcome<Counts>,
    pub(super) balances: Outcome<Vec<Amount>>,
    pub(super) endpoints: Vec<(String, BreakerState)>,
}

/// What the ledger has counted, for all the servers that share it.
#[derive(Clone)]
pub(super) struct Counts {
    pub(super) payments: PaymentCounts,
    pub(super) errors_this_hour: Vec<(String, u64)>,
}

impl Counts {
    async fn read(operator: Operator) -> errors_core::Result<Self> {
        let payments = operator.payment_counts().await?;
        Ok(Self { payments, errors_this_hour: operator.error_counts(SystemClock.now()).await? })
    }
}

impl Sensors {
    pub(super) fn new(operator: Operator) -> Self {
        let prerequisites = Prerequisite::ALL.iter().map(|it| (*it, Reading::default())).collect();
        Self { operator, prerequisites, counts: Reading::default(), balances: Reading::default() }
    }

    pub(super) async fn prerequisites(&self) -> Vec<(&'static str, Outcome<()>)> {
        let checks = self.prerequisites.iter().map(|(prerequisite, reading)| {
            let (operator, prerequisite) = (self.operator.clone(), *prerequisite);
            let check = async move { operator.check(prerequisite).await };
            async move { (prerequisite.as_str(), reading.get(check).await) }
        });
        join_all(checks).await
    }

    pub(super) async fn survey(&self) -> Survey {
        let operator = self.operator.clone();
        let (prerequisites, counts, balances) = tokio::join!(
            self.prerequisites(),
            self.counts.get(Counts::read(self.operator.clone())),
            self.balances.get(async move { operator.holdings().await }),
        );
        // Last, so that they show what those questions did to them.
        let endpoints = tokio::time::timeout(BREAKER_PATIENCE, self.operator.endpoint_breakers());
        let endpoints = endpoints.await.ok().and_then(Result::ok).unwrap_or_default();
        Survey { prerequisites, counts, balances, endpoints }
    }
}
