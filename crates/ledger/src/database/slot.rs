//! A lock whose guard is owned and may move between threads, as a transaction must.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::transaction::Access;
use crate::error::{DatabaseErrorKind, Result, StoreError};

/// Behind a database that hangs, each thread in the queue would else wait all over again.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Holds a value that one thread at a time takes out.
pub(super) struct Slot<T> {
    value: Mutex<Option<T>>,
    returned: Condvar,
    /// To notify costs a system call, even if nobody waits.
    waiting: AtomicUsize,
}

/// Puts the value back when it is dropped.
pub(super) struct Taken<T> {
    value: Option<T>,
    slot: Arc<Slot<T>>,
}

impl<T> Slot<T> {
    pub(super) fn new(value: T) -> Arc<Self> {
        Arc::new(Self {
            value: Mutex::new(Some(value)),
            returned: Condvar::new(),
            waiting: 0.into(),
        })
    }

    pub(super) fn take_if_free(self: &Arc<Self>) -> Option<Taken<T>> {
        let value = self.value.lock().unwrap_or_else(PoisonError::into_inner).take()?;
        Some(Taken { value: Some(value), slot: Arc::clone(self) })
    }

    pub(super) fn take(self: &Arc<Self>, access: Access) -> Result<Taken<T>> {
        let wait = match access {
            Access::WriteIfFree => Duration::ZERO,
            Access::Write => LONGEST_WAIT,
            // An audit takes as long as the ledger is large.
            Access::Read | Access::Browse => Duration::MAX,
        };
        let value = self.value.lock().unwrap_or_else(PoisonError::into_inner);
        self.waiting.fetch_add(1, SeqCst);
        let waited = self.returned.wait_timeout_while(value, wait, |value| value.is_none());
        self.waiting.fetch_sub(1, SeqCst);
        let value = waited.unwrap_or_else(PoisonError::into_inner).0.take();
        Ok(Taken { value: Some(value.ok_or_else(no_turn)?), slot: Arc::clone(self) })
    }
}

impl<T> Taken<T> {
    pub(super) fn get(&self) -> Result<&T> {
        self.value.as_ref().ok_or_else(no_turn)
    }

    pub(super) fn get_mut(&mut self) -> Result<&mut T> {
        self.value.as_mut().ok_or_else(no_turn)
    }
}

impl<T> Drop for Taken<T> {
    fn drop(&mut self) {
        *self.slot.value.lock().unwrap_or_else(PoisonError::into_inner) = self.value.take();
        if self.slot.waiting.load(SeqCst) > 0 {
            self.slot.returned.notify_one();
        }
    }
}

fn no_turn() -> StoreError {
    StoreError::Database(DatabaseErrorKind::Locked, "no turn came".into())
}
