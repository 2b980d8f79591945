//! The least that an MCP server on Bursar's libraries can do for the benchmark's tool: rmcp on stdio,
//! and hyper for the request. It has no manifest, schema, policy, time limit, secrets or log.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use anyhow::Result;
use axum::body::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use rmcp::service::{RequestContext, serve_server};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tokio::net::unix::pipe::{Receiver, Sender};

/// The benchmark is this server if this variable is set, to the URL of the forecasts.
pub(crate) const UPSTREAM: &str = "BENCH_BARE_SERVER";

struct Forecasts {
    upstream: String,
    client: Client<HttpConnector, Empty<Bytes>>,
}

pub(crate) fn serve(upstream: String) -> Result<()> {
    crate::harness::runtime()?.block_on(async {
        let input = Receiver::from_file(File::from(io::stdin().as_fd().try_clone_to_owned()?))?;
        let output = Sender::from_file(File::from(io::stdout().as_fd().try_clone_to_owned()?))?;
        let client = Client::builder(TokioExecutor::new()).build_http();
        serve_server(Forecasts { upstream, client }, (input, output)).await?.waiting().await?;
        Ok(())
    })
}

impl Forecasts {
    async fn get(&self, city: &str) -> Result<Value> {
        let url = format!("{}/forecast/{city}?model=0", self.upstream);
        let body = self.client.get(url.parse()?).await?.collect().await?.to_bytes();
        Ok(serde_json::from_slice(&body)?)
    }
}

impl ServerHandler for Forecasts {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = json!(request.arguments);
        let forecast = self.get(arguments["city"].as_str().unwrap_or_default()).await;
        let forecast =
            forecast.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(CallToolResult::structured(forecast).into())
    }
}
