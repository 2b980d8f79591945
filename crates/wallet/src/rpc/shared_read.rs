//! One request for the accounts that concurrent callers want.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use solana_sdk::pubkey::Pubkey;
use tokio::sync::OnceCell;

/// As many as one request to a node may name.
const MOST_ADDRESSES: usize = 100;
/// A node that is slow must not make callers wait out each other's requests.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// Callers that come while a request is in flight share the next one. So one who is alone never
/// waits, and nobody gets an answer to a request that began before they asked.
pub(crate) struct SharedRead<T> {
    in_flight: tokio::sync::Mutex<()>,
    next: Mutex<Option<Arc<Request<T>>>>,
}

struct Request<T> {
    addresses: Mutex<BTreeSet<Pubkey>>,
    answer: OnceCell<T>,
}

impl<T> Default for SharedRead<T> {
    fn default() -> Self {
        Self { in_flight: tokio::sync::Mutex::default(), next: Mutex::default() }
    }
}

impl<T: Clone> SharedRead<T> {
    /// What `read` gives for a list that has all of `addresses`.
    pub(crate) async fn get<F: Future<Output = T>>(
        &self,
        addresses: &[Pubkey],
        read: impl FnOnce(Vec<Pubkey>) -> F,
    ) -> T {
        let request = self.join(addresses);
        let send = async {
            let _turn = tokio::time::timeout(LONGEST_WAIT, self.in_flight.lock()).await;
            lock(&self.next).take_if(|next| Arc::ptr_eq(next, &request));
            let addresses = Vec::from_iter(lock(&request.addresses).iter().copied());
            read(addresses).await
        };
        request.answer.get_or_init(|| send).await.clone()
    }

    fn join(&self, addresses: &[Pubkey]) -> Arc<Request<T>> {
        let mut next = lock(&self.next);
        next.take_if(|it| lock(&it.addresses).len() + addresses.len() > MOST_ADDRESSES);
        let request = next.get_or_insert_with(|| {
            Arc::new(Request { addresses: Mutex::default(), answer: OnceCell::new() })
        });
        lock(&request.addresses).extend(addresses);
        Arc::clone(request)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests;
