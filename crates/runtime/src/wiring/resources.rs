//! The cluster, the key and the ledger, each opened when a call first needs it.
//!
//! A success is kept and a failure is not, so whatever the operator repairs works on the next call.
//! Trust is asked each time that the policy, the cluster or the signer is handed out.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Ledger, SHARED_ORIGIN};
use policy::{Assets, Policy};
use sandbox::Sandbox;
use tokio::sync::OnceCell;
use wallet::{Cluster, Endpoint, Pubkey, Signer};

use super::PolicyFile;
use super::TrustGuard;
use super::ledger_file::{self, LedgerLocator};
use super::lost_ledger::OpenFile;
use crate::settings::Settings;
use crate::state;
use crate::trust::{digest, is_refusal};

pub struct LazyResources {
    pub(super) settings: Arc<Settings>,
    origin: String,
    locator: Arc<LedgerLocator>,
    trust_guard: Arc<TrustGuard>,
    pub(super) policy: Arc<PolicyFile>,
    server: OnceLock<String>,
    sandbox: OnceCell<Sandbox>,
    cluster: OnceCell<Cluster>,
    signer: OnceCell<Arc<dyn Signer>>,
    ledger: OnceCell<(Ledger, Option<OpenFile>)>,
    /// Fixed by the key or the ledger, whichever is opened first, so that the two always agree.
    pub(super) address: OnceLock<Pubkey>,
    pub(super) key_is_exposed: AtomicBool,
    pub(super) has_subscribed: AtomicBool,
}

#[async_trait]
impl payments::Resources for LazyResources {
    fn assets(&self) -> &Assets {
        &self.settings.assets
    }

    fn console_url(&self) -> Option<&str> {
        self.settings.hooks.console_url.as_ref().map(|url| url.as_str().trim_end_matches('/'))
    }

    fn catalogs(&self) -> &[String] {
        &self.settings.catalogs
    }

    fn policy(&self) -> Result<Arc<Policy>> {
        Ok(match self.trust_guard.allow_payments()? {
            Some(trusted) => {
                self.policy.of_text(trusted.files.policy.as_deref(), &self.settings)?
            }
            None => self.policy.current(&self.settings)?,
        })
    }

    async fn cluster(&self) -> Result<Cluster> {
        // An endpoint of the agent's choosing could declare a payment dead, and so free its hold.
        self.trust_guard.allow_payments()?;
        self.cluster.get_or_try_init(|| self.open_cluster()).await.cloned()
    }

    async fn signer(&self) -> Result<Arc<dyn Signer>> {
        let signer = self.key().await?;
        self.trust_guard.allow_signing(signer.address())?;
        if let Some((_, Some(file))) = self.ledger.get() {
            file.check(&self.settings.state)?;
        }
        Ok(signer)
    }

    async fn ledger(&self) -> Result<Option<Ledger>> {
        if let Some((ledger, _)) = self.ledger.get() {
            return Ok(Some(self.subscribed(ledger).await));
        }
        self.trust_guard.check_readable()?;
        let found = match self.address().await {
            Ok(address) => Some(address),
            Err(error) if lacks_key(&error) => {
                self.blocking(|settings| ledger_file::address_without_key(settings, error)).await?
            }
            Err(error) => return Err(error),
        };
        let Some(found) = found else { return Ok(None) };
        Ok(Some(self.subscribed(&self.ledger_of(found).await?).await))
    }

    async fn existing_ledger(&self) -> Result<Option<Ledger>> {
        match self.ledger_if_any().await {
            // The calls that need the wallet say what is wrong with it, and so does `doctor`.
            Err(error) if lacks_key(&error) => Ok(None),
            found => found,
        }
    }

    fn origin(&self) -> &str {
        &self.origin
    }

    fn server(&self) -> Option<&str> {
        // A state folder may be copied into an image, and a host's name may be shared.
        let id = || {
            let Settings { state, project, .. } = &*self.settings;
            let host =
                whoami::fallible::hostname().unwrap_or_default() + &state::id(project.root());
            digest([state.server_id().unwrap_or_default(), host.into_bytes()].concat())
        };
        self.settings.postgres().map(|_| self.server.get_or_init(id).as_str())
    }

    fn locate(&self, error: ToolChainError) -> ToolChainError {
        self.settings.locate(error)
    }
}

impl LazyResources {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        let locator = Arc::<LedgerLocator>::default();
        Self {
            trust_guard: Arc::new(TrustGuard::new(Arc::clone(&settings), Arc::clone(&locator))),
            origin: match settings.postgres() {
                Some(_) => SHARED_ORIGIN.to_owned(),
                None => state::id(settings.project.root()),
            },
            locator,
            policy: Arc::new(PolicyFile::new(&settings)),
            settings,
            server: OnceLock::new(),
            sandbox: OnceCell::new(),
            cluster: OnceCell::new(),
            signer: OnceCell::new(),
            ledger: OnceCell::new(),
            address: OnceLock::new(),
            key_is_exposed: AtomicBool::new(false),
            has_subscribed: AtomicBool::new(false),
        }
    }

    pub fn trust_guard(&self) -> &Arc<TrustGuard> {
        &self.trust_guard
    }

    /// The wallet's address, whether or not it may sign.
    pub async fn address(&self) -> Result<Pubkey> {
        Ok(self.key().await?.address())
    }

    /// The ledger of the key, started if need be, whatever has become of the record of trust.
    pub(crate) async fn own_ledger(&self) -> Result<Ledger> {
        self.ledger_of(self.address().await?).await
    }

    /// The ledger, if its file exists. An error if only a key that cannot be read would tell.
    pub(crate) async fn ledger_if_any(&self) -> Result<Option<Ledger>> {
        if let Some((ledger, _)) = self.ledger.get() {
            return Ok(Some(self.subscribed(ledger).await));
        }
        self.trust_guard.check_readable()?;
        let (locator, address) = (Arc::clone(&self.locator), self.address.get().copied());
        let found = self.blocking(move |settings| locator.may_exist(settings, address)).await?;
        if found { payments::Resources::ledger(self).await } else { Ok(None) }
    }

    /// Whether the signer came from a file that other users can read.
    pub fn key_is_exposed(&self) -> bool {
        self.key_is_exposed.load(Ordering::Relaxed)
    }

    /// The wallet's key, whether or not it may sign.
    pub(super) async fn key(&self) -> Result<Arc<dyn Signer>> {
        if self.settings.signer.is_none() || self.signer.initialized() {
            return self.signer.get_or_try_init(|| self.open_key()).await.cloned();
        }
        // Calls that took turns at a signer that hangs would each wait out the others' timeouts.
        let signer = self.open_key().await?;
        Ok(self.signer.get_or_init(|| async { signer }).await.clone())
    }

    async fn ledger_of(&self, found: Pubkey) -> Result<Ledger> {
        let address = *self.address.get_or_init(|| found);
        // Whatever the key file holds by now, these are the books that an endpoint could mislead.
        self.trust_guard.note_wallet(address);
        let open = || self.blocking(move |settings| ledger_file::open(settings, address));
        Ok(self.ledger.get_or_try_init(open).await?.0.clone())
    }

    pub(super) async fn sandbox(&self) -> Result<&Sandbox> {
        let open =
            |settings: &Settings| Ok(Sandbox::open(settings.state.sandbox(&settings.project)?)?);
        self.sandbox.get_or_try_init(|| self.blocking(open)).await
    }

    async fn open_cluster(&self) -> Result<Cluster> {
        let Settings { network, rpc, commitment, max_priority_price, .. } = &*self.settings;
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
        Ok(Cluster::new(network.value, endpoints, *commitment)
            .with_max_priority_price(*max_priority_price)
            .with_treasury(self.settings.treasury.as_ref().map(|it| it.value)))
    }

    /// Runs `work` off the runtime's threads, with the call's fields on what it logs.
    pub(super) async fn blocking<T: Send + 'static>(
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

/// Whether `error` says no more than that the wallet's address could not be learnt.
fn lacks_key(error: &ToolChainError) -> bool {
    matches!(error.code, ErrorCode::InvalidWallet | ErrorCode::SignatureFailed) || is_refusal(error)
}
