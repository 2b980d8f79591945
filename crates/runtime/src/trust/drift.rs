//! Noticing that the project's files are no longer those that serve.

use std::collections::BTreeMap;

use super::files::digest;
use super::{Files, Record};
use crate::project::Project;

/// The name of each file that was edited, added or removed, with a digest of what it now holds.
pub fn changes(project: &Project, trusted: &Record) -> BTreeMap<String, Option<String>> {
    let (files, _) = Files::read(project);
    let (was, is) = (trusted.files.by_name(), files.by_name());
    let changed = was.keys().chain(is.keys()).filter(|name| was.get(*name) != is.get(*name));
    let changed = changed.map(|name| ((*name).to_owned(), is.get(name).map(digest)));
    let referred =
        trusted.referred.values().flatten().filter(|file| file.has_changed().unwrap_or(false));
    changed.chain(referred.map(|file| (file.name.clone(), None))).collect()
}
