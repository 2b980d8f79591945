//! Which transaction pays a session's terms, and who pays its fee.

mod transfer;

use async_trait::async_trait;
use errors_core::Result;
use ledger::{Cost, DigestKey, Session, SignedAttempt};
use wallet::{Pubkey, Signer};

pub(crate) use self::transfer::TransferScheme;

/// A way to make a payment's transaction. It stores no transaction, and sends none.
#[async_trait]
pub(crate) trait Scheme: Sync {
    /// What must be known to build the transaction.
    type Quote: Send + Sync;

    /// Prices `session` as things stand now, with the most that it can cost beyond its amount.
    async fn quote(&self, session: &Session, payer: Pubkey) -> Result<(Self::Quote, Cost)>;

    /// A new attempt, and the bytes that its [transport](crate::transport::Transport) needs. The
    /// transaction carries a digest under `key`, by which a ledger that has lost it can recover it.
    async fn sign(
        &self,
        session: &Session,
        quote: &Self::Quote,
        signer: &dyn Signer,
        key: &DigestKey,
    ) -> Result<SignedAttempt>;
}

/// Marks a scheme's error as one that would recur, so that the session ends and frees its hold.
pub(crate) struct Unpayable;

/// Marks the error of a transfer that finds every sequence account in use.
pub(crate) struct AccountsBusy;
