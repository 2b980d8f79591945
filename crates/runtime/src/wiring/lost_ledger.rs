//! Telling a ledger that was lost from one that was never started.
//!
//! SQLite takes a missing or empty file for a new database, in which every key is unpaid and every
//! budget whole. So a marker says that the ledger was started.

use std::fs::{Metadata, remove_file};
use std::path::{Path, PathBuf};

use errors_core::{ErrorCode, Fix, Result, ToolChainError};

use crate::state::{self, StateFolder};

/// A ledger's path, and the markers that go with it.
pub(super) struct Markers<'a> {
    ledger: &'a Path,
    /// Each with its name for an agent, who must see no absolute path.
    files: Vec<(PathBuf, String)>,
}

impl<'a> Markers<'a> {
    /// One is beside the ledger. Outside the state folder, whoever can delete a ledger can delete
    /// that one too, so the state folder has another.
    pub(super) fn of(ledger: &'a Path, state: &StateFolder) -> Self {
        let mut beside = ledger.as_os_str().to_owned();
        beside.push(".started");
        let mut paths = vec![PathBuf::from(beside)];
        let root = state.root();
        let elsewhere = root.filter(|root| !ledger.starts_with(root));
        paths.extend(elsewhere.map(|root| root.join("started").join(state::id(ledger))));

        let name = |path: &Path| match root.and_then(|root| path.strip_prefix(root).ok()) {
            Some(inside) => format!("state:{}", inside.display()),
            None => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        Self { ledger, files: paths.iter().map(|path| (path.clone(), name(path))).collect() }
    }

    /// Whether the ledger exists, or once did.
    pub(super) fn was_started(&self) -> Result<bool> {
        Ok(exists(self.ledger)? || !self.present()?.is_empty())
    }

    /// Fails if the ledger was started, and its file is now gone or empty.
    pub(super) fn check(&self) -> Result<()> {
        // The markers first: they are written after the ledger, perhaps by another process just now.
        let present = self.present()?;
        let reason = match state::if_found(self.ledger.metadata())? {
            _ if present.is_empty() => return Ok(()),
            None => "its file is missing",
            Some(file) if file.len() == 0 => "its file is empty",
            Some(_) => return Ok(()),
        };
        let hint = "The operator must put the ledger's file back, or else run `bursar ledger \
                    recover`, which starts a new one from the payments on the cluster.";
        Err(lost(reason).with_detail("markers", present).with_extension(Fix::Hint).with_hint(hint))
    }

    /// If the ledger's file is gone or empty, lets a new one be started.
    pub(super) fn forget_if_lost(&self) -> Result<()> {
        if state::if_found(self.ledger.metadata())?.is_some_and(|file| file.len() > 0) {
            return Ok(());
        }
        self.files.iter().try_for_each(|(marker, _)| state::if_found(remove_file(marker)).map(drop))
    }

    /// Notes that the ledger, which has just been opened, is on disk.
    pub(super) fn write(&self) -> Result<OpenFile> {
        for (marker, _) in &self.files {
            if !exists(marker)? {
                state::replace(marker, b"")?;
            }
        }
        let file = self.ledger.metadata().map_err(state::unusable)?;
        let path = self.ledger.to_owned();
        Ok(OpenFile { default: path.clone(), path, inode: inode(&file) })
    }

    fn present(&self) -> Result<Vec<&str>> {
        let mut names = Vec::new();
        for (marker, name) in &self.files {
            names.extend(exists(marker)?.then_some(name.as_str()));
        }
        Ok(names)
    }
}

/// The file that this process has open. It outlives its name, and then no other process sees it.
pub(super) struct OpenFile {
    path: PathBuf,
    /// Where the wallet's ledger is when no setting says. A database leaves its marker there.
    default: PathBuf,
    inode: u64,
}

impl OpenFile {
    pub(super) fn in_place_of(self, default: PathBuf) -> Self {
        Self { default, ..self }
    }

    /// Fails if the ledger's path no longer leads to this file, or a database has taken its place.
    pub(super) fn check(&self, state: &StateFolder) -> Result<()> {
        refuse_twin(state, &self.default)?;
        if super::database::has_left(&self.default)? {
            return Err(lost("one on PostgreSQL took its place while Bursar ran").with_hint(
                "Ask the operator to restart Bursar with `ledger` set to that database.",
            ));
        }
        match state::if_found(self.path.metadata())? {
            Some(file) if inode(&file) == self.inode && file.len() > 0 => Ok(()),
            _ => Err(lost("its file was deleted, emptied or replaced while Bursar ran")
                .with_hint("Ask the operator to stop Bursar and run `bursar doctor`.")),
        }
    }
}

#[cfg(unix)]
fn inode(file: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(file)
}

/// Windows lets nobody delete or replace a database that is open.
#[cfg(not(unix))]
fn inode(_: &Metadata) -> u64 {
    0
}

/// Fails if two state folders each have the ledger at `default`, for neither knows the other's keys.
pub(super) fn refuse_twin(state: &StateFolder, default: &Path) -> Result<()> {
    let Some(folder) = state.twin_of(default)? else { return Ok(()) };
    let hint = format!(
        "The operator must stop Bursar and keep one. `{folder}` is a link to the other folder, whose \
         ledger `bursar payments list --state-dir` shows. Move that ledger out of its folder: \
         away, or over the one here if it is the one that has paid."
    );
    let mut error = lost("a second one is in another state folder");
    error.message =
        "This wallet has a ledger here, and a second one in another state folder".into();
    Err(error.with_detail("markers", vec![folder]).with_extension(Fix::Hint).with_hint(hint))
}

pub(super) fn lost(reason: &str) -> ToolChainError {
    ToolChainError::new(ErrorCode::StorageError, format!("This wallet had a ledger, and {reason}"))
        .with_detail("reason", reason)
}

fn exists(path: &Path) -> Result<bool> {
    path.try_exists().map_err(state::unusable)
}
