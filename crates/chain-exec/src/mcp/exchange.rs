//! One attempt at a tool: getting a connection, making the call, and the time for both.

use std::sync::Arc;
use std::time::Duration;

use errors_core::{Result, ToolChainError, ValidationError};
use rmcp::model::{CallToolRequestParams, MetaObject, RequestMetaObject};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use super::connection::{Answer, Connection, Era, Fault};
use super::failure::Peer;
use crate::http::Fetch;
use crate::{CallContext, Subprocess};

/// Where a connection is kept between calls.
pub(super) type Slot = Mutex<Option<Arc<Connection>>>;

#[derive(Default)]
pub(super) struct ToolRequest {
    pub(super) name: String,
    arguments: Map<String, Value>,
    is_idempotent: Option<bool>,
}

pub(super) enum Server<'a> {
    Url(&'a Fetch<'a>),
    /// With the config that says which.
    Program(&'a Subprocess, &'a Value),
}

pub(super) struct Exchange<'a> {
    pub(super) tool: &'a ToolRequest,
    pub(super) server: Server<'a>,
    pub(super) call: &'a CallContext,
    /// The time that the call was given.
    pub(super) limit: Duration,
    /// Whether the answer matters even if nobody is waiting for it.
    pub(super) is_committed: bool,
}

impl ToolRequest {
    pub(super) fn read(config: &Value) -> Result<Self> {
        let name = config["tool"].as_str().filter(|name| !name.trim().is_empty());
        Ok(Self {
            name: name.ok_or_else(|| ValidationError::new("tool", "required"))?.to_owned(),
            arguments: config["arguments"].as_object().cloned().unwrap_or_default(),
            is_idempotent: config["idempotent"].as_bool(),
        })
    }
}

impl Exchange<'_> {
    pub(super) async fn run(&self, slot: &Slot, meta: Option<(&str, Value)>) -> Result<Answer> {
        let mut params = CallToolRequestParams::new(self.tool.name.clone());
        params.arguments = Some(self.tool.arguments.clone());
        let entry = meta.map(|(key, value)| Map::from_iter([(key.to_owned(), value)]));
        params.meta = entry.map(|entry| RequestMetaObject(MetaObject(entry)));

        let mut may_reconnect = true;
        loop {
            let connection = self.in_time(self.connection(slot)).await;
            let connection = connection.map_err(|fault| self.error(fault, true))?;
            let fault = match self.in_time(connection.call(&params)).await {
                Ok(answer) => return Ok(answer),
                Err(fault) => fault,
            };
            // Calls that are under way keep it open. A server that hangs would fail the next too.
            if !fault.leaves_connection_sound() {
                connection.retire();
            }
            if !(fault.is_stale_connection() && std::mem::take(&mut may_reconnect)) {
                return Err(self.error(fault, self.is_repeatable()));
            }
        }
    }

    pub(super) async fn list(&self, slot: &Slot) -> Result<Vec<Value>> {
        let listed = self.in_time(async { self.connection(slot).await?.tools().await });
        listed.await.map_err(|fault| self.error(fault, true))
    }

    /// The error for `answer`, unless it is a success.
    pub(super) fn failure_in(&self, answer: &Answer) -> Option<ToolChainError> {
        self.peer(self.is_repeatable()).failure_in(&self.tool.name, answer)
    }

    async fn connection(&self, slot: &Slot) -> Result<Arc<Connection>, Fault> {
        let mut kept = slot.lock().await;
        if let Some(connection) = kept.take().filter(|it| it.is_open()) {
            return Ok(Arc::clone(kept.insert(connection)));
        }
        // Nearly every server takes the handshake, and some that do never answer anything before it.
        let connection = match self.connect(Era::Handshake).await {
            Err(fault) if fault.may_be_of_another_era() => {
                self.connect(Era::Stateless).await.map_err(|_| fault)
            }
            connected => connected,
        };
        Ok(Arc::clone(kept.insert(Arc::new(connection?))))
    }

    async fn connect(&self, era: Era) -> Result<Connection, Fault> {
        match self.server {
            Server::Url(fetch) => Connection::over_http(fetch.poster().await?, era).await,
            Server::Program(subprocess, config) => {
                Connection::over_stdio(subprocess.start(config, self.call)?, era).await
            }
        }
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        tokio::select! {
            biased;
            () = self.call.cancellation().cancelled(), if !self.is_committed => Err(Fault::Cancelled),
            () = tokio::time::sleep_until(self.call.deadline()) => Err(Fault::TimedOut(self.limit)),
            done = work => done,
        }
    }

    fn is_repeatable(&self) -> bool {
        let declared = self.call.declared;
        let is_said = self.tool.is_idempotent.or(declared.idempotent).or(declared.read_only);
        is_said == Some(true) && declared.idempotent != Some(false)
    }

    fn error(&self, fault: Fault, is_harmless: bool) -> ToolChainError {
        match (fault, &self.server) {
            (Fault::Http(failure) | Fault::SessionGone(failure), Server::Url(fetch)) => {
                fetch.explain(failure, is_harmless)
            }
            (fault, _) => self.peer(is_harmless).error(fault),
        }
    }

    fn peer(&self, is_harmless: bool) -> Peer<'_> {
        let name = match self.server {
            Server::Url(fetch) => fetch.shown_host(),
            Server::Program(_, config) => Subprocess::name_in(config),
        };
        Peer { name, is_harmless, redactor: self.call.redactor() }
    }
}
