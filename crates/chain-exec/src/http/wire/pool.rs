//! Keeps connections open between calls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use errors_core::host::may_be_loopback;
use http_wire::{Client, Options};
use tokio::sync::OnceCell;
use url::Url;

use super::guard::{self, Guard};
use super::guarded_clients::GuardedClients;
use super::{ConnectOptions, WireError, WireErrorKind, host_name};

/// An argument can fill `connect_timeout`, so the kinds of client need a bound.
const MOST_CLIENTS: usize = 64;

/// A client for each way of connecting, built when it is first needed.
#[derive(Default)]
pub(in crate::http) struct Pool {
    clients: Arc<Mutex<HashMap<Route, Arc<OnceCell<Client>>>>>,
    guarded_clients: Arc<GuardedClients>,
    pub(super) guard: Option<Arc<dyn Guard>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    dial: ConnectOptions,
    is_tls: bool,
    is_loopback: bool,
}

impl Pool {
    /// The same clients' certificates, and only the connections that `guard` has admitted.
    pub(in crate::http) fn guarded(&self, guard: Arc<dyn Guard>) -> Self {
        let (clients, guarded_clients) =
            (Arc::clone(&self.clients), Arc::clone(&self.guarded_clients));
        Self { clients, guarded_clients, guard: Some(guard) }
    }

    pub(in crate::http) fn is_guarded(&self) -> bool {
        self.guard.is_some()
    }

    pub(super) async fn client(
        &self,
        url: &Url,
        dial: &ConnectOptions,
        will_retry: bool,
    ) -> Result<Client, WireError> {
        let is_tls = url.scheme() == "https";
        let is_loopback = url.host_str().is_some_and(may_be_loopback);
        let cell = self.cell(&Route { dial: dial.clone(), is_tls, is_loopback });
        let build = || async {
            let (url, filter) = (url.clone(), Some(guard::filter(None, dial.least_reach)));
            let options =
                Options { connect_timeout: dial.timeout, roots: dial.roots.clone(), filter };
            // Reading the system's roots takes many milliseconds.
            let built = tokio::task::spawn_blocking(move || Client::new(&url, options));
            built.await.map_err(|error| WireError::new(WireErrorKind::Connect, error))?
        };
        let client = cell.get_or_try_init(build).await?;
        let Some(guard) = &self.guard else { return Ok(client.clone()) };
        if will_retry {
            return Ok(self.guarded_clients.get(client, guard, url, dial));
        }
        // Any other, such as a payment, is never lost on a connection that the server had already
        // given up, where nobody could say whether it arrived.
        let filter = guard::filter(Some(Arc::clone(guard)), dial.least_reach);
        Ok(client.unpooled(filter, !guard.admits_any_address(host_name(url))))
    }

    fn cell(&self, route: &Route) -> Arc<OnceCell<Client>> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if clients.len() == MOST_CLIENTS && !clients.contains_key(route) {
            clients.clear();
        }
        Arc::clone(clients.entry(route.clone()).or_default())
    }
}
