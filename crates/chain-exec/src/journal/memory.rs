//! A journal that ends with the process.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use errors_core::Result;

use super::{Journal, Run, now};

type Runs = HashMap<(String, String), (Run, Vec<String>)>;

/// A [`Journal`] that forgets nothing while the process lives, and everything when it ends.
#[derive(Debug, Default)]
pub struct MemoryJournal(Mutex<Runs>);

impl MemoryJournal {
    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Journal for MemoryJournal {
    async fn load(&self, agent: &str, key: &str) -> Result<Option<(Run, Vec<String>)>> {
        Ok(self.runs().get(&(agent.to_owned(), key.to_owned())).cloned())
    }

    async fn save(&self, run: &Run, kept: usize, entries: Vec<String>) -> Result<bool> {
        let (mut runs, name) = (self.runs(), (run.agent.clone(), run.key.clone()));
        if runs.get(&name).map_or(0, |(stored, _)| stored.version) + 1 != run.version {
            return Ok(false);
        }
        let mut all = runs.remove(&name).map(|(_, all)| all).unwrap_or_default();
        all.truncate(kept);
        all.extend(entries);
        runs.insert(name, (run.clone(), all));
        Ok(true)
    }

    async fn due(&self) -> Result<Vec<Run>> {
        let is_due = |run: &&Run| run.wake_at.is_some_and(|at| at <= now());
        Ok(self.runs().values().map(|(run, _)| run).filter(is_due).cloned().collect())
    }
}
