//! Runs calls that may never return, on a few threads of their own.

use std::sync::Arc;
use std::thread;

use tokio::sync::{Semaphore, oneshot};

use super::SignerFailure;

/// Such a call cannot be cancelled, so this is also the most that are ever left hanging.
pub(super) const AT_ONCE: usize = 4;

/// Not tokio's blocking pool: the ledger needs that, and a runtime waits for it as it ends.
pub(super) struct Threads(Arc<Semaphore>);

impl Threads {
    pub(super) fn new() -> Self {
        Self(Arc::new(Semaphore::new(AT_ONCE)))
    }

    /// Waits for its turn. If it is dropped before then, `work` never runs.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, SignerFailure> + Send + 'static,
    ) -> Result<T, SignerFailure> {
        let broke_off = || SignerFailure::passing("the call to its module broke off");
        let turn = Arc::clone(&self.0).acquire_owned().await.map_err(|_| broke_off())?;
        let (answer, answered) = oneshot::channel();
        let run = move || {
            // The caller may have given up.
            let _ = answer.send(work());
            drop(turn);
        };
        thread::Builder::new().name("pkcs11".to_owned()).spawn(run).map_err(|_| broke_off())?;
        answered.await.map_err(|_| broke_off())?
    }
}
