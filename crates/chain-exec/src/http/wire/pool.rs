//! Keeps connections open between calls.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use reqwest::{Certificate, Client};
use tokio::sync::OnceCell;
use url::Url;

use super::fault::Resolver;
use super::{Dial, Fault, FaultKind, is_loopback};

/// An argument can fill `connect_timeout`, so the kinds of client need a bound.
const MOST_CLIENTS: usize = 64;

/// A client for each way of connecting, built when it is first needed.
#[derive(Default)]
pub(in crate::http) struct Pool(Mutex<HashMap<Route, Arc<OnceCell<Client>>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    dial: Dial,
    is_tls: bool,
    is_loopback: bool,
}

impl Pool {
    pub(super) async fn client(&self, url: &Url, dial: &Dial) -> Result<Client, Fault> {
        let is_tls = url.scheme() == "https";
        let route = Route { dial: dial.clone(), is_tls, is_loopback: is_loopback(url) };
        let cell = self.cell(&route);
        let build = || async move {
            // Reading the system's roots takes many milliseconds.
            let built = tokio::task::spawn_blocking(move || route.build()).await;
            let built = built.map_err(|error| Fault::new(FaultKind::Connect, error))?;
            built.map_err(|error| Fault::new(FaultKind::Tls, error))
        };
        cell.get_or_try_init(build).await.cloned()
    }

    fn cell(&self, route: &Route) -> Arc<OnceCell<Client>> {
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if clients.len() == MOST_CLIENTS && !clients.contains_key(route) {
            clients.clear();
        }
        Arc::clone(clients.entry(route.clone()).or_default())
    }
}

impl Route {
    fn build(&self) -> reqwest::Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("bursar/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(self.dial.timeout)
            .tls_built_in_native_certs(self.is_tls)
            .dns_resolver(Arc::new(Resolver));
        for root in Certificate::from_pem_bundle(self.dial.roots.as_deref().unwrap_or_default())? {
            builder = builder.add_root_certificate(root);
        }
        if self.is_loopback { builder.no_proxy() } else { builder }.build()
    }
}
