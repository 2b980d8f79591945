//! The threads that answer a cluster's requests.
//!
//! Solana's program runtime keeps about 5 MiB in each thread that has run a program. So requests do
//! not go to the caller's blocking pool, where they would wander over all of its threads.

use std::io;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

/// One for the request that has the connection, and one for the next.
const THREADS: usize = 2;

pub(crate) struct Threads {
    /// Only its blocking pool is used. It is `None` once this is dropped.
    runtime: Option<Runtime>,
    /// A request that is dropped while it waits here is never made.
    turns: Semaphore,
}

impl Threads {
    pub(crate) fn new() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().max_blocking_threads(THREADS).build()?;
        Ok(Self { runtime: Some(runtime), turns: Semaphore::new(THREADS) })
    }

    /// `None` if `work` panicked.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let _turn = self.turns.acquire().await;
        self.runtime.as_ref()?.spawn_blocking(work).await.ok()
    }
}

/// A runtime that is simply dropped waits for its threads, which async code must not do.
impl Drop for Threads {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
