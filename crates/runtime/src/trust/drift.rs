//! Noticing that the project's files are no longer those that serve.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use errors_core::printable;

use super::files::digest;
use super::{Files, Record, TrustGuard, TrustState};
use crate::project::Project;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// A tool may name a large file, and hashing it must not keep a core busy.
const REST_PER_LOOK: u32 = 20;

/// The name of each file that was edited, added or removed, with a digest of what it now holds.
pub fn changes(project: &Project, trusted: &Record) -> BTreeMap<String, Option<String>> {
    let (files, _) = Files::read(project);
    let (was, is) = (trusted.files.by_name(), files.by_name());
    let changed = was.keys().chain(is.keys()).filter(|name| was.get(*name) != is.get(*name));
    let changed = changed.map(|name| ((*name).to_owned(), is.get(name).map(digest)));
    let referred = trusted.referred.values().flatten().filter(|file| file.has_changed());
    changed.chain(referred.map(|file| (file.name.clone(), None))).collect()
}

/// What the log was last told.
#[derive(Default, PartialEq)]
pub enum Notice {
    #[default]
    Nothing,
    Changed(BTreeMap<String, Option<String>>),
    Withheld(String),
}

impl TrustGuard {
    /// Warns if the project's files are not in force, unless `last` has said just that. It blocks.
    pub fn warn(&self, last: &Notice) -> Notice {
        let notice = match (self.allow_payments(), self.state()) {
            (Err(why), _) => Notice::Withheld(why.message.clone()),
            (Ok(_), TrustState::Trusted(record)) => {
                Notice::Changed(changes(&self.settings.project, &record))
            }
            _ => Notice::Nothing,
        };
        match &notice {
            _ if notice == *last => {}
            Notice::Changed(files) if !files.is_empty() => tracing::warn!(
                files = &*printable(&files.keys().cloned().collect::<Vec<_>>().join(", ")),
                "files have changed, and the trusted version keeps serving; `bursar trust` shows how",
            ),
            Notice::Withheld(why) => tracing::warn!("not paying: {why}; see `bursar doctor`"),
            _ => {}
        }
        notice
    }
}

/// Warns once of each change. It ends only if looking panics.
pub(crate) async fn watch(trust_guard: Arc<TrustGuard>) {
    let mut last = Notice::default();
    loop {
        let (trust_guard, started) = (Arc::clone(&trust_guard), Instant::now());
        let Ok(notice) = tokio::task::spawn_blocking(move || trust_guard.warn(&last)).await else {
            return;
        };
        last = notice;
        tokio::time::sleep(LOOK_INTERVAL.max(started.elapsed() * REST_PER_LOOK)).await;
    }
}
