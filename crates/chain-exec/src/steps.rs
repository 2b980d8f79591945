//! The `steps` primitive, as far as it is like the others. Its steps are calls, so the engine
//! itself makes them.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use errors_core::{Effect, ErrorCode, Result, ToolChainError};
use serde_json::Value;

use crate::plan::KEY;
use crate::{CallContext, Completion, Draft, Journal, Primitive, RunStatus, limits, seconds};

pub(crate) const ID: &str = "steps";

pub(crate) struct Steps(pub(crate) Arc<dyn Journal>);

#[async_trait]
impl Primitive for Steps {
    fn id(&self) -> &str {
        ID
    }

    fn config_schema(&self) -> Option<Value> {
        serde_json::from_str(include_str!("steps/schema.json")).ok()
    }

    /// Any of its steps may, so its files are held to the rules for tools that do.
    fn spends(&self) -> bool {
        true
    }

    fn time_limit(&self, config: &Value) -> Duration {
        config.get("timeout").and_then(|it| seconds::read(it).ok()).unwrap_or(limits::STEPS_TIME)
    }

    fn holds_secrets(&self, key: &str) -> bool {
        key == "steps"
    }

    async fn run(&self, _: Value, _: &CallContext) -> Result<Value> {
        Err(ToolChainError::new(ErrorCode::InternalError, "The tool's steps were not linked"))
    }

    fn completion(&self, _: Draft<'_>, result: &Value) -> Completion {
        match result.as_object() {
            Some(shown) if result["status"] != RunStatus::Completed.as_str() => {
                Completion::Waiting(shown.clone())
            }
            _ => Completion::Done,
        }
    }

    async fn is_repeatable(&self, _: &Value, _: &CallContext) -> Option<bool> {
        Some(true)
    }

    async fn refuse(
        &self,
        config: Value,
        call: &CallContext,
        error: ToolChainError,
    ) -> ToolChainError {
        let Some(key) = config[KEY].as_str() else { return error };
        match self.0.load(call.agent(), key.trim()).await {
            Ok(Some((run, _))) => run.amend(error),
            Ok(None) => error,
            Err(_) => error.with_effect(Effect::Unknown),
        }
    }
}
