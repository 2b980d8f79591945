//! Keeps connections open between calls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use errors_core::host::may_be_loopback;
use http_wire::{Client, Options};
use tokio::sync::OnceCell;
use url::Url;

use super::guard::{self, Guard};
use super::{ConnectOptions, WireError, WireErrorKind, host_name};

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
    pins_addresses: bool,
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
        let pins_addresses =
            self.guard.as_ref().is_some_and(|it| !it.admits_any_address(host_name(url)));
        let is_loopback = url.host_str().is_some_and(may_be_loopback);
        let route = Route { dial: dial.clone(), is_tls, is_loopback, pins_addresses };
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
            pins_addresses: self.pins_addresses,
            // A guarded request is admitted afresh, and is never lost on a connection that the
            // server had already given up, where nobody could say whether it arrived.
            reuses_connections: guard.is_none(),
            filter: Some(guard::filter(guard, self.dial.least_reach)),
        }
    }
}
