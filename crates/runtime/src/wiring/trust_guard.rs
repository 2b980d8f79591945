//! Holds a running process to what is trusted now. Methods block, briefly.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use chain_exec::{GatedTool, Pinned};
use errors_core::{Result, ToolChainError};
use serde_json::Value;
use tokio::task::spawn_blocking;
use wallet::{Network, Pubkey};

use super::ledger_file::LedgerLocator;
use crate::settings::Settings;
use crate::trust::{Record, Referred, Store, record, refusal};

/// Which files are in force.
pub enum TrustState {
    /// Those in the project, as they are saved.
    Free,
    /// The copy that the operator trusted.
    Trusted(Arc<Record>),
    /// None, for this reason.
    Withheld(ToolChainError),
}

pub struct TrustGuard {
    pub(super) settings: Arc<Settings>,
    locator: Arc<LedgerLocator>,
    /// Where the project's record is or would be. Every call looks there.
    record_path: Option<PathBuf>,
    loaded: Mutex<Option<Loaded>>,
    /// Every address that the wallet has had, so that swapping its key file frees nothing.
    addresses: Mutex<HashSet<Pubkey>>,
    /// What [`Self::tools`] last said, which stands while trust cannot be looked up for a moment.
    last_tools: Mutex<Option<Pinned>>,
}

#[derive(Clone)]
struct Loaded {
    stamp: (u64, SystemTime),
    record: Arc<Record>,
    /// Whether its config is the one that this process runs with.
    is_our_config: bool,
}

impl TrustGuard {
    pub(crate) fn new(settings: Arc<Settings>, locator: Arc<LedgerLocator>) -> Self {
        let record_path = Store(&settings.state).record_path(settings.project.root());
        Self {
            settings,
            locator,
            record_path,
            loaded: Mutex::default(),
            addresses: Mutex::default(),
            last_tools: Mutex::new(Some(Pinned::default())),
        }
    }

    /// Trust that cannot be looked up is withheld.
    pub fn state(&self) -> TrustState {
        match self.look_up() {
            Ok(Some(loaded)) => TrustState::Trusted(loaded.record),
            Ok(None) => TrustState::Free,
            Err(why) => TrustState::Withheld(why),
        }
    }

    /// Succeeds if this process's config and policy may decide about money. Gives the record that
    /// holds the policy, or `None` if the project's own file does.
    pub fn allow_payments(&self) -> Result<Option<Arc<Record>>> {
        match self.look_up()? {
            Some(loaded) if !loaded.is_our_config => Err(refusal::stale_config()),
            loaded => Ok(loaded.map(|loaded| loaded.record)),
        }
    }

    /// From now on, holds this process to whatever is trusted for `wallet`.
    pub(crate) fn note_wallet(&self, wallet: Pubkey) {
        self.addresses.lock().unwrap_or_else(PoisonError::into_inner).insert(wallet);
    }

    /// Succeeds if `wallet` may sign now. Its address need not have been known before.
    pub fn allow_signing(&self, wallet: Pubkey) -> Result<()> {
        self.note_wallet(wallet);
        let Some(record) = self.allow_payments()? else { return Ok(()) };
        let is_play_money = self.settings.network.value == Network::Sandbox;
        if record.wallets.contains(&wallet.to_string())
            || (is_play_money && !self.store().is_under_trust(wallet)?)
        {
            return Ok(());
        }
        Err(refusal::for_wallet(wallet))
    }

    /// The record that tools are held to. One of withdrawn trust counts too, since its tools serve
    /// until the toolbox next looks.
    pub(super) fn record(&self) -> Result<Option<Arc<Record>>> {
        match self.load() {
            Err(shortage) if shortage.retryable => Err(shortage),
            loaded => Ok(loaded.ok().flatten().map(|it| it.record)),
        }
    }

    /// The same as it was last looked up.
    pub(super) fn last_record(&self) -> Option<Arc<Record>> {
        let loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.as_ref().map(|it| Arc::clone(&it.record))
    }

    /// Succeeds unless a file that `tool` or a fallback refers to is no longer as in `record`.
    pub(super) async fn allow_running(
        &self,
        record: Arc<Record>,
        tool: GatedTool<'_>,
    ) -> Result<()> {
        for id in tool.fallbacks().chain([tool.id()]).filter(|id| record.referred.contains_key(*id))
        {
            let (record, settings, key) =
                (Arc::clone(&record), Arc::clone(&self.settings), id.to_owned());
            let look =
                move || Referred::first_unreviewed(record.referred.get(&key)?, &settings.project);
            if let Some(file) = spawn_blocking(look).await.unwrap_or_else(|_| Some(id.to_owned())) {
                return Err(refusal::unreviewed(id, &file));
            }
        }
        let files_of = |id| record.referred.get(id).into_iter().flatten().map(move |it| (id, it));
        let mut files: Vec<_> = tool.fallbacks().chain([tool.id()]).flat_map(files_of).collect();
        // Each is read whole, which may take long. Programs come last, so that they start as read.
        files.sort_by_key(|(_, file)| file.is_program);
        for (id, file) in files {
            let copy = file.clone();
            let has_changed = spawn_blocking(move || copy.has_changed()).await.unwrap_or(Ok(true));
            if has_changed.map_err(crate::state::unusable)? {
                return Err(refusal::changed(id, &file.name));
            }
        }
        Ok(())
    }

    /// The manifests in force, or `None` for those in the folders.
    pub fn tools(&self) -> Option<Pinned> {
        let mut last = self.last_tools.lock().unwrap_or_else(PoisonError::into_inner);
        let pinned = match self.state() {
            TrustState::Free => None,
            TrustState::Trusted(record) => Some(
                Pinned::new(Arc::clone(&record.files.tools))
                    .restrict_programs(record.programs.keys().cloned()),
            ),
            TrustState::Withheld(why) if why.retryable => return last.clone(),
            TrustState::Withheld(_) => Some(Pinned::default()),
        };
        *last = pinned.map(|pinned| pinned.with_hint(refusal::ABOUT_TOOLS));
        last.clone()
    }

    /// Fails if the trusted config cannot be read, and with it the way to the right ledger.
    pub(crate) fn check_readable(&self) -> Result<()> {
        self.load().map(drop)
    }

    fn look_up(&self) -> Result<Option<Loaded>> {
        let is_mainnet = self.settings.network.value == Network::Mainnet;
        // Where nothing was ever trusted, one look at the disk is enough.
        if !is_mainnet && self.last_record().is_none() && !self.store().exists()? {
            return Ok(None);
        }
        match self.load()? {
            Some(loaded) if loaded.record.wallets.is_empty() => Err(refusal::withdrawn()),
            Some(loaded) => Ok(Some(loaded)),
            None if is_mainnet => Err(refusal::on_mainnet()),
            None => self.wallet_under_trust()?.map_or(Ok(None), |it| Err(refusal::for_wallet(it))),
        }
    }

    fn load(&self) -> Result<Option<Loaded>> {
        let project = &self.settings.project;
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(path) = &self.record_path else { return Ok(None) };
        let Some(stamp) = record::stamp(path)? else {
            *loaded = None;
            return Ok(None);
        };
        if loaded.as_ref().is_none_or(|loaded| loaded.stamp != stamp) {
            *loaded = self.store().record(project)?.map(|record| {
                let is_our_config = record.files.config_document().is_ok_and(|document| {
                    let trusted = document.as_ref().map_or(&Value::Null, |it| it.value());
                    read_at_start(trusted) == read_at_start(&self.settings.config)
                });
                Loaded { stamp, record: Arc::new(record), is_our_config }
            });
        }
        Ok(loaded.clone())
    }

    fn wallet_under_trust(&self) -> Result<Option<Pubkey>> {
        if !self.store().is_in_use()? {
            return Ok(None);
        }
        let mut addresses = self.addresses.lock().unwrap_or_else(PoisonError::into_inner);
        addresses.extend(self.locator.address(&self.settings)?);
        for &address in &*addresses {
            if self.store().is_under_trust(address)? {
                return Ok(Some(address));
            }
        }
        Ok(None)
    }

    fn store(&self) -> Store<'_> {
        Store(&self.settings.state)
    }
}

/// What takes a restart to change: all but `agents`, which a server follows.
fn read_at_start(config: &Value) -> serde_json::Map<String, Value> {
    let mut config = config.as_object().cloned().unwrap_or_default();
    config.remove("agents");
    config
}
