//! Figures for dashboards and alerts. None of this starts a ledger.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Lane, Ledger, PaymentCounts};
use policy::{Amount, Timestamp};
use wallet::BreakerState;

use super::Operator;
use crate::transfer;

/// Something that every payment needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prerequisite {
    /// The ledger takes a write, or is yet to be started.
    Ledger,
    /// There is a policy, which loads and is trusted.
    Policy,
    /// The key has been opened, and may sign.
    Wallet,
    /// An endpoint answers, and serves the right network.
    Endpoint,
}

impl Prerequisite {
    /// Every one.
    pub const ALL: &[Self] = &[Self::Ledger, Self::Policy, Self::Wallet, Self::Endpoint];

    /// Its name in lower case: `ledger`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ledger => "ledger",
            Self::Policy => "policy",
            Self::Wallet => "wallet",
            Self::Endpoint => "endpoint",
        }
    }
}

impl Operator {
    /// How many calls failed with each code, the commonest first, on all the servers that share
    /// the ledger. Counts are by the hour, so they start with the hour of `since`, and are kept for
    /// 30 days.
    pub async fn error_counts(&self, since: Timestamp) -> Result<Vec<(String, u64)>> {
        self.ask(Lane::Browse, move |ledger| ledger.error_counts(since)).await
    }

    /// Every agent's payments in figures.
    pub async fn payment_counts(&self) -> Result<PaymentCounts> {
        self.ask(Lane::Browse, Ledger::payment_counts).await
    }

    /// What the wallet holds of each asset, SOL first.
    pub async fn holdings(&self) -> Result<Vec<Amount>> {
        let resources = &self.payments.resources;
        // Either of the two can be down, and the balance is still worth knowing.
        let wallet = match resources.signer().await {
            Ok(signer) => signer.address(),
            Err(error) => self.ledger().await?.ok_or(error)?.wallet(),
        };
        let assets = Vec::from_iter(resources.assets().iter());
        transfer::holdings(&resources.cluster().await?, wallet, &assets).await
    }

    /// The state of each endpoint's circuit breaker in this process. No endpoint is asked.
    pub async fn endpoint_breakers(&self) -> Result<Vec<(String, BreakerState)>> {
        Ok(self.payments.resources.cluster().await?.breakers())
    }

    /// Fails if a payment would now fail for want of `prerequisite`.
    pub async fn check(&self, prerequisite: Prerequisite) -> Result<()> {
        let resources = &self.payments.resources;
        match prerequisite {
            Prerequisite::Ledger => match self.ledger().await? {
                Some(ledger) => ledger.run(Lane::Write, Ledger::touch).await,
                None => Ok(()),
            },
            Prerequisite::Policy if resources.policy()?.is_written() => Ok(()),
            Prerequisite::Policy => {
                Err(ToolChainError::new(ErrorCode::PolicyViolation, "There is no policy file"))
            }
            Prerequisite::Wallet => resources.signer().await.map(drop),
            Prerequisite::Endpoint => resources.cluster().await?.genesis().await.map(drop),
        }
    }
}
