//! Keys that never enter this process: in an HSM, or in Vault.

mod failure;
mod module;
mod pin;
mod pkcs11;
#[cfg(test)]
mod tests;
mod threads;
mod vault;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use errors_core::Result;
use resilience::{Deadline, Retry};
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use tokio::time::timeout_at;

use self::failure::SignerFailure;
pub use self::pkcs11::Pkcs11Key;
pub use self::vault::VaultKey;
use crate::Signer;
use crate::signer::verified;

/// For all attempts at one signature. It leaves a call the time to simulate, and to send.
const SIGNING_TIME: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// No transaction's message starts with 0xff, which Solana keeps for messages off the chain.
const PROBE: &[u8] = b"\xffBursar checks its signer. This is not a transaction.";

/// One attempt at each thing that is asked of a key's holder. Either may be dropped at any point.
#[async_trait]
trait Holder: Send + Sync {
    async fn address(&self) -> Result<Pubkey, SignerFailure>;

    /// Fails if the key is not that of `address`.
    async fn sign(&self, address: Pubkey, message: &[u8]) -> Result<Signature, SignerFailure>;

    /// Extends the life of its credential, and says how long that now is. `None` if it needs none.
    async fn renew(&self) -> Result<Option<Duration>, SignerFailure> {
        Ok(None)
    }
}

/// A key that is held elsewhere. Nothing is loaded or contacted until it is asked for something.
///
/// Every failure is `SIGNATURE_FAILED`. Clones share their connections.
#[derive(Clone)]
#[must_use]
pub struct RemoteKey {
    service: String,
    timeout: Duration,
    holder: Arc<dyn Holder>,
}

/// Signs with a [`RemoteKey`], for as long as that is the key of one address.
pub struct RemoteSigner {
    key: RemoteKey,
    address: Pubkey,
}

impl RemoteKey {
    /// How long one attempt may take, unless [`Self::with_timeout`] says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

    /// A key in an HSM, which errors call `service`.
    pub fn pkcs11(service: impl Into<String>, key: Pkcs11Key) -> Self {
        Self::new(service, pkcs11::Hsm::new(key))
    }

    /// A key in Vault, which errors call `service`.
    pub fn vault(service: impl Into<String>, key: VaultKey) -> Self {
        Self::new(service, vault::Vault::new(key))
    }

    fn new(service: impl Into<String>, holder: impl Holder + 'static) -> Self {
        Self { service: service.into(), timeout: Self::DEFAULT_TIMEOUT, holder: Arc::new(holder) }
    }

    /// How long one attempt may take. All attempts at a signature end within 15 s.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(SIGNING_TIME), ..self }
    }

    /// Asks for the key's address, for no longer than one timeout in all.
    pub async fn address(&self) -> Result<Pubkey> {
        self.persist(self.timeout, || self.holder.address()).await
    }

    /// Renews a Vault token, and says how long it now lasts. `None` if there is nothing to renew.
    pub async fn renew(&self) -> Result<Option<Duration>> {
        self.persist(self.timeout, || self.holder.renew()).await
    }

    /// Takes the key to be that of `address`, so that a wallet is known while its signer is down.
    pub fn signer_for(&self, address: Pubkey) -> RemoteSigner {
        RemoteSigner { key: self.clone(), address }
    }

    /// Asking again is always safe: a signature that we never stored is never sent.
    async fn persist<T, F>(&self, time: Duration, work: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, SignerFailure>>,
    {
        let deadline = Deadline::after(time);
        let attempt = |_| async {
            let end = deadline.min(Deadline::after(self.timeout));
            let outcome = timeout_at(end.instant(), work()).await;
            let outcome = outcome.unwrap_or_else(|_| Err(SignerFailure::passing(failure::SILENT)));
            outcome.map_err(|failure| failure.at(&self.service).into())
        };
        Ok(Retry::default().backoff([FIRST_PAUSE]).run(deadline, attempt).await?)
    }
}

#[async_trait]
impl Signer for RemoteSigner {
    fn address(&self) -> Pubkey {
        self.address
    }

    async fn sign(&self, message: &[u8]) -> Result<Signature> {
        self.key.persist(SIGNING_TIME, || self.key.holder.sign(self.address, message)).await
    }

    /// Has something signed that can never be a transaction, and verifies the signature.
    async fn probe(&self) -> Result<()> {
        verified(self, self.address, PROBE).await.map(drop)
    }

    fn service(&self) -> &str {
        &self.key.service
    }
}
