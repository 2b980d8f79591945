//! Connections: how many there may be, and how slow.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long clients have to take their answers at a stop.
const PARTING_TIME: Duration = Duration::from_secs(5);

/// How many connections there may be, and how slow.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// How many may be open at once.
    pub connections: usize,
    /// The largest head of a request.
    pub head_bytes: usize,
    /// How long a head may take, and so how long a connection may idle.
    pub head_time: Duration,
    /// How long a client may leave its answer unread.
    pub stall_time: Duration,
}

impl Limits {
    /// So many connections, with heads of 32 KiB in 75 s, and answers left unread for 30 s.
    pub const fn new(connections: usize) -> Self {
        Self {
            connections,
            head_bytes: 32 << 10,
            // Proxies keep an idle connection for 60 s, and must close first.
            head_time: Duration::from_secs(75),
            stall_time: Duration::from_secs(30),
        }
    }
}

/// The connections of one listener. Dropping it [closes](Self::close) them.
#[derive(Debug)]
pub struct Connections {
    limits: Limits,
    open: TaskTracker,
    closing: CancellationToken,
}

impl Connections {
    /// None yet.
    pub fn new(limits: Limits) -> Self {
        Self { limits, open: TaskTracker::new(), closing: CancellationToken::new() }
    }

    /// Serves each connection as a task of its own, until this future is dropped. Those past the
    /// limit wait in the listener's backlog. `axum::serve` would wait for a request's head for ever.
    ///
    /// Each request has its peer's `SocketAddr` as an extension.
    pub async fn accept(&self, mut listener: TcpListener, router: Router) {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.limits.head_time);
        http.max_buf_size(self.limits.head_bytes);

        let room = Arc::new(Semaphore::new(self.limits.connections));
        while let Ok(place) = Arc::clone(&room).acquire_owned().await {
            let (stream, peer) = Listener::accept(&mut listener).await;
            stream.set_nodelay(true).ok();
            let mut stream = TimeoutWriter::new(stream);
            stream.set_timeout(Some(self.limits.stall_time));
            let service = TowerToHyperService::new(router.clone().layer(Extension(peer)));
            let connection = http.serve_connection(TokioIo::new(Box::pin(stream)), service);
            let closing = self.closing.clone();
            self.open.spawn(async move {
                let (_place, mut connection) = (place, pin!(connection));
                let ended = match closing.run_until_cancelled(connection.as_mut()).await {
                    Some(ended) => ended,
                    None => {
                        connection.as_mut().graceful_shutdown();
                        connection.await
                    }
                };
                if let Err(error) = ended {
                    tracing::debug!(%peer, %error, "a connection ended early");
                }
            });
        }
    }

    /// Has each connection end once it has answered the request that it is on.
    pub fn close(&self) {
        self.closing.cancel();
    }

    /// Closes them, and gives their clients 5 s to take what is left of their answers.
    pub async fn finish(self) {
        self.close();
        self.open.close();
        tokio::time::timeout(PARTING_TIME, self.open.wait()).await.ok();
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        self.close();
    }
}
