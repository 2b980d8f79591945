//! Opening the wallet's key, in a file or behind a signer.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use errors_core::{ErrorCode, Result, ToolChainError};
use wallet::{KeyFile, Network, Pubkey, Signer};

use super::resources::LazyResources;
use crate::settings::{ChosenSigner, Setting, Settings, WalletPlace};

impl LazyResources {
    /// The address of the configured signer, which is asked for it even though the files are not
    /// trusted. Only the operator's own word may lead here.
    pub async fn meet_signer(&self, signer: &Setting<ChosenSigner>) -> Result<Pubkey> {
        let key = signer.value.key().map_err(|it| signer.blame(it))?;
        let address = key.address().await.map_err(|it| signer.blame(it))?;
        let identity = signer.value.identity.clone();
        self.blocking(move |settings| settings.state.remember_address(&identity, address)).await?;
        Ok(address)
    }

    pub(super) async fn open_key(&self) -> Result<Arc<dyn Signer>> {
        let Settings { network, wallet, signer, .. } = &*self.settings;
        if network.value == Network::Sandbox {
            return Ok(Arc::new(self.sandbox().await?.keypair()));
        }
        let wallet = wallet.as_ref().ok_or_else(|| network.blame(no_wallet(network.value)))?;
        match (&wallet.value, signer) {
            (WalletPlace::File(path), _) => self.open_file(wallet, path).await,
            (WalletPlace::Signer(_), Some(signer)) => self.open_signer(signer).await,
            (WalletPlace::Signer(name), None) => Err(wallet.blame(no_signer(name))),
        }
    }

    async fn open_file(
        &self,
        wallet: &Setting<WalletPlace>,
        path: &Path,
    ) -> Result<Arc<dyn Signer>> {
        let file = path.to_owned();
        let key = self.blocking(|_| KeyFile::read(file)).await.map_err(|it| wallet.blame(it))?;

        let (file, address) = (path.to_owned(), key.address());
        if *self.address.get_or_init(|| address) != address {
            return Err(wallet.blame(another_key(path)));
        }
        self.blocking(move |settings| settings.state.remember_address(&file, address)).await?;
        self.key_is_exposed.store(key.readable_by_others(), Ordering::Relaxed);
        Ok(Arc::new(key))
    }

    /// A signer is asked for its address once. From then on only signing waits for it, and a key
    /// that has changed fails to sign, where it would else be a new wallet with an empty ledger.
    async fn open_signer(&self, signer: &Setting<ChosenSigner>) -> Result<Arc<dyn Signer>> {
        let address = match self.blocking(Settings::known_address).await? {
            Some(address) => address,
            None => {
                // A module is code, and a URL is sent a secret.
                self.trust_guard().allow_payments()?;
                self.meet_signer(signer).await?
            }
        };
        let (service, ours) = (&signer.value.service, *self.address.get_or_init(|| address));
        if ours != address {
            let reason = format!("its key is that of {address}, and the ledger is that of {ours}");
            return Err(signer.blame(wallet::signature_failed(service, &reason, false)));
        }
        Ok(Arc::new(signer.value.key().map_err(|it| signer.blame(it))?.signer_for(address)))
    }
}

/// Keeps the signer's token from expiring, for as long as the project may use it.
pub(super) async fn keep_renewing(resources: Arc<LazyResources>) {
    const AFTER_FAILURE: std::time::Duration = std::time::Duration::from_secs(5);
    let Some(Ok(key)) = resources.settings.signer.as_ref().map(|it| it.value.key()) else { return };
    let mut has_warned = false;
    loop {
        if resources.trust_guard().allow_payments().is_ok() {
            match key.renew().await {
                Ok(None) => return,
                Ok(Some(life)) => {
                    has_warned = false;
                    tokio::time::sleep(life / 2).await;
                    continue;
                }
                Err(error) => {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!(
                            "the signer's token is not being renewed: {}",
                            error.message
                        );
                    }
                }
            }
        }
        tokio::time::sleep(AFTER_FAILURE).await;
    }
}

fn no_signer(name: &str) -> ToolChainError {
    let reason = "`signers` has no sound entry of that name";
    let message = format!("The wallet `hsm://{name}` cannot be used: {reason}");
    ToolChainError::new(ErrorCode::InvalidWallet, message)
        .with_detail("wallet_path", format!("hsm://{name}"))
        .with_detail("reason", reason)
        .with_hint("Ask the operator to declare the signer in .ai/bursar.yaml, and restart Bursar.")
}

fn no_wallet(network: Network) -> ToolChainError {
    ToolChainError::new(
        ErrorCode::InvalidWallet,
        format!("No wallet is configured for `{network}`"),
    )
    .with_detail("wallet_path", serde_json::Value::Null)
    .with_detail("reason", "no wallet is configured")
    .with_hint(
        "Ask the operator to set `wallet` to the path of a key file, which `bursar wallet new` \
         makes. Tools that do not use the wallet still work.",
    )
}

fn another_key(path: &Path) -> ToolChainError {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let reason = "the file now holds another key than the one whose ledger is open";
    ToolChainError::new(
        ErrorCode::InvalidWallet,
        format!("The wallet `{name}` cannot be used: {reason}"),
    )
    .with_detail("wallet_path", name)
    .with_detail("reason", reason)
    .with_hint(
        "Ask the operator to put the earlier key back, or to restart Bursar for the new one.",
    )
}
