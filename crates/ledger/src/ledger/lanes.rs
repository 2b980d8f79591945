//! The ledger for async code. Work waits in a lane, where it holds no thread.

use std::sync::Arc;

use errors_core::{Effect, ErrorCode, ToolChainError};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::writer::{SharedBatch, Writer};
use crate::error::StoreError;
use crate::{Ledger, LedgerError};

/// How many questions of each kind are asked at once.
const READERS: usize = 8;

/// The queue in which work waits. No question waits for a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lane {
    /// A quick question. If it turns out to need a write, it is asked again in the writer's queue.
    Read,
    /// The same for a question that may be slow, such as a list or an audit.
    Browse,
    /// A write. Once it is queued it is made, even if its caller is dropped.
    Write,
    /// A write that stops spending or undoes such a stop. These go ahead of the writes that are
    /// queued, in their own order, so that an earlier one cannot undo a later.
    Urgent,
}

pub(crate) struct Lanes {
    read: Arc<Semaphore>,
    browse: Arc<Semaphore>,
    writer: Arc<Writer>,
}

impl Default for Lanes {
    fn default() -> Self {
        let [read, browse] = [READERS; 2].map(|threads| Arc::new(Semaphore::new(threads)));
        Self { read, browse, writer: Arc::default() }
    }
}

impl Ledger {
    /// Runs `work` when its turn in `lane` comes, on a thread that may block if it has to wait.
    ///
    /// Writes are made by one thread, which commits those that are waiting together. It may undo
    /// `work` and run it again, so `work` must do nothing but call the ledger that it is given. What
    /// it holds is dropped once the write has ended.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl Fn(&Self) -> Result<T, LedgerError> + Send + 'static,
    ) -> Result<T, ToolChainError> {
        let threads = match lane {
            _ if self.database.is_in_memory() => return Ok(work(self)?),
            Lane::Read => match self.ask_at_once(&work) {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(LedgerError(StoreError::NeedsWriter))) => {
                    return self.queue_write(lane, work).await;
                }
                // It may have failed only because it did not wait.
                Some(Err(_)) | None => &self.lanes.read,
            },
            Lane::Browse => &self.lanes.browse,
            Lane::Write | Lane::Urgent => return self.queue_write(lane, work).await,
        };
        let turn = Arc::clone(threads).acquire_owned().await.ok();
        let reader = Self { only_reads: true, ..self.clone() };
        let asked = spawn_blocking(move || {
            let _turn = turn;
            (work(&reader), work)
        });
        match asked.await.map_err(|error| broke_off().with_source(error))? {
            (Err(LedgerError(StoreError::NeedsWriter)), work) => self.queue_write(lane, work).await,
            (answer, _) => Ok(answer?),
        }
    }

    /// Waking a thread costs more than a quick question to a file does.
    fn ask_at_once<T>(
        &self,
        work: impl Fn(&Self) -> Result<T, LedgerError>,
    ) -> Option<Result<T, LedgerError>> {
        let view = SharedBatch::new(self.batch_in(self.database.read_at_once()?).ok()?);
        let answer = work(&Self { batch: Some(view.clone()), only_reads: true, ..self.clone() });
        drop(view.take());
        Some(answer)
    }

    async fn queue_write<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl Fn(&Self) -> Result<T, LedgerError> + Send + 'static,
    ) -> Result<T, ToolChainError> {
        let written = self.lanes.writer.submit(self, lane == Lane::Urgent, work).await;
        written.unwrap_or_else(|| Err(broke_off()))
    }
}

fn broke_off() -> ToolChainError {
    ToolChainError::new(ErrorCode::InternalError, "A step in the ledger broke off")
        .with_effect(Effect::Unknown)
}
