//! The connections that guards have admitted, kept for the requests that follow at once.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http_wire::{AddressFilter, Client};
use tokio::time::Instant;

use super::guard::{self, Guard};
use super::pool::Route;

const MOST_KEPT: usize = 16;
/// Each is put to the guard before every request, and a name may keep giving new ones.
const MOST_ADDRESSES: usize = 32;
/// From its last request on. After that it is dropped with its connections, when another is asked for.
const KEPT_FOR: Duration = Duration::from_mins(1);

/// The one that was used last comes last.
#[derive(Default)]
pub(super) struct GuardedClients(Mutex<Vec<Kept>>);

/// A client of one host, whose connections one guard has admitted.
struct Kept {
    guard: Arc<dyn Guard>,
    route: Route,
    host: String,
    pins_addresses: bool,
    /// Every address that a connection of it may have gone to.
    admitted: Arc<Mutex<BTreeSet<IpAddr>>>,
    client: Client,
    used_at: Instant,
}

impl GuardedClients {
    /// A client like `base`, none of whose connections goes where `guard` would now refuse.
    pub(super) fn get(
        &self,
        base: &Client,
        guard: &Arc<dyn Guard>,
        route: Route,
        host: &str,
    ) -> Client {
        let pins_addresses = !guard.admits_any_address(host);
        let is_same = |it: &Kept| {
            Arc::ptr_eq(&it.guard, guard)
                && (&it.route, &*it.host, it.pins_addresses) == (&route, host, pins_addresses)
        };
        let earlier = {
            let mut all = lock(&self.0);
            all.retain(|it| it.used_at.elapsed() < KEPT_FOR);
            all.iter().position(is_same).map(|at| all.remove(at))
        };
        let mut kept = earlier.filter(Kept::is_still_admitted).unwrap_or_else(|| {
            let admitted = Arc::default();
            let filter = guard::filter(Some(Arc::clone(guard)), route.dial.least_reach);
            let client = base.filtered(noting(filter, Arc::clone(&admitted)), pins_addresses);
            let (guard, host, used_at) = (Arc::clone(guard), host.to_owned(), Instant::now());
            Kept { guard, route, host, pins_addresses, admitted, client, used_at }
        });
        kept.used_at = Instant::now();
        let (client, mut all) = (kept.client.clone(), lock(&self.0));
        if all.len() == MOST_KEPT {
            all.remove(0);
        }
        all.push(kept);
        client
    }
}

impl Kept {
    fn is_still_admitted(&self) -> bool {
        let admitted = lock(&self.admitted).clone();
        admitted.len() <= MOST_ADDRESSES
            && admitted
                .into_iter()
                .all(|address| self.guard.admit(&self.host, Some(address)).is_ok())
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
