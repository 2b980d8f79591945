//! Keeps connections open between calls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use errors_core::host::Reach;
use errors_core::host::may_be_loopback;
use http_wire::{Client, Options, is_proxied};
use tokio::sync::OnceCell;
use url::Url;

use super::guard::{self, Guard};
use super::{ConnectOptions, WireError, WireErrorKind};

/// An argument can fill `connect_timeout`, so the kinds of client need a bound.
const MOST_CLIENTS: usize = 64;

/// A client for each way of connecting, built when it is first needed.
#[derive(Default)]
pub(in crate::http) struct Pool {
    clients: Mutex<HashMap<Route, Arc<OnceCell<Client>>>>,
    pub(super) guard: Option<Arc<dyn Guard>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    dial: ConnectOptions,
    is_tls: bool,
    is_loopback: bool,
}

impl Pool {
    pub(in crate::http) fn guarded(guard: Arc<dyn Guard>) -> Self {
        Self { guard: Some(guard), ..Self::default() }
    }

    pub(in crate::http) fn is_guarded(&self) -> bool {
        self.guard.is_some()
    }

    pub(super) async fn client(
        &self,
        url: &Url,
        dial: &ConnectOptions,
    ) -> Result<Client, WireError> {
        let is_tls = url.scheme() == "https";
        let mut dial = dial.clone();
        // The one name that is resolved for a proxied request is the proxy's.
        if dial.least_reach > Reach::Local && is_proxied(url) {
            dial.least_reach = Reach::Local;
        }
        let route =
            Route { dial, is_tls, is_loopback: url.host_str().is_some_and(may_be_loopback) };
        let (cell, guard) = (self.cell(&route), self.guard.clone());
        let build = || async move {
            // Reading the system's roots takes many milliseconds.
            let url = url.clone();
            let built =
                tokio::task::spawn_blocking(move || Client::new(&url, route.options(guard)));
            built.await.map_err(|error| WireError::new(WireErrorKind::Connect, error))?
        };
        cell.get_or_try_init(build).await.cloned()
    }

    fn cell(&self, route: &Route) -> Arc<OnceCell<Client>> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if clients.len() == MOST_CLIENTS && !clients.contains_key(route) {
            clients.clear();
        }
        Arc::clone(clients.entry(route.clone()).or_default())
    }
}

impl Route {
    fn options(self, guard: Option<Arc<dyn Guard>>) -> Options {
        Options {
            connect_timeout: self.dial.timeout,
            roots: self.dial.roots,
            // A proxy would choose the address itself, out of the guard's sight.
            uses_proxies: guard.is_none(),
            // A guarded request is admitted afresh, and is never lost on a connection that the
            // server had already given up, where nobody could say whether it arrived.
            reuses_connections: guard.is_none(),
            filter: Some(guard::filter(guard, self.dial.least_reach)),
        }
    }
}
