//! Warning that the project's files are no longer those that serve.

use super::{TrustGuard, TrustState};
use crate::trust::changes;
use errors_core::printable;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// A tool may name a large file, and hashing it must not keep a core busy.
const REST_PER_LOOK: u32 = 20;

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
    let (mut last, mut ticks) = (Notice::default(), resilience::ticks(LOOK_INTERVAL));
    loop {
        // Without trust there are no files to compare, and no thread need be woken.
        while last == Notice::Nothing && matches!(trust_guard.state(), TrustState::Free) {
            ticks.tick().await;
        }
        let (trust_guard, started) = (Arc::clone(&trust_guard), Instant::now());
        let Ok(notice) = tokio::task::spawn_blocking(move || trust_guard.warn(&last)).await else {
            return;
        };
        last = notice;
        let rested = Instant::now() + started.elapsed() * REST_PER_LOOK;
        while ticks.tick().await.into_std() < rested {}
    }
}
