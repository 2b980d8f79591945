//! Bounding the bytes of the large replies that calls hold at once.

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::limits::{LARGE_REPLIES_BYTES, RESPONSE_BYTES, SPOOLED_REPLIES_BYTES};

/// What the large replies of one client share.
#[derive(Debug)]
pub(crate) struct ReplyMemory {
    streamed: Arc<Semaphore>,
    /// Apart from the others, so that what was paid for never waits for a slow server.
    pub(crate) spooled: Arc<Semaphore>,
}

/// One call's share. It lasts until the call ends, since the result is as large as the reply.
#[derive(Clone, Debug, Default)]
pub struct Reservation(Arc<Mutex<Option<OwnedSemaphorePermit>>>);

impl Reservation {
    /// Whether the call has read a large reply.
    pub fn is_held(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }
}

impl Default for ReplyMemory {
    fn default() -> Self {
        let [streamed, spooled] = [LARGE_REPLIES_BYTES, SPOOLED_REPLIES_BYTES as usize]
            .map(|bytes| Arc::new(Semaphore::new(bytes)));
        Self { streamed, spooled }
    }
}

impl ReplyMemory {
    /// Waits until there is room for a body of `length`, or for the largest if that is not known.
    pub(crate) async fn reserve(&self, length: Option<u64>, into: &Reservation) {
        let set = |share| *into.0.lock().unwrap_or_else(PoisonError::into_inner) = share;
        // No call waits while it holds an earlier attempt's share, so none waits for itself.
        set(None);
        let bytes = length.unwrap_or(u64::MAX).min(RESPONSE_BYTES as u64);
        set(self.streamed.clone().acquire_many_owned(u32::try_from(bytes).unwrap_or(0)).await.ok());
    }
}
