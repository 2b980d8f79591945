//! The ledger for async code. Work waits in a lane, where it holds no thread.

use std::sync::Arc;

use errors_core::{Effect, ErrorCode, ToolChainError};
use tokio::sync::Semaphore;
use tokio::task::{JoinError, spawn_blocking};

use crate::{Ledger, LedgerError};

/// The queue in which work waits for a thread. No lane waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lane {
    /// A quick question.
    Read,
    /// A question that may be slow, such as a list or an audit.
    Browse,
    /// A write. Once it is queued it is made, even if its caller is dropped.
    Write,
    /// A write that stops spending or undoes such a stop. These go ahead of the writes that are
    /// queued, one at a time, so that an earlier one cannot undo a later.
    Urgent,
}

pub(crate) struct Lanes {
    read: Arc<Semaphore>,
    browse: Arc<Semaphore>,
    write: Arc<Semaphore>,
    urgent: Arc<Semaphore>,
}

impl Default for Lanes {
    fn default() -> Self {
        // As many writers as can share one commit.
        let [read, browse, write, urgent] = [8, 8, 32, 1].map(|it| Arc::new(Semaphore::new(it)));
        Self { read, browse, write, urgent }
    }
}

impl Lanes {
    pub(crate) fn has_queued_writes(&self) -> bool {
        self.write.available_permits() == 0
    }
}

impl Ledger {
    /// Runs `work` on a thread that may block, when its turn in `lane` comes.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce(&Self) -> Result<T, LedgerError> + Send + 'static,
    ) -> Result<T, ToolChainError> {
        if self.database.is_in_memory() {
            return Ok(work(self)?);
        }
        let threads = Arc::clone(match lane {
            Lane::Read => &self.lanes.read,
            Lane::Browse => &self.lanes.browse,
            Lane::Write => &self.lanes.write,
            Lane::Urgent => &self.lanes.urgent,
        });
        let (ledger, free) = (self.clone(), Arc::clone(&threads).try_acquire_owned().ok());
        let must_wait = free.is_none();
        let running = async move {
            let turn = match free {
                Some(turn) => Some(turn),
                None => threads.acquire_owned().await.ok(),
            };
            let done = spawn_blocking(move || {
                let _turn = turn;
                work(&ledger)
            });
            Ok(done.await.map_err(broke_off)??)
        };
        match lane {
            Lane::Write | Lane::Urgent if must_wait => {
                tokio::spawn(running).await.map_err(broke_off)?
            }
            _ => running.await,
        }
    }
}

fn broke_off(error: JoinError) -> ToolChainError {
    ToolChainError::new(ErrorCode::InternalError, "A step in the ledger broke off")
        .with_effect(Effect::Unknown)
        .with_source(error)
}

#[cfg(test)]
mod tests;
