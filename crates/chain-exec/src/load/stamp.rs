//! Telling whether any manifest has changed, without reading one.

use std::path::PathBuf;
use std::time::SystemTime;

use super::discover::{PROJECT_TOOLS, entries, is_manifest};
use super::{Pinned, Sources};

const FEW_FILES: usize = 32;

/// Changes when a manifest does.
#[derive(PartialEq, Eq)]
pub(crate) enum Stamp {
    /// The path, size and date of each.
    Folders(Vec<(PathBuf, Option<(u64, SystemTime)>)>),
    Pinned(Pinned),
}

/// One look at the manifests.
pub(crate) struct Look {
    pub(crate) stamp: Stamp,
    /// Whether another is likely to cost less than waking a thread for it.
    pub(crate) was_quick: bool,
}

impl Look {
    pub(crate) fn at(sources: &Sources) -> Self {
        if let Some(pinned) = sources.pinned() {
            return Self { stamp: Stamp::Pinned(pinned), was_quick: true };
        }
        let project = sources.project.as_ref().map(|project| project.join(PROJECT_TOOLS));
        let found = project.iter().chain(&sources.user_tools).flat_map(|root| entries(root));
        let mut walked = 0;
        let stamps = found.flatten().inspect(|_| walked += 1).filter(is_manifest).map(|entry| {
            let stamp = entry.metadata().ok().and_then(|it| Some((it.len(), it.modified().ok()?)));
            (entry.into_path(), stamp)
        });
        Self { stamp: Stamp::Folders(stamps.collect()), was_quick: walked <= FEW_FILES }
    }
}

#[cfg(test)]
mod tests;
