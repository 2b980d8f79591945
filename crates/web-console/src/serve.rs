//! The console's listener.

use std::sync::Arc;

use axum::Router;
use chain_exec::Toolbox;
use listener::{Connections, HostName, Limits};
use payments::Operator;
use tokio::net::TcpListener;

use crate::app;
use crate::monitoring::{self, CallMetrics, Tools};

/// With the MCP listener's, the connections stay below the usual limit of 1024 open files.
const LIMITS: Limits = Limits::new(128);

/// The web app. It speaks plain HTTP/1.1, and leaves TLS to a reverse proxy.
#[must_use]
pub struct Console {
    operator: Operator,
    hosts: Vec<HostName>,
    tools: Option<Tools>,
}

impl Console {
    /// A console on the payments that `operator` handles.
    pub fn new(operator: Operator) -> Self {
        Self { operator, hosts: Vec::new(), tools: None }
    }

    /// Answers to these names in `Host`, as well as to `localhost` and to IP addresses.
    pub fn allow_hosts(mut self, hosts: impl IntoIterator<Item = HostName>) -> Self {
        self.hosts.extend(hosts);
        self
    }

    /// Adds to `/metrics` the breakers of `toolbox`, and `calls`, which must be observing it.
    pub fn with_tools(self, toolbox: Toolbox, calls: Arc<CallMetrics>) -> Self {
        Self { tools: Some((toolbox, calls)), ..self }
    }

    /// Serves until `shutdown` completes.
    pub async fn serve_until(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let connections = Connections::new(LIMITS);
        tokio::select! {
            () = shutdown => {}
            () = connections.accept(listener, self.router()) => {}
        }
        connections.finish().await;
    }

    fn router(self) -> Router {
        // Routes merged here ask for no sign-in, and so must name no payment or recipient.
        let open = monitoring::routes(self.operator.clone(), self.tools, self.hosts.clone());
        open.merge(app::routes(self.operator, self.hosts))
    }
}
