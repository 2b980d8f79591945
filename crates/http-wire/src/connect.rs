//! Opens connections, directly or through a proxy.

use std::cell::Cell;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use errors_core::host::may_be_loopback;
use futures::future::BoxFuture;
use http::Uri;
use http::header::{HeaderMap, USER_AGENT};
use http::uri::Scheme;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{self, Connected, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tower::{BoxError, Service, ServiceExt};
use url::Url;

use crate::message::BURSAR;
use crate::resolver::Resolver;

const KEEPALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Connector {
    direct: HttpsConnector<HttpConnector<Resolver>>,
    to_proxy: HttpsConnector<HttpConnector<Resolver>>,
    resolver: Resolver,
    tls: Arc<ClientConfig>,
    proxying: Proxying,
    timeout: Duration,
}

/// What the environment's proxy is asked to connect to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Proxying {
    Never,
    ToName,
    ToAddress,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// A stream that can be made to fail from outside, even while hyper is busy reading it.
pub(crate) struct Connection {
    stream: Box<dyn Stream>,
    /// Until hyper, which asks once, has taken them.
    facts: Cell<Option<Connected>>,
    is_flooded: Flooded,
}

/// Set once a connection's server has sent too many interim replies.
#[derive(Clone, Default)]
pub(crate) struct Flooded(pub(crate) Arc<AtomicBool>);

impl Connector {
    pub(crate) fn new(
        resolver: Resolver,
        tls: Arc<ClientConfig>,
        proxying: Proxying,
        timeout: Duration,
    ) -> Self {
        let connector = |resolver| {
            let mut tcp = HttpConnector::new_with_resolver(resolver);
            tcp.enforce_http(false);
            tcp.set_nodelay(true);
            tcp.set_keepalive(Some(KEEPALIVE));
            // It is divided among a name's addresses, so that a dead one does not use it all.
            tcp.set_connect_timeout(Some(timeout));
            HttpsConnector::from((tcp, Arc::clone(&tls)))
        };
        let (direct, to_proxy) = (connector(resolver.clone()), connector(Resolver(None)));
        Self { direct, to_proxy, resolver, tls, proxying, timeout }
    }

    pub(crate) fn filtered(&self, resolver: Resolver, pins_addresses: bool) -> Self {
        let proxying = match self.proxying {
            Proxying::ToName if pins_addresses => Proxying::ToAddress,
            proxying => proxying,
        };
        Self::new(resolver, Arc::clone(&self.tls), proxying, self.timeout)
    }

    /// Whether a proxy would carry a request to `target` in a tunnel.
    pub(crate) fn tunnels(&self, target: &Uri) -> bool {
        target.scheme() == Some(&Scheme::HTTPS) || self.proxying == Proxying::ToAddress
    }

    pub(crate) fn proxy_for(&self, target: &Uri) -> Option<Intercept> {
        (self.proxying != Proxying::Never)
            .then(|| Matcher::from_system().intercept(target))
            .flatten()
    }

    async fn connect(self, target: Uri) -> Result<Connection, BoxError> {
        let Some(proxy) = self.proxy_for(&target) else {
            return Ok(Connection::new(self.direct.oneshot(target).await?, false));
        };
        if !self.tunnels(&target) {
            return Ok(Connection::new(self.to_proxy.oneshot(proxy.uri().clone()).await?, true));
        }
        let end = if self.proxying == Proxying::ToAddress {
            self.pinned(&target).await?
        } else {
            target.clone()
        };
        let headers = HeaderMap::from_iter([(USER_AGENT, BURSAR)]);
        let mut tunnel = Tunnel::new(proxy.uri().clone(), self.to_proxy).with_headers(headers);
        if let Some(credentials) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        let tunnel = tunnel.map_request(move |_: Uri| end.clone());
        Ok(Connection::new(HttpsConnector::from((tunnel, self.tls)).oneshot(target).await?, false))
    }

    /// `target` with an address that the filter admits in place of its name.
    async fn pinned(&self, target: &Uri) -> Result<Uri, BoxError> {
        let name = target.host().unwrap_or_default().trim_matches(['[', ']']).parse()?;
        // A proxy is likelier to have a route to an IPv4 address.
        let found = self.resolver.clone().oneshot(name).await?.min_by_key(SocketAddr::is_ipv6);
        let mut address = found.ok_or("the name has no address")?;
        let usual = if target.scheme() == Some(&Scheme::HTTPS) { 443 } else { 80 };
        address.set_port(target.port_u16().unwrap_or(usual));
        Ok(format!("https://{address}").parse()?)
    }
}

impl Service<Uri> for Connector {
    type Response = TokioIo<Connection>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let connecting = tokio::time::timeout(self.timeout, self.clone().connect(target));
        Box::pin(async { Ok(TokioIo::new(connecting.await.map_err(io::Error::from)??)) })
    }
}

impl Connection {
    fn new<S>(stream: S, is_to_proxy: bool) -> Self
    where
        S: hyper::rt::Read + hyper::rt::Write + connect::Connection + Send + Unpin + 'static,
    {
        let is_flooded = Flooded::default();
        let facts = stream.connected().proxy(is_to_proxy).extra(is_flooded.clone());
        Self { stream: Box::new(TokioIo::new(stream)), facts: Cell::new(Some(facts)), is_flooded }
    }
}

impl connect::Connection for Connection {
    fn connected(&self) -> Connected {
        self.facts.take().unwrap_or_else(Connected::new)
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.is_flooded.0.load(Ordering::Relaxed) {
            return Poll::Ready(Err(io::Error::other("it sent nothing but interim (1xx) replies")));
        }
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

/// Whether the environment names a proxy for `url`. There is none on the way to loopback.
pub fn is_proxied(url: &Url) -> bool {
    let origin = url.origin().ascii_serialization().parse();
    !url.host_str().is_some_and(may_be_loopback)
        && origin.is_ok_and(|uri| Matcher::from_system().intercept(&uri).is_some())
}
