//! The payments that calls in this process are carrying.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ledger::SessionId;

/// It only spares the reconciler work that is being done. Safety never rests on it.
#[derive(Clone, Default)]
pub(crate) struct Carried(Arc<Mutex<HashMap<SessionId, usize>>>);

/// Counts for one call, until it is dropped.
pub(crate) struct Carrying(Carried, SessionId);

impl Carried {
    pub(crate) fn begin(&self, id: &SessionId) -> Carrying {
        *self.calls().entry(id.clone()).or_default() += 1;
        Carrying(self.clone(), id.clone())
    }

    pub(crate) fn has(&self, id: &SessionId) -> bool {
        self.calls().contains_key(id)
    }

    fn calls(&self) -> MutexGuard<'_, HashMap<SessionId, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Carrying {
    fn drop(&mut self) {
        let mut calls = self.0.calls();
        if let Some(others @ 1..) = calls.remove(&self.1).map(|count| count - 1) {
            calls.insert(self.1.clone(), others);
        }
    }
}
