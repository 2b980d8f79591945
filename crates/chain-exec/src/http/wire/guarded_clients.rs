//! The connections that guards have admitted, kept for the requests that follow at once.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use http_wire::{AddressFilter, Client};
use tokio::time::Instant;
use url::{Origin, Url};

use super::guard::{self, Guard};
use super::{ConnectOptions, host_name};

const MOST_KEPT: usize = 16;
/// Each is put to the guard before every request, and a name may keep giving new ones.
const MOST_ADDRESSES: usize = 32;
/// From its last request on, at least. Then it is dropped with its connections.
const KEPT_FOR: Duration = Duration::from_secs(5);

/// The one that was used last comes last.
#[derive(Default)]
pub(super) struct GuardedClients(Mutex<Vec<Kept>>);

/// A client of one origin, whose connections one guard has admitted.
#[derive(Clone)]
struct Kept {
    guard: Arc<dyn Guard>,
    dial: ConnectOptions,
    origin: Origin,
    pins_addresses: bool,
    /// Every address that a connection of it may have gone to.
    admitted: Arc<Mutex<BTreeSet<IpAddr>>>,
    client: Client,
    used_at: Instant,
}

impl GuardedClients {
    /// A client like `base`, none of whose connections goes where `guard` would now refuse.
    pub(super) fn get(
        self: &Arc<Self>,
        base: &Client,
        guard: &Arc<dyn Guard>,
        url: &Url,
        dial: &ConnectOptions,
    ) -> Client {
        let (host, origin, used_at) = (host_name(url), url.origin(), Instant::now());
        let pins_addresses = !guard.admits_any_address(host);
        let is_same = |it: &Kept| {
            Arc::ptr_eq(&it.guard, guard)
                && (&it.dial, &it.origin, it.pins_addresses) == (dial, &origin, pins_addresses)
        };
        let earlier = lock(&self.0).iter().find(|it| is_same(it)).cloned();
        let kept = earlier.filter(|it| it.is_still_admitted(host)).unwrap_or_else(|| {
            let admitted = Arc::default();
            let filter = guard::filter(Some(Arc::clone(guard)), dial.least_reach);
            let client = base.briefly_pooled(noting(filter, Arc::clone(&admitted)), pins_addresses);
            let (guard, dial, origin) = (Arc::clone(guard), dial.clone(), origin.clone());
            Kept { guard, dial, origin, pins_addresses, admitted, client, used_at }
        });
        let (client, mut all) = (kept.client.clone(), lock(&self.0));
        if all.is_empty() {
            tokio::spawn(drop_unused(Arc::downgrade(self)));
        }
        all.retain(|it| !is_same(it));
        if all.len() == MOST_KEPT {
            all.remove(0);
        }
        all.push(Kept { used_at, ..kept });
        client
    }
}

impl Kept {
    fn is_still_admitted(&self, host: &str) -> bool {
        let admitted = lock(&self.admitted).clone();
        admitted.len() <= MOST_ADDRESSES
            && admitted.into_iter().all(|address| self.guard.admit(host, Some(address)).is_ok())
    }
}

/// Ends once there are none. hyper's own timer would wake the process for as long as a client lives.
async fn drop_unused(clients: Weak<GuardedClients>) {
    loop {
        tokio::time::sleep(KEPT_FOR).await;
        let Some(clients) = clients.upgrade() else { return };
        let mut all = lock(&clients.0);
        all.retain(|it| it.used_at.elapsed() < KEPT_FOR);
        if all.is_empty() {
            return;
        }
    }
}

/// `filter`, which also adds what it lets through to `admitted`.
fn noting(filter: AddressFilter, admitted: Arc<Mutex<BTreeSet<IpAddr>>>) -> AddressFilter {
    Arc::new(move |host, found: Vec<SocketAddr>| {
        let found = filter(host, found)?;
        lock(&admitted).extend(found.iter().map(|it| it.ip().to_canonical()));
        Ok(found)
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
