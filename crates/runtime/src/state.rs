//! The state folder: what Bursar keeps between runs, outside the project.
//!
//! ```text
//! sandboxes/<id of project>/            a project's sandbox and its ledger
//! ledgers/<network>-<address>.sqlite    the ledger of any other wallet
//! ledgers/<network>-<address>.books     for a wallet that replaced another, the address in its ledger's name
//! wallets/<id of key>                   the address that a key file last held, or a signer first
//! started/<id of ledger>                says that a ledger outside this folder was started
//! named/<id of wallet>/<id of ledger>   the path of a file that `ledger` named for a wallet
//! merged/<id of folder>                 a link to another state folder that this user had
//! server-id                             tells this machine from others that share a database
//! trust/projects/<id of project>        a project's files, as the operator last trusted them
//! trust/wallets/<address>               says that a wallet signs only under trusted files
//! ```

#[cfg(target_os = "linux")]
mod location;

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use directories::BaseDirs;
use errors_core::{ErrorCode, Result, ToolChainError};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use wallet::{Network, Pubkey};

use crate::project::Project;

const MERGED: &str = "merged";

/// Nothing is created until it is asked for. Methods block.
#[derive(Clone)]
pub struct StateFolder {
    /// `None` for a user with no home folder who named no other.
    root: Option<PathBuf>,
}

impl StateFolder {
    /// The folder `given`, or else Bursar's part of the platform's data folder.
    pub fn new(given: Option<PathBuf>) -> Self {
        let default = || {
            let folders = BaseDirs::new()?;
            let root = folders.data_local_dir().join("bursar");
            #[cfg(target_os = "linux")]
            let root = location::find(&folders.home_dir().join(".local/share/bursar"), &root);
            Some(root)
        };
        Self { root: given.or_else(default) }
    }

    /// The name of another file at the place of `ledger` in a folder that was merged into this one.
    pub(crate) fn twin_of(&self, ledger: &Path) -> Result<Option<String>> {
        let Some(inside) = self.root().and_then(|root| ledger.strip_prefix(root).ok()) else {
            return Ok(None);
        };
        for folder in if_found(fs::read_dir(self.path(MERGED)?))?.into_iter().flatten() {
            let folder = folder.map_err(unusable)?;
            let twin = if_found(folder.path().join(inside).canonicalize())?;
            if twin.is_some() && twin != if_found(ledger.canonicalize())? {
                return Ok(Some(format!("state:{MERGED}/{}", folder.file_name().display())));
            }
        }
        Ok(None)
    }

    /// What tells this folder from that of another server, whose paths may be the same.
    pub(crate) fn server_id(&self) -> Result<Vec<u8>> {
        let file = self.path("server-id")?;
        if !file.try_exists().map_err(unusable)? {
            let mut random = [0; 16];
            getrandom::fill(&mut random)
                .map_err(|it| unusable(io::Error::other(it.to_string())))?;
            replace(&file, hex::encode(random).as_bytes())?;
        }
        fs::read(file).map_err(unusable)
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// The folder of a project's sandbox, created if need be.
    pub fn sandbox(&self, project: &Project) -> Result<PathBuf> {
        create(self.sandbox_path(project)?)
    }

    /// The ledger of a project's sandbox. It lies inside, so that the two are deleted together.
    pub(crate) fn sandbox_ledger(&self, project: &Project) -> Result<PathBuf> {
        Ok(self.sandbox_path(project)?.join("ledger.sqlite"))
    }

    /// The ledger that every project shares for this wallet. It keeps the name of its first wallet.
    pub fn ledger(&self, network: Network, address: Pubkey) -> Result<PathBuf> {
        let first = self.first_wallet(network, address)?;
        Ok(self.path("ledgers")?.join(format!("{network}-{first}.sqlite")))
    }

    /// Makes the ledger of `old` that of `new` as well.
    pub(crate) fn share_ledger(&self, network: Network, old: Pubkey, new: Pubkey) -> Result<()> {
        replace(
            &self.books(network, new)?,
            format!("{}\n", self.first_wallet(network, old)?).as_bytes(),
        )
    }

    fn first_wallet(&self, network: Network, address: Pubkey) -> Result<Pubkey> {
        let Some(text) = if_found(fs::read_to_string(self.books(network, address)?))? else {
            return Ok(address);
        };
        text.trim().parse().map_err(|_| unusable(io::ErrorKind::InvalidData.into()))
    }

    fn books(&self, network: Network, address: Pubkey) -> Result<PathBuf> {
        Ok(self.path("ledgers")?.join(format!("{network}-{address}.books")))
    }

    /// Whether any wallet has a ledger for `network`, or the marker of one.
    pub fn has_ledger(&self, network: Network) -> Result<bool> {
        let Some(entries) = if_found(fs::read_dir(self.path("ledgers")?))? else {
            return Ok(false);
        };
        let entries = entries.collect::<io::Result<Vec<_>>>().map_err(unusable)?;
        let prefix = format!("{network}-");
        Ok(entries.iter().any(|entry| entry.file_name().to_string_lossy().starts_with(&prefix)))
    }

    /// The address that `key_file`, or the signer with that identity, held when it was last read.
    pub(crate) fn remembered_address(&self, key_file: &Path) -> Result<Option<Pubkey>> {
        let text = if_found(fs::read(self.path("wallets")?.join(id(key_file))))?;
        Ok(text.and_then(|text| String::from_utf8_lossy(&text).trim().parse().ok()))
    }

    /// Notes which address `key_file` holds, so that its ledger can be found without the key.
    pub(crate) fn remember_address(&self, key_file: &Path, address: Pubkey) -> Result<()> {
        if self.remembered_address(key_file)? == Some(address) {
            return Ok(());
        }
        replace(&self.path("wallets")?.join(id(key_file)), format!("{address}\n").as_bytes())
    }

    fn sandbox_path(&self, project: &Project) -> Result<PathBuf> {
        Ok(self.path("sandboxes")?.join(id(project.root())))
    }

    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let homeless = || unusable(io::Error::other("there is no home folder: pass --state-dir"));
        Ok(self.root().ok_or_else(homeless)?.join(name))
    }
}

/// Makes room for a ledger at one of the state folder's own paths.
pub(crate) fn create_parent(file: &Path) -> Result<()> {
    file.parent().map_or(Ok(()), |folder| create(folder.to_owned()).map(drop))
}

/// Writes a file whole or not at all, for this user alone.
pub fn replace(file: &Path, content: &[u8]) -> Result<()> {
    let folder = create(file.parent().unwrap_or(file).to_owned())?;
    let replace = || {
        let mut new = NamedTempFile::new_in(&folder)?;
        new.write_all(content)?;
        new.as_file().sync_all()?;
        new.persist(file)?;
        #[cfg(unix)]
        fs::File::open(&folder)?.sync_all()?;
        Ok(())
    };
    replace().map_err(unusable)
}

/// A file name that stands for `path`.
pub fn id(path: &Path) -> String {
    hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..12])
}

/// Creates `folder` and those above it, for this user alone.
fn create(folder: PathBuf) -> Result<PathBuf> {
    create_private(&folder).map_err(unusable).map(|()| folder)
}

fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub(crate) fn if_found<T>(outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).map_err(unusable),
    }
}

/// Only the kind of `error` is shown, since its text may name a path.
pub(crate) fn unusable(error: io::Error) -> ToolChainError {
    const WHAT: &str = "Bursar cannot use its state";
    if config_file::is_shortage(&error) {
        return config_file::shortage(WHAT).with_source(error);
    }
    let reason = error.kind().to_string();
    ToolChainError::new(ErrorCode::StorageError, format!("{WHAT}: {reason}"))
        .with_detail("reason", reason)
        .with_hint("Ask the operator to make the state folder writable, or to choose another.")
        .with_source(error)
}

#[cfg(test)]
mod tests;
