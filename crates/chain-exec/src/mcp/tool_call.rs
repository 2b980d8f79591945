//! A call of one tool at a [`Fetch`]'s URL, which its owner takes step by step.

use std::fmt;

use errors_core::{Effect, Result, ToolChainError};
use resilience::{Deadline, Failure};
use serde_json::Value;

use super::Answer;
use super::exchange::{Exchange, Server, Slot, ToolRequest};
use crate::http::Fetch;
use crate::{Draft, credentials};

/// The `tool` and `arguments` of a config. Its steps share one connection, which ends with it.
pub struct ToolCall {
    request: ToolRequest,
    slot: Slot,
}

impl ToolCall {
    /// Reads a rendered config. Nothing is sent yet.
    pub fn read(config: &Value) -> Result<Self> {
        Ok(Self { request: ToolRequest::read(config)?, slot: Slot::default() })
    }

    /// `config` as that of the [`Fetch`] that stands for the call: a POST of its arguments.
    pub fn as_request(mut config: Value) -> Value {
        let arguments = config["arguments"].as_object().cloned().unwrap_or_default();
        (config["method"], config["body"]) = ("POST".into(), arguments.into());
        config
    }

    /// The credentials that the environment puts among a config's `arguments`.
    pub fn credentials(config: Draft<'_>) -> Vec<String> {
        credentials::from_variables(config, "/arguments")
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.request.name
    }

    /// Calls the tool with the retries and errors of `mcp_client`, except that its own failure is an
    /// answer too.
    pub async fn send(&self, fetch: &Fetch<'_>) -> Result<Answer> {
        let exchange = &self.exchange(fetch, false);
        let deadline = Deadline::at(exchange.call.deadline());
        let attempt = |_| async move {
            match exchange.run(&self.slot, None).await {
                Err(error) if error.retryable => {
                    let is_unsafe =
                        error.effect != Effect::None || exchange.call.cancellation().is_cancelled();
                    Err(Failure::of_idempotent(error).unless(is_unsafe))
                }
                // A refusal is passed out as a success, since a retry would add its record to it.
                outcome => Ok(outcome),
            }
        };
        exchange.call.retry.run(deadline, attempt).await?
    }

    /// Calls it once more, with `value` under `key` in its `_meta`. This is never cancelled, and is
    /// not repeated unless the server has turned it away unread.
    pub async fn send_with(&self, fetch: &Fetch<'_>, key: &str, value: Value) -> Result<Answer> {
        self.exchange(fetch, true).run(&self.slot, Some((key, value))).await
    }

    /// The error that `mcp_client` makes of `answer`, unless it is a success.
    pub fn failure_in(&self, answer: &Answer, fetch: &Fetch<'_>) -> Option<ToolChainError> {
        self.exchange(fetch, false).failure_in(answer)
    }

    fn exchange<'a>(&'a self, fetch: &'a Fetch<'a>, is_committed: bool) -> Exchange<'a> {
        let (call, limit) = fetch.context();
        Exchange { tool: &self.request, server: Server::Url(fetch), call, limit, is_committed }
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ToolCall").field("name", &self.name()).finish_non_exhaustive()
    }
}
