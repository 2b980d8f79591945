//! What the calls in this process are busy with.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ledger::{Agent, IdempotencyKey, Session, SessionId};

/// What a call can name a payment by.
#[derive(Clone, Hash, PartialEq, Eq)]
pub(crate) enum Name {
    Key(Agent, IdempotencyKey),
    Session(SessionId),
}

impl Name {
    pub(crate) fn all_of(session: &Session) -> impl Iterator<Item = Self> {
        let key = session.key.clone().map(|key| Self::Key(session.agent.clone(), key));
        key.into_iter().chain([Self::Session(session.id.clone())])
    }
}

/// Counts the calls that are busy with each `K`. Whether money moves never rests on it.
pub(crate) struct InFlight<K>(Arc<Mutex<HashMap<K, usize>>>);

/// Counts for one call, until it is dropped.
pub(crate) struct InFlightGuard<K: Hash + Eq + Clone>(InFlight<K>, K);

impl<K: Hash + Eq + Clone> InFlight<K> {
    pub(crate) fn begin(&self, key: &K) -> InFlightGuard<K> {
        *self.calls().entry(key.clone()).or_default() += 1;
        InFlightGuard(self.clone(), key.clone())
    }

    /// As [`Self::begin`], unless another call is busy with `key`.
    pub(crate) fn begin_alone(&self, key: &K) -> Option<InFlightGuard<K>> {
        match self.calls().entry(key.clone()) {
            Entry::Occupied(_) => return None,
            Entry::Vacant(free) => free.insert(1),
        };
        Some(InFlightGuard(self.clone(), key.clone()))
    }

    pub(crate) fn has(&self, key: &K) -> bool {
        self.calls().contains_key(key)
    }

    fn calls(&self) -> MutexGuard<'_, HashMap<K, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K> Default for InFlight<K> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K> Clone for InFlight<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Hash + Eq + Clone> Drop for InFlightGuard<K> {
    fn drop(&mut self) {
        let mut calls = self.0.calls();
        if let Some(others @ 1..) = calls.remove(&self.1).map(|count| count - 1) {
            calls.insert(self.1.clone(), others);
        }
    }
}
