//! The addresses that Bursar listens on.

use std::net::SocketAddr;

use anyhow::Context;
use tokio::net::TcpListener;

pub(super) fn warn_if_exposed(address: SocketAddr) {
    if !address.ip().is_loopback() {
        tracing::warn!("tokens travel in the clear, unless a proxy in front adds TLS");
    }
}

/// A listener, and the URL that it serves. With port 0, only the system knows that.
pub(super) async fn listen(
    address: SocketAddr,
    path: &str,
) -> anyhow::Result<(TcpListener, String)> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    let url = format!("http://{}{path}", listener.local_addr()?);
    Ok((listener, url))
}

pub(super) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let text =
        text.strip_prefix("localhost:").map_or(text.to_owned(), |it| format!("127.0.0.1:{it}"));
    text.parse()
        .map_err(|_| "must be an IP address or localhost, with a port, such as 127.0.0.1:8402")
}
