//! The cluster, the key and the ledger, each opened when a call first needs it.
//!
//! A success is kept and a failure is not, so whatever the operator repairs works on the next call.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Ledger, Owner, SystemClock};
use policy::{Address, Assets, Policy};
use sandbox::Sandbox;
use tokio::sync::OnceCell;
use wallet::{Cluster, Endpoint, KeyFile, Network, Pubkey, Signer};

use super::PolicyFile;
use crate::settings::Settings;
use crate::state;

pub(super) struct LazyResources {
    settings: Arc<Settings>,
    policy: PolicyFile,
    sandbox: OnceCell<Sandbox>,
    cluster: OnceCell<Cluster>,
    signer: OnceCell<Arc<dyn Signer>>,
    ledger: OnceCell<Ledger>,
    /// Fixed by the key or the ledger, whichever is opened first, so that the two always agree.
    address: OnceLock<Pubkey>,
}

#[async_trait]
impl payments::Resources for LazyResources {
    fn assets(&self) -> &Assets {
        &self.settings.assets
    }

    fn policy(&self) -> Result<Arc<Policy>> {
        Ok(self.policy.current(&self.settings)?)
    }

    async fn cluster(&self) -> Result<Cluster> {
        self.cluster.get_or_try_init(|| self.open_cluster()).await.cloned()
    }

    async fn signer(&self) -> Result<Arc<dyn Signer>> {
        self.signer.get_or_try_init(|| self.open_signer()).await.cloned()
    }

    async fn ledger(&self) -> Result<Option<Ledger>> {
        if let Some(ledger) = self.ledger.get() {
            return Ok(Some(ledger.clone()));
        }
        let found = match self.signer().await {
            Ok(signer) => Some(signer.address()),
            Err(error) if error.code == ErrorCode::InvalidWallet => {
                self.blocking(|settings| address_without_key(settings, error)).await?
            }
            Err(error) => return Err(error),
        };
        let Some(found) = found else { return Ok(None) };
        let address = *self.address.get_or_init(|| found);
        let open = || self.blocking(move |settings| open_ledger(settings, address));
        self.ledger.get_or_try_init(open).await.cloned().map(Some)
    }
}

impl LazyResources {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            policy: PolicyFile::default(),
            sandbox: OnceCell::new(),
            cluster: OnceCell::new(),
            signer: OnceCell::new(),
            ledger: OnceCell::new(),
            address: OnceLock::new(),
        }
    }

    async fn sandbox(&self) -> Result<&Sandbox> {
        let open =
            |settings: &Settings| Ok(Sandbox::open(settings.state.sandbox(&settings.project)?)?);
        self.sandbox.get_or_try_init(|| self.blocking(open)).await
    }

    async fn open_cluster(&self) -> Result<Cluster> {
        let Settings { network, rpc, commitment, .. } = &*self.settings;
        let endpoints = match network.value.default_rpc_url() {
            None => {
                let sandbox = self.sandbox().await?;
                vec![Endpoint::custom("sandbox", wallet::RpcSender::url(sandbox), sandbox.clone())]
            }
            Some(url) if rpc.is_empty() => {
                vec![Endpoint::http("default", url, Endpoint::DEFAULT_TIMEOUT)?]
            }
            Some(_) => (rpc.iter().map(|rpc| Endpoint::http(&rpc.name, &rpc.url, rpc.timeout)))
                .collect::<Result<_>>()?,
        };
        Ok(Cluster::new(network.value, endpoints, *commitment))
    }

    async fn open_signer(&self) -> Result<Arc<dyn Signer>> {
        let Settings { network, wallet, .. } = &*self.settings;
        if network.value == Network::Sandbox {
            return Ok(Arc::new(self.sandbox().await?.keypair()));
        }
        let wallet = wallet.as_ref().ok_or_else(|| network.blame(no_wallet(network.value)))?;
        let path = wallet.value.clone();
        let key = self.blocking(|_| KeyFile::read(path)).await.map_err(|it| wallet.blame(it))?;

        let (path, address) = (wallet.value.clone(), key.address());
        if *self.address.get_or_init(|| address) != address {
            return Err(wallet.blame(another_key(&path)));
        }
        self.blocking(move |settings| settings.state.remember_address(&path, address)).await?;
        Ok(Arc::new(key))
    }

    /// Runs `work` off the runtime's threads, with the call's fields on what it logs.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Settings) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (settings, span) = (Arc::clone(&self.settings), tracing::Span::current());
        let outcome = tokio::task::spawn_blocking(move || span.in_scope(|| work(&settings))).await;
        outcome.map_err(|error| {
            let message = "Bursar failed while opening its wallet, ledger or sandbox";
            ToolChainError::new(ErrorCode::InternalError, message).with_source(error)
        })?
    }
}

/// Whose ledger to open when the key cannot be read, for a repeat of a call must still learn what
/// was paid. `None` only when it is certain that nothing was.
fn address_without_key(settings: &Settings, no_key: ToolChainError) -> Result<Option<Pubkey>> {
    if let Some(wallet) = &settings.wallet
        && let Some(address) = settings.state.remembered_address(&wallet.value)?
    {
        return Ok(Some(address));
    }
    let may_have_paid = match &settings.ledger {
        Some(ledger) => ledger.value.try_exists().map_err(state::unusable)?,
        None => settings.state.has_ledger(settings.network.value)?,
    };
    if may_have_paid { Err(no_key) } else { Ok(None) }
}

fn open_ledger(settings: &Settings, address: Pubkey) -> Result<Ledger> {
    let network = settings.network.value;
    let open = |path: &Path| {
        let owner = Owner::new(network.name(), Address::from_bytes(address.to_bytes()));
        Ledger::open(path, owner, Arc::new(SystemClock)).map_err(ToolChainError::from)
    };
    match (&settings.ledger, network) {
        (Some(ledger), _) => open(&ledger.value).map_err(|error| ledger.blame(error)),
        (None, Network::Sandbox) => open(&settings.state.sandbox_ledger(&settings.project)?),
        (None, _) => open(&settings.state.ledger(network, address)?),
    }
}

fn no_wallet(network: Network) -> ToolChainError {
    ToolChainError::new(
        ErrorCode::InvalidWallet,
        format!("No wallet is configured for `{network}`"),
    )
    .with_detail("wallet_path", serde_json::Value::Null)
    .with_detail("reason", "no wallet is configured")
    .with_hint(
        "Ask the operator to set `wallet` to the path of a key file written by solana-keygen. \
             Tools that do not use the wallet still work.",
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
