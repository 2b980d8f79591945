//! Why a key's holder did not do as it was asked.

use errors_core::ToolChainError;
use solana_sdk::pubkey::Pubkey;

use crate::signer::signature_failed;

pub(super) const SILENT: &str = "it did not answer in time";

/// An agent reads the reason, so it has no path, URL or secret, and no text that a holder sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SignerFailure {
    reason: String,
    may_pass: bool,
}

impl SignerFailure {
    /// An outage.
    pub(super) fn passing(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), may_pass: true }
    }

    /// A refusal that stands until the operator does something.
    pub(super) fn lasting(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), may_pass: false }
    }

    pub(super) fn another_key(held: Pubkey, wallet: Pubkey) -> Self {
        Self::lasting(format!("its key is that of {held}, and the wallet is {wallet}"))
    }

    pub(super) fn at(self, service: &str) -> ToolChainError {
        signature_failed(service, &self.reason, self.may_pass)
    }
}
