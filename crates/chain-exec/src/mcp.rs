//! The `mcp_client` primitive, and [`ToolCall`] for other primitives that call an MCP server.

mod connection;
mod exchange;
mod failure;
mod headers;
mod over_http;
mod review;
mod tool_call;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use errors_core::{Result, ValidationError};
use indexmap::IndexMap;
use serde_json::{Value, json};

pub use self::connection::Answer;
use self::exchange::{Exchange, Server, Slot, ToolRequest};
use self::review::{OWN_KEYS, PROGRAM_KEYS, URL_KEYS};
pub use self::tool_call::ToolCall;
use crate::http::Fetch;
use crate::{Annotations, CallContext, Draft, Finding, HttpClient, Landing, Primitive, Subprocess};

/// Past this many, the connection that was used longest ago is closed.
const MOST_CONNECTIONS: usize = 64;

/// The primitive `mcp_client`: it calls a tool of the MCP server at `url`, or of the one that
/// `command` starts, and answers with that tool's result.
///
/// A connection is kept for later calls by the same agent. No two agents share one, since a server
/// may remember what it was told.
pub struct McpClient {
    http: Arc<HttpClient>,
    subprocess: Subprocess,
    /// The most recently used is last.
    connections: Mutex<IndexMap<String, Arc<Slot>>>,
}

impl McpClient {
    /// Reaches servers as `http` would, and starts them as `subprocess` would.
    pub fn new(http: Arc<HttpClient>, subprocess: Subprocess) -> Self {
        Self { http, subprocess, connections: Mutex::default() }
    }

    fn slot(&self, config: &Value, call: &CallContext) -> Arc<Slot> {
        let settings = config.as_object().into_iter().flatten();
        let settings = Vec::from_iter(settings.filter(|it| !OWN_KEYS.contains(&it.0.as_str())));
        let key = json!([call.agent(), self.subprocess.claims_of(call), settings]).to_string();
        let mut all = self.connections.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = all.shift_remove(&key).unwrap_or_default();
        all.insert(key, Arc::clone(&slot));
        if all.len() > MOST_CONNECTIONS {
            all.shift_remove_index(0);
        }
        slot
    }

    /// The tools of the server that `config` names by its `url` or `command`, as that lists them.
    pub async fn list_tools(&self, config: Value, call: &CallContext) -> Result<Vec<Value>> {
        let (config, fetch) = (&ToolCall::as_request(config), &mut None);
        let (server, limit) = (self.server(config, call, fetch)?, self.time_limit(config));
        let tool = &ToolRequest::default();
        Exchange { tool, server, call, limit, is_committed: false }.list(&Slot::default()).await
    }

    fn server<'a>(
        &'a self,
        config: &'a Value,
        call: &'a CallContext,
        fetch: &'a mut Option<Fetch<'a>>,
    ) -> Result<Server<'a>> {
        match (config["command"].is_null(), config["url"].is_null()) {
            (true, false) => {
                Ok(Server::Url(fetch.insert(Fetch::new(&self.http, config, call, None)?)))
            }
            (false, true) => Ok(Server::Program(&self.subprocess, config)),
            _ => {
                Err(ValidationError::new("url", "or else `command` must be set, and not both")
                    .into())
            }
        }
    }

    /// The primitive whose rules hold for this top-level key, if it is not one of our own.
    fn owner(&self, key: &str) -> Option<&dyn Primitive> {
        match key {
            _ if PROGRAM_KEYS.contains(&key) => Some(&self.subprocess),
            _ if URL_KEYS.contains(&key) => Some(&*self.http),
            _ => None,
        }
    }
}

impl fmt::Debug for McpClient {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("McpClient").finish_non_exhaustive()
    }
}

#[async_trait]
impl Primitive for McpClient {
    fn id(&self) -> &str {
        "mcp_client"
    }

    fn config_schema(&self) -> Option<Value> {
        serde_json::from_str(include_str!("mcp/schema.json")).ok()
    }

    fn review(&self, config: Draft<'_>) -> Vec<Finding> {
        let mut findings = review::of_keys(config);
        findings.extend(match self.starts_program(config) {
            true => crate::subprocess::findings_of_values(config),
            false => self.http.review_for_spending(config),
        });
        findings
    }

    fn starts_program(&self, config: Draft<'_>) -> bool {
        review::has(config, "command")
    }

    fn annotations(&self, config: Draft<'_>) -> Annotations {
        let open_world = (!self.starts_program(config)).then_some(true);
        Annotations { open_world, ..self.subprocess.annotations(config) }
    }

    fn time_limit(&self, config: &Value) -> Duration {
        self.http.time_limit(config)
    }

    fn credentials(&self, config: Draft<'_>) -> Vec<String> {
        [
            self.http.credentials(config),
            self.subprocess.credentials(config),
            ToolCall::credentials(config),
        ]
        .concat()
    }

    fn holds_secrets(&self, key: &str) -> bool {
        self.owner(key).map_or(key == "arguments", |owner| owner.holds_secrets(key))
    }

    fn secrets_within(&self, key: &str, secret: &str) -> Vec<String> {
        self.http.secrets_within(key, secret)
    }

    fn encode(&self, landing: &Landing<'_>) -> Result<Value, String> {
        let owner = landing.pointer.split('/').nth(1).and_then(|key| self.owner(key));
        owner.map_or_else(|| Ok(landing.value.clone()), |owner| owner.encode(landing))
    }

    async fn run(&self, config: Value, call: &CallContext) -> Result<Value> {
        let (tool, slot) = (&ToolRequest::read(&config)?, self.slot(&config, call));
        let (config, fetch) = (&ToolCall::as_request(config), &mut None);
        let server = self.server(config, call, fetch)?;
        let limit = call.share.unwrap_or_else(|| self.time_limit(config));
        let exchange = Exchange { tool, server, call, limit, is_committed: false };
        let answer = exchange.run(&slot, None).await?;
        if let Some(failure) = exchange.failure_in(&answer) {
            return Err(failure);
        }
        let (Ok(mut result) | Err(mut result)) = answer;
        if let Some(members) = result.as_object_mut() {
            members.retain(|name, _| !matches!(name.as_str(), "_meta" | "isError" | "resultType"));
        }
        Ok(result)
    }
}
