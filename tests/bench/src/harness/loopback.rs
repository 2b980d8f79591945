//! An HTTP server on a thread of its own.

use anyhow::Result;
use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

/// It serves until this is dropped.
pub(crate) struct Loopback {
    pub(crate) url: String,
    _runtime: Runtime,
}

impl Loopback {
    pub(crate) fn serve(router: Router) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap_or_default());
        runtime.spawn(axum::serve(listener, router).into_future());
        Ok(Self { url, _runtime: runtime })
    }
}
