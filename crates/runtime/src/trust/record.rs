//! What the operator trusted, and where the state folder keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use errors_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wallet::Pubkey;

use super::files::digest;
use super::{Files, Referred};
use crate::project::Project;
use crate::state::{self, StateFolder};

/// Of a record's file. It goes up with any change to what is stored.
pub(crate) const FORMAT: u64 = 1;

/// One project, as the operator last trusted it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The addresses that may sign under these files. Empty once trust is withdrawn.
    pub wallets: BTreeSet<String>,
    pub files: Files,
    /// The subprocess tools that may run, each with a digest of what decides its behaviour.
    pub programs: BTreeMap<String, String>,
    /// By tool id, the other files that the tool names.
    pub referred: BTreeMap<String, Vec<Referred>>,
}

impl Record {
    /// Each file's text by its name, with those that tools refer to.
    pub fn by_name(&self) -> BTreeMap<&str, &str> {
        let referred = self.referred.values().flatten().map(|it| (&*it.name, &*it.content));
        referred.chain(self.files.by_name()).collect()
    }

    /// For the audit log. Digests stand for the files, which may hold secrets.
    pub fn facts(&self) -> Value {
        let files: BTreeMap<_, _> =
            self.by_name().into_iter().map(|(name, text)| (name, digest(text))).collect();
        json!({"sha256": files, "subprocess_tools": self.programs.keys().collect::<Vec<_>>()})
    }
}

/// The `trust` part of the state folder. Methods block.
pub struct Store<'a>(pub &'a StateFolder);

impl Store<'_> {
    /// The project whose files are in force, when the search for `.ai` ended at `found`.
    ///
    /// An agent can move where that search ends, by making or deleting a `.ai` or by putting a link
    /// in a folder's place. So a project that has a record wins over one that has none.
    pub(crate) fn governing(&self, found: Project, given: Option<&Path>) -> Project {
        let has_record = |folder: &&Path| !matches!(self.stamp(folder), Ok(None));
        let start: PathBuf = match given {
            Some(given) => given.components().collect(),
            None => env::current_dir().unwrap_or_default(),
        };
        let reach = if given.is_some() { 1 } else { usize::MAX };
        match start.ancestors().take(reach).find(has_record) {
            Some(root) if self.stamp(root).is_ok() => Project::trusted_at(root),
            _ => found,
        }
    }

    fn stamp(&self, project: &Path) -> Result<Option<(u64, SystemTime)>> {
        self.record_path(project).map_or(Ok(None), |path| stamp(&path))
    }

    pub fn record(&self, project: &Project) -> Result<Option<Record>> {
        self.record_path(project.root()).map_or(Ok(None), |path| read(&path))
    }

    /// Fails if a later release wrote the project's record, which must then be neither replaced nor
    /// removed. One that is only damaged may be.
    pub fn check_format(&self, project: &Project) -> Result<()> {
        self.record_path(project.root()).map_or(Ok(()), |path| read_unless_newer(&path).map(drop))
    }

    /// Puts the record's wallets under trust, and then the record in force.
    pub fn save(&self, project: &Project, record: &Record) -> Result<()> {
        for wallet in &record.wallets {
            state::replace(&self.0.path(WALLETS)?.join(wallet), b"")?;
        }
        write(&self.0.path(PROJECTS)?.join(state::id(project.root())), record)
    }

    /// Puts `new` under trust if `old` is, and says whether it is. No project may sign with it yet.
    pub(crate) fn extend_to(&self, old: Pubkey, new: Pubkey) -> Result<bool> {
        if !self.is_under_trust(old)? {
            return Ok(false);
        }
        state::replace(&self.0.path(WALLETS)?.join(new.to_string()), b"").map(|()| true)
    }

    /// Gives `new` the place of `old` in every project's record. `old` stays under trust, with none.
    pub(crate) fn replace_wallet(&self, old: Pubkey, new: Pubkey) -> Result<()> {
        if !self.extend_to(old, new)? {
            return Ok(());
        }
        for entry in if_present(fs::read_dir(self.0.path(PROJECTS)?))?.into_iter().flatten() {
            let path = entry.map_err(state::unusable)?.path();
            // One that cannot be read lets nothing be signed either.
            if let Ok(Some(mut record)) = read(&path)
                && record.wallets.remove(&old.to_string())
            {
                record.wallets.insert(new.to_string());
                write(&path, &record)?;
            }
        }
        Ok(())
    }

    /// Forgets the project. Frees `wallet` too, and says so, unless another project has its trust.
    pub fn release(&self, project: &Project, wallet: Pubkey) -> Result<bool> {
        let (projects, wallet) = (self.0.path(PROJECTS)?, wallet.to_string());
        if_present(fs::remove_file(projects.join(state::id(project.root()))))?;
        for entry in if_present(fs::read_dir(projects))?.into_iter().flatten() {
            let path = entry.map_err(state::unusable)?.path();
            if read(&path)?.is_some_and(|other| other.wallets.contains(&wallet)) {
                return Ok(false);
            }
        }
        if_present(fs::remove_file(self.0.path(WALLETS)?.join(wallet)))?;
        Ok(true)
    }

    /// False if no project and no wallet was ever trusted.
    pub(crate) fn exists(&self) -> Result<bool> {
        self.has(Path::new(FOLDER))
    }

    /// False if no wallet was ever put under trust, so that no key need be read to ask.
    pub(crate) fn is_in_use(&self) -> Result<bool> {
        self.has(Path::new(WALLETS))
    }

    pub(crate) fn is_under_trust(&self, wallet: Pubkey) -> Result<bool> {
        self.has(&Path::new(WALLETS).join(wallet.to_string()))
    }

    fn has(&self, path: &Path) -> Result<bool> {
        let Some(root) = self.0.root() else { return Ok(false) };
        Ok(if_present(root.join(path).metadata())?.is_some())
    }

    pub(crate) fn record_path(&self, project: &Path) -> Option<PathBuf> {
        Some(self.0.root()?.join(PROJECTS).join(state::id(project)))
    }
}

const FOLDER: &str = "trust";
const PROJECTS: &str = "trust/projects";
const WALLETS: &str = "trust/wallets";

/// Changes when the record at `path` does. `None` if there is none.
pub(crate) fn stamp(path: &Path) -> Result<Option<(u64, SystemTime)>> {
    if_present(path.metadata().and_then(|file| Ok((file.len(), file.modified()?))))
}

fn write(path: &Path, record: &Record) -> Result<()> {
    let mut stored = json!(record);
    stored["format"] = FORMAT.into();
    state::replace(path, stored.to_string().as_bytes())
}

fn read(path: &Path) -> Result<Option<Record>> {
    let Some(bytes) = read_unless_newer(path)? else { return Ok(None) };
    serde_json::from_slice(&bytes).map(Some).map_err(super::refusal::damaged)
}

fn read_unless_newer(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(bytes) = if_present(fs::read(path))? else { return Ok(None) };
    match serde_json::from_slice::<Value>(&bytes).unwrap_or_default()["format"].as_u64() {
        Some(found) if found > FORMAT => Err(super::refusal::too_new(found)),
        _ => Ok(Some(bytes)),
    }
}

/// A state folder that is no folder holds no trust, and tools that need no state still work.
fn if_present<T>(outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(None),
        outcome => state::if_found(outcome),
    }
}

#[cfg(test)]
mod tests;
