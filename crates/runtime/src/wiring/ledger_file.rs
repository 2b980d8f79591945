//! Where a wallet's ledger is, and whether there is one yet. What is not `async` blocks.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use errors_core::{Result, ToolChainError};
use ledger::{Ledger, Owner, SystemClock};
use policy::Address;
use wallet::{KeyFile, Network, Pubkey, Signer};

use super::database;
use super::lost_ledger::{Markers, OpenFile};
use crate::settings::{LedgerPlace, Settings};
use crate::state;

/// Watches for a ledger that another process may start. It writes nothing.
#[derive(Default)]
pub(crate) struct LedgerLocator {
    /// When the key file was last changed, and its address. Reading a key can log a warning, so
    /// each version of the file is read once.
    key: Mutex<Option<(SystemTime, Pubkey)>>,
}

impl LedgerLocator {
    /// False only if there is certainly no ledger. `address` is the wallet's, if it is known.
    pub(super) fn may_exist(&self, settings: &Settings, address: Option<Pubkey>) -> Result<bool> {
        if let Some(url) = settings.postgres()
            && database::wallet_at(url)?.is_some()
        {
            return Ok(true);
        }
        if let Some(path) = path_for_any_wallet(settings)? {
            return was_started(settings, &path);
        }
        if !settings.state.has_ledger(settings.network.value)? {
            return Ok(false);
        }
        let address = if address.is_some() { address } else { self.address(settings)? };
        address.map_or(Ok(true), |address| was_started(settings, &path(settings, address)?))
    }

    /// The wallet's address, if that can be told without asking a signer.
    pub(crate) fn address(&self, settings: &Settings) -> Result<Option<Pubkey>> {
        match settings.key_file().and_then(|file| self.address_in(file)) {
            None => settings.known_address(),
            read => Ok(read),
        }
    }

    fn address_in(&self, key_file: &Path) -> Option<Pubkey> {
        let changed = key_file.metadata().and_then(|file| file.modified()).ok()?;
        let mut key = self.key.lock().unwrap_or_else(PoisonError::into_inner);
        if key.is_none_or(|(read, _)| read != changed) {
            *key = KeyFile::read(key_file).ok().map(|key| (changed, key.address()));
        }
        key.map(|(_, address)| address)
    }
}

/// Whose ledger to open when the key cannot be read, for a repeat of a call must still learn what
/// was paid. `None` only when it is certain that nothing was.
pub(super) fn address_without_key(
    settings: &Settings,
    no_key: ToolChainError,
) -> Result<Option<Pubkey>> {
    if let Some(url) = settings.postgres() {
        return database::wallet_at(url)?.map(Some).ok_or(no_key);
    }
    if let Some(address) = settings.known_address()? {
        return Ok(Some(address));
    }
    let may_have_paid = match given_file(settings) {
        Some(file) => was_started(settings, file)?,
        None => settings.state.has_ledger(settings.network.value)?,
    };
    if may_have_paid { Err(no_key) } else { Ok(None) }
}

/// Opens the ledger of `address`, or starts it.
pub(super) fn open(settings: &Settings, address: Pubkey) -> Result<(Ledger, Option<OpenFile>)> {
    let open = || match settings.postgres() {
        Some(url) => Ok((database::open(settings, url, address)?, None)),
        None => {
            let file = path(settings, address)?;
            if settings.network.value != Network::Sandbox && !database::has_left(&file)? {
                super::local_disk::check(&file)?;
            }
            let (ledger, file) = database::open_unless_left(settings, &file, address)?;
            Ok((ledger, Some(file)))
        }
    };
    match &settings.ledger {
        Some(ledger) => open().map_err(|error: ToolChainError| ledger.blame(error)),
        None => state::create_parent(&path(settings, address)?).and_then(|()| open()),
    }
}

/// Lets a new ledger be started in place of a file that was lost.
pub(super) fn forget_if_lost(settings: &Settings, address: Pubkey) -> Result<()> {
    match settings.postgres() {
        Some(_) => Ok(()),
        None => Markers::of(&path(settings, address)?, &settings.state).forget_if_lost(),
    }
}

pub(super) fn open_file(
    settings: &Settings,
    path: &Path,
    address: Pubkey,
) -> Result<(Ledger, OpenFile)> {
    let markers = Markers::of(path, &settings.state);
    markers.check()?;
    let ledger = Ledger::open(path, owner(settings, address), Arc::new(SystemClock))?;
    Ok((ledger, markers.write()?))
}

pub(super) fn owner(settings: &Settings, address: Pubkey) -> Owner {
    Owner::new(settings.network.value.name(), Address::from_bytes(address.to_bytes()))
}

/// Where the ledger is when no setting says.
pub(super) fn default_path(settings: &Settings, address: Pubkey) -> Result<PathBuf> {
    match settings.network.value {
        Network::Sandbox => settings.state.sandbox_ledger(&settings.project),
        network => settings.state.ledger(network, address),
    }
}

fn path(settings: &Settings, address: Pubkey) -> Result<PathBuf> {
    given_file(settings).map_or_else(|| default_path(settings, address), |file| Ok(file.to_owned()))
}

/// The ledger's path, where it takes no key to know it.
fn path_for_any_wallet(settings: &Settings) -> Result<Option<PathBuf>> {
    match (given_file(settings), settings.network.value) {
        (Some(file), _) => Ok(Some(file.to_owned())),
        (None, Network::Sandbox) => settings.state.sandbox_ledger(&settings.project).map(Some),
        (None, _) => Ok(None),
    }
}

fn given_file(settings: &Settings) -> Option<&Path> {
    match &settings.ledger.as_ref()?.value {
        LedgerPlace::File(file) => Some(file),
        LedgerPlace::Postgres(_) => None,
    }
}

fn was_started(settings: &Settings, ledger: &Path) -> Result<bool> {
    Ok(Markers::of(ledger, &settings.state).was_started()? || database::has_left(ledger)?)
}
