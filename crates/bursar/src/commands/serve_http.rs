//! `bursar serve --http`: its flags, and the server that they describe.

use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use clap::Args;
use runtime::settings::OAuthSettings;
use runtime::wiring::{App, LazyResources};
use server::{Authenticator, HttpServer, OAuth, Origin};
use wallet::Network;

use super::listening::{address, warn_if_exposed};

#[derive(Args)]
pub(super) struct HttpFlags {
    /// Serve Streamable HTTP at /mcp on this address, such as 127.0.0.1:8402, in place of stdio
    #[arg(id = "http", long = "http", value_name = "ADDR", value_parser = address)]
    pub(super) address: Option<SocketAddr>,

    /// The origin of a web page that may send requests; repeatable
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<Origin>,

    /// Ask for no token, and take everyone for --agent; only on loopback and the sandbox
    #[arg(long, requires = "http", conflicts_with_all = ["allow_host", "allow_origin"])]
    no_auth: bool,
}

impl HttpFlags {
    /// Why the server must not start as the flags say, if it must not.
    pub(super) fn objection(&self, network: Network) -> Option<String> {
        let address = self.address.filter(|_| self.no_auth)?;
        let need = if !address.ip().is_loopback() {
            format!("a loopback address, and {} is not one", address.ip())
        } else if network != Network::Sandbox {
            format!("the sandbox, and the network is {network}")
        } else {
            return None;
        };
        Some(format!("'--no-auth' needs {need}; use `bursar token issue --agent NAME` instead"))
    }

    pub(super) fn server(self, app: &App, agent: &str) -> HttpServer {
        let toolbox = app.toolbox.clone();
        if self.no_auth {
            tracing::warn!(agent, "no token is asked for, so any program on this machine can call");
            return HttpServer::without_tokens(toolbox, agent);
        }
        self.address.into_iter().for_each(warn_if_exposed);
        let server = HttpServer::new(toolbox, Arc::new(AgentTokens(app.resources.clone())));
        app.settings
            .oauth
            .clone()
            .map(provider)
            .into_iter()
            .fold(server, HttpServer::with_oauth)
            .allow_origins(self.allow_origin)
    }
}

fn provider(settings: OAuthSettings) -> OAuth {
    let oauth = OAuth::new(&settings.issuer, settings.resource).with_scopes(settings.scopes);
    let oauth = settings.audience.into_iter().fold(oauth, OAuth::with_audience);
    settings.agent_claim.into_iter().fold(oauth, OAuth::with_agent_claim)
}

struct AgentTokens(Arc<LazyResources>);

#[async_trait]
impl Authenticator for AgentTokens {
    async fn agent_of(&self, token: &str) -> errors_core::Result<Option<String>> {
        Ok(self.caller_of(token).await?.map(|caller| caller.agent().to_owned()))
    }

    async fn caller_of(&self, token: &str) -> errors_core::Result<Option<chain_exec::Caller>> {
        self.0.caller_of(token).await
    }
}
