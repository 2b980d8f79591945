//! Failed calls, counted in memory until they are added to the ledger.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use chain_exec::{EndedCall, Observer};
use errors_core::{ErrorCode, Result};
use ledger::Lane;

use crate::Resources;
use crate::async_ledger::AsyncLedger;

type Counts = BTreeMap<ErrorCode, u32>;

#[derive(Default)]
pub(crate) struct ErrorTally {
    unsaved: Mutex<Counts>,
    /// Held during a save, so that two never add the same counts.
    saving: tokio::sync::Mutex<()>,
}

impl ErrorTally {
    fn unsaved(&self) -> MutexGuard<'_, Counts> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, code: ErrorCode, more: u32) {
        let mut unsaved = self.unsaved();
        let count = unsaved.entry(code).or_default();
        *count = count.saturating_add(more);
    }
}

impl Observer for ErrorTally {
    fn call_ended(&self, call: EndedCall<'_>) {
        if let Some(error) = call.error {
            self.add(error.code, 1);
        }
    }
}

impl ErrorTally {
    pub(crate) async fn save(&self, resources: &dyn Resources) -> Result<()> {
        let _saving = self.saving.lock().await;
        if self.unsaved().is_empty() {
            return Ok(());
        }
        let Some(ledger) = AsyncLedger::existing(resources).await? else { return Ok(()) };
        let taken = std::mem::take(&mut *self.unsaved());
        let counts = Vec::from_iter(taken.iter().map(|(code, count)| (code.as_str(), *count)));
        let saved = ledger.run(Lane::Write, move |ledger| ledger.count_errors(&counts)).await;
        saved.inspect_err(|_| taken.into_iter().for_each(|(code, count)| self.add(code, count)))
    }
}
