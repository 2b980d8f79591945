//! Connections to whichever host is the primary, directly or through a pooler.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use deadpool_postgres::{ConfigConnectImpl, Connect, Manager, ManagerConfig, Object};
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::task::JoinHandle;
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::PostgresUrl;
use crate::error::{DatabaseErrorKind, Result, StoreError};

const CONNECTIONS: usize = 8;
/// For one host of several, up to its first answer, unless `connect_timeout` says otherwise.
const HOST_PATIENCE: Duration = Duration::from_secs(3);
/// More would leave the next host none of the time that a step has.
const MOST_PATIENCE: Duration = Duration::from_secs(6);

#[derive(Clone)]
pub(super) struct Pool {
    pub(super) connections: deadpool_postgres::Pool,
    /// Whether a connection has ever been given a server session that was not its own.
    is_pooled: Arc<AtomicBool>,
    /// Tells this pool's connections from any other's.
    name: u64,
}

/// Tries each host in turn, from the one that last answered.
struct Hosts {
    library: ConfigConnectImpl<MakeRustlsConnect>,
    each: Vec<Config>,
    next: AtomicUsize,
}

impl Pool {
    pub(super) fn new(url: &PostgresUrl) -> Result<Self> {
        let library = ConfigConnectImpl { tls: url.tls()? };
        let hosts = Hosts { library, each: url.each_host().to_vec(), next: AtomicUsize::new(0) };
        let manager = Manager::from_connect(url.config().clone(), hosts, ManagerConfig::default());
        let connections = deadpool_postgres::Pool::builder(manager).max_size(CONNECTIONS).build();
        let connections = connections
            .map_err(|error| StoreError::Database(DatabaseErrorKind::Refused, error.into()))?;
        let name =
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
        Ok(Self { connections, is_pooled: Arc::default(), name })
    }

    /// A prepared statement lives in a server's session, under a name that other clients use too. So
    /// each connection marks its session, and every transaction looks for that mark.
    pub(super) fn mark_of(&self, client: &Object) -> String {
        format!("{:x}-{}", self.name, Object::id(client))
    }

    pub(super) fn is_pooled(&self) -> bool {
        self.is_pooled.load(Relaxed)
    }

    pub(super) fn note_pooler(&self) {
        self.is_pooled.store(true, Relaxed);
    }

    /// For when one connection has shown that its server is gone, or is no longer the primary.
    pub(super) fn close_idle(&self) {
        self.connections.retain(|_, _| false);
    }
}

impl Connect for Hosts {
    fn connect(&self, all: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        let Some(others) = self.each.len().checked_sub(1) else { return self.library.connect(all) };
        let patience =
            all.get_connect_timeout().copied().unwrap_or(HOST_PATIENCE).min(MOST_PATIENCE);
        async move {
            let (mut at, mut tries) = (self.next.load(Relaxed), 0);
            loop {
                let outcome =
                    tokio::time::timeout(patience, self.library.connect(&self.each[at])).await;
                match outcome {
                    Ok(Ok(connected)) => return Ok(connected),
                    // The caller has a time limit for hosts that all stay silent.
                    Ok(Err(error)) if tries >= others => return Err(error),
                    _ => (at, tries) = ((at + 1) % self.each.len(), tries + 1),
                }
                self.next.store(at, Relaxed);
            }
        }
        .boxed()
    }
}
