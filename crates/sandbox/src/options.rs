//! How a sandbox is created.

use std::{
    fmt,
    path::Path,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use solana_sdk::hash::hash;

use crate::handle::Clock;
use crate::{
    Executor, Sandbox, SandboxError,
    blocks::{Height, Tip},
    database,
    genesis::Genesis,
    lock::SharedLock,
};

/// Settings for a sandbox. The seed and the block time are fixed when a cluster is created, and
/// have no effect on one that is opened again.
///
/// ```
/// use sandbox::{Executor, Sandbox};
///
/// let options = Sandbox::options().seed(7).clock(|| 0).executor(Executor::new());
/// assert_eq!(options.in_memory()?.keypair(), options.in_memory()?.keypair());
/// # Ok::<(), sandbox::SandboxError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Options {
    seed: Option<u64>,
    block_time: Duration,
    clock: Clock,
    executor: Executor,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: None,
            block_time: Duration::from_millis(200),
            clock: Arc::new(|| millis(UNIX_EPOCH.elapsed().unwrap_or_default())),
            executor: Executor::new(),
        }
    }
}

impl Options {
    /// Derives the wallet and every hash from `seed`, in place of the system's randomness.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// How long a block lasts, in whole milliseconds and at least one; 200 ms by default.
    /// A blockhash lives 150 blocks, and a block is finalized once 8 have followed it.
    pub fn block_time(self, block_time: Duration) -> Self {
        Self { block_time, ..self }
    }

    /// Where the time comes from, in Unix milliseconds; the system's clock by default.
    pub fn clock(self, now: impl Fn() -> u64 + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(now), ..self }
    }

    /// Runs transactions on an executor that other sandboxes may share.
    pub fn executor(self, executor: Executor) -> Self {
        Self { executor, ..self }
    }

    /// Opens the cluster in `dir`, creating both if need be. This blocks; the requests that follow
    /// run on tokio's blocking pool.
    pub fn open(&self, dir: impl AsRef<Path>) -> Result<Sandbox, SandboxError> {
        let lock = SharedLock::begin(dir.as_ref())?;
        let connection = database::open(dir.as_ref(), self.genesis()?, self.first_tip())?;
        Sandbox::new(connection, self.clock.clone(), self.executor.clone(), Some(lock))
    }

    /// Creates a cluster that lasts as long as its handles, and answers on the caller's thread.
    pub fn in_memory(&self) -> Result<Sandbox, SandboxError> {
        let connection = database::in_memory(self.genesis()?, self.first_tip())?;
        Sandbox::new(connection, self.clock.clone(), self.executor.clone(), None)
    }

    fn genesis(&self) -> Result<Genesis, SandboxError> {
        let mut seed = [0; 32];
        match self.seed {
            Some(given) => seed = hash(&given.to_le_bytes()).to_bytes(),
            None => getrandom::fill(&mut seed).map_err(|_| SandboxError::NoRandomness)?,
        }
        Ok(Genesis { seed, block_ms: millis(self.block_time).max(1) })
    }

    fn first_tip(&self) -> Tip {
        Tip { height: Height::START, began_at: (self.clock)() }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("block_time", &self.block_time).finish_non_exhaustive()
    }
}

fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

impl Sandbox {
    /// Opens the cluster in `dir` with the default options; see [`Options::open`].
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, SandboxError> {
        Self::options().open(dir)
    }

    /// Creates a throwaway cluster with the default options; see [`Options::in_memory`].
    pub fn in_memory() -> Result<Self, SandboxError> {
        Self::options().in_memory()
    }

    /// The default options, to change before opening.
    pub fn options() -> Options {
        Options::default()
    }
}
