//! The SQLite files that `ledger` has named for a wallet. Everything here blocks.
//!
//! Once `ledger` names a database, no setting says that there was a file. So the state folder does.

use std::fs;
use std::path::{Path, PathBuf};

use errors_core::Result;

use crate::state::{self, StateFolder};

/// A file that has been a wallet's ledger.
pub(super) struct NamedFile {
    pub(super) path: PathBuf,
    /// The note of it, as an agent may be told its name.
    pub(super) note: String,
}

/// Notes that `file` is the ledger that would otherwise be at `default`.
pub(super) fn remember(state: &StateFolder, default: &Path, file: &Path) -> Result<()> {
    let note = state.path(&folder(default))?.join(state::id(file));
    if file == default || note.try_exists().map_err(state::unusable)? {
        return Ok(());
    }
    state::replace(&note, file.to_string_lossy().as_bytes())
}

/// The files that have stood in for `default`.
pub(super) fn recall(state: &StateFolder, default: &Path) -> Result<Vec<NamedFile>> {
    let folder = folder(default);
    let mut files = Vec::new();
    for entry in state::if_found(fs::read_dir(state.path(&folder)?))?.into_iter().flatten() {
        let entry = entry.map_err(state::unusable)?;
        // Another process may be writing one, under a name that it is about to lose.
        if let Some(path) = state::if_found(fs::read_to_string(entry.path()))? {
            let note = format!("state:{folder}/{}", entry.file_name().display());
            files.push(NamedFile { path: path.into(), note });
        }
    }
    Ok(files)
}

/// Drops the notes for `default`. The files themselves stay.
pub(super) fn forget(state: &StateFolder, default: &Path) -> Result<()> {
    state::if_found(fs::remove_dir_all(state.path(&folder(default))?)).map(drop)
}

fn folder(default: &Path) -> String {
    format!("named/{}", state::id(default))
}
