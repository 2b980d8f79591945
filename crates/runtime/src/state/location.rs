//! Where the state folder is when no flag says. Everything here blocks.
//!
//! A terminal often has `XDG_DATA_HOME` set while an MCP host has not, and both must find one
//! ledger. So every process goes by the usual place in the home folder, which may be a link.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{MERGED, create_private, id};

/// The folders of a state folder whose entries each stand alone.
const SECTIONS: [&str; 6] =
    ["ledgers", "sandboxes", "started", "trust/projects", "trust/wallets", "wallets"];

/// The one folder of a user whose home has the `usual` place, and whose environment names `asked`.
pub(super) fn find(usual: &Path, asked: &Path) -> PathBuf {
    // If the usual place cannot be written, no process can keep a second ledger there.
    if asked != usual && unite(usual, asked).is_err() && !usual.is_dir() {
        return asked.to_owned();
    }
    fs::read_link(usual).ok().filter(|it| it.is_absolute()).unwrap_or_else(|| usual.to_owned())
}

fn unite(usual: &Path, asked: &Path) -> io::Result<()> {
    if usual.symlink_metadata().is_err() {
        create_private(asked)?;
        link(asked, usual)?;
    }
    match asked.canonicalize() {
        Ok(real) if real != usual.canonicalize()? => merge(&real, usual),
        _ => Ok(()),
    }
}

/// Links what only `other` has into `usual`, once. Of two records of trust the newer counts, and
/// two ledgers of one wallet are found through the link to `other` itself.
fn merge(other: &Path, usual: &Path) -> io::Result<()> {
    let done = usual.join(MERGED).join(id(other));
    if done.symlink_metadata().is_ok() {
        return Ok(());
    }
    for section in SECTIONS {
        for entry in fs::read_dir(other.join(section)).into_iter().flatten() {
            let entry = entry?;
            let (name, theirs) = (entry.file_name(), entry.path());
            let ours = usual.join(section).join(&name);
            // SQLite looks for its log beside the real file.
            if [b"-wal", b"-shm"].iter().any(|end| name.as_encoded_bytes().ends_with(*end)) {
                continue;
            }
            let changed = |file: &Path| file.metadata().and_then(|it| it.modified()).ok();
            if section == "trust/projects" && ours.exists() && changed(&ours) < changed(&theirs) {
                fs::copy(&theirs, &ours)?;
            }
            link(&theirs, &ours)?;
        }
    }
    link(other, &done)
}

/// Leaves whatever is at `place` already.
fn link(target: &Path, place: &Path) -> io::Result<()> {
    place.parent().map(create_private).transpose()?;
    match symlink(target, place) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        linked => linked,
    }
}
