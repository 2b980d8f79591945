//! Many agents over Streamable HTTP.
//!
//! Nothing is kept between requests, in either era, so any server of a fleet can answer any of them.

mod access;
mod endpoint;
mod limits;
mod names;
mod oauth;
mod refusal;
mod session;
mod streams;

use std::sync::Arc;

use chain_exec::Toolbox;
use listener::Connections;
pub use listener::{HostName, InvalidHostName};
use tokio::net::TcpListener;

use self::access::Access;
pub use self::access::Authenticator;
use self::endpoint::Endpoint;
pub(crate) use self::limits::Limits;
use self::names::Names;
pub use self::names::{InvalidOrigin, Origin};
pub use self::oauth::OAuth;
use crate::ServeError;

/// An MCP server that offers a toolbox at `/mcp`, to each agent as its bearer token says.
///
/// It speaks plain HTTP/1.1, and leaves TLS to a reverse proxy. When it is told to shut down it
/// takes no more requests, and gives the calls in flight 30 seconds to finish and be answered.
#[must_use]
pub struct HttpServer {
    toolbox: Arc<Toolbox>,
    access: Access,
    names: Names,
    pub(crate) limits: Limits,
}

impl HttpServer {
    /// A server that asks `authenticator` who makes each request.
    pub fn new(toolbox: impl Into<Arc<Toolbox>>, authenticator: Arc<dyn Authenticator>) -> Self {
        Self::with_access(toolbox.into(), Access::by_token(authenticator))
    }

    /// A server on which whoever can connect is `agent`.
    pub fn without_tokens(toolbox: impl Into<Arc<Toolbox>>, agent: impl Into<String>) -> Self {
        Self::with_access(toolbox.into(), Access::Open(agent.into()))
    }

    fn with_access(toolbox: Arc<Toolbox>, access: Access) -> Self {
        Self { toolbox, access, names: Names::default(), limits: Limits::default() }
    }

    /// Takes access tokens too, and tells clients where to get one. It answers to the resource's
    /// name in `Host`. A server [without tokens](Self::without_tokens) still asks for none.
    pub fn with_oauth(mut self, provider: OAuth) -> Self {
        if let Access::ByToken { oauth, .. } = &mut self.access {
            self.names.hosts.extend(provider.resource.host_str().and_then(|it| it.parse().ok()));
            *oauth = Some(Box::new(provider));
        }
        self
    }

    /// Answers to these names in `Host`, as well as to `localhost` and to IP addresses.
    pub fn allow_hosts(mut self, hosts: impl IntoIterator<Item = HostName>) -> Self {
        self.names.hosts.extend(hosts);
        self
    }

    /// Takes requests from web pages at these origins, as well as from its own on loopback.
    pub fn allow_origins(mut self, origins: impl IntoIterator<Item = Origin>) -> Self {
        self.names.origins.extend(origins);
        self
    }

    /// Serves until `shutdown` completes.
    pub async fn serve_until(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()>,
    ) -> Result<(), ServeError> {
        let Self { toolbox, access, mut names, limits } = self;
        let address =
            listener.local_addr().map_err(|error| ServeError::Connection(error.into()))?;
        names.origins.extend(Origin::on_loopback(address.port()));
        let endpoint = Arc::new(Endpoint::new(Arc::clone(&toolbox), access, names, limits));
        let in_flight = endpoint.in_flight.clone();
        let _close = in_flight.closing.clone().drop_guard();

        let connections = Connections::new(limits.listener);
        tokio::select! {
            () = shutdown => {}
            () = toolbox.watch() => {}
            () = connections.accept(listener, endpoint.router()) => {}
        }

        tracing::info!(requests = in_flight.calls.len(), "stopping");
        toolbox.stop();
        connections.close();
        // Spending can outlast the call that started it.
        let finished = in_flight.drain(toolbox.drain()).await;
        connections.finish().await;
        if finished { Ok(()) } else { Err(ServeError::Unfinished) }
    }
}
