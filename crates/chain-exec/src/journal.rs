//! Where runs of tools with steps are kept, so that a repeat can go on with one.

mod memory;
mod run;

use async_trait::async_trait;
use errors_core::Result;

pub use self::memory::MemoryJournal;
pub(crate) use self::run::{Entry, now};
pub use self::run::{Run, RunStatus, UnfinishedStep};

/// Keeps each [`Run`] under its agent and key, with a list of entries that are opaque to it.
///
/// Any number of processes may share one. A run's `version` decides between them.
#[async_trait]
pub trait Journal: Send + Sync + 'static {
    /// The run with its entries. Those of one that has completed may be forgotten after a time.
    async fn load(&self, agent: &str, key: &str) -> Result<Option<(Run, Vec<String>)>>;

    /// Stores `run`, and puts `entries` in place of all but the first `kept`. It does so only if the
    /// stored version is the one before, or there is none and this is version 1, and says whether it
    /// did. It is all or nothing, and durable when it returns.
    async fn save(&self, run: &Run, kept: usize, entries: Vec<String>) -> Result<bool>;

    /// Some of the runs whose `wake_at` has come. It may leave out one whose `waits_for` it knows to
    /// be still waiting.
    async fn due(&self) -> Result<Vec<Run>>;
}
