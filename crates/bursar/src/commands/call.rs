//! `bursar call`: one call, on the path that MCP calls take.

use std::process::ExitCode;

use chain_exec::{CallContext, Caller, CancellationToken};
use clap::Args;
use errors_core::{Effect, Result, ToolChainError, ValidationError};
use runtime::wiring::{Notice, save_last_error_counts};
use serde_json::Value;

use super::stop_signal::stop_signal;
use super::{Invocation, exit_status};
use crate::terminal::say_outcome;

#[derive(Args)]
pub(crate) struct Call {
    /// The tool's name, such as x402_query_balance
    tool: String,
    /// Its arguments, as a JSON object
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

impl Call {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let agent = &invocation.flags.agent;
        let app = match invocation.start() {
            Ok(app) => app,
            Err(report) => {
                let error = self.without_ledger(report.without_values().into(), invocation);
                return print(Err(refuse(agent, error)));
            }
        };
        app.resources.trust_guard().warn(&Notice::Nothing);
        // A tool's program is in a process group of its own, which Ctrl-C does not reach.
        let (stop, cancel) = (stop_signal()?, CancellationToken::new());
        let caller = invocation.flags.caller().with_cancel(cancel.clone());
        let toolbox = app.toolbox.clone();
        tokio::spawn(async move {
            stop.await;
            toolbox.stop();
            cancel.cancel();
        });
        let outcome = match serde_json::from_str(&self.arguments) {
            Ok(arguments) => app.toolbox.call(&self.tool, arguments, caller).await,
            Err(error) => Err(refuse(agent, not_json(&error))),
        };
        let status = print(outcome);
        app.toolbox.drain().await;
        save_last_error_counts(&app.payments).await;
        status
    }

    /// With no config there is no ledger to ask about the payment that the arguments name.
    fn without_ledger(&self, mut error: ToolChainError, invocation: &Invocation) -> ToolChainError {
        let arguments: Value = serde_json::from_str(&self.arguments).unwrap_or_default();
        let names_payment =
            ["idempotency_key", "session_id"].iter().any(|it| !arguments[it].is_null());
        // A file may make the key out of other arguments.
        let chain = invocation.start_anyway().0.toolbox.inspect(&self.tool);
        let may_make_key = chain.map_or(true, |it| {
            it.primitive == "steps" || (it.primitive == "payment" && it.links.len() > 1)
        });
        if !names_payment && !may_make_key {
            return error;
        }
        error.hint.push_str(" An earlier call may have paid: do not start again under a new key.");
        error.with_effect(Effect::Unknown)
    }
}

fn print(outcome: Result<Value>) -> anyhow::Result<ExitCode> {
    let status = exit_status(outcome.is_ok());
    say_outcome(outcome).map(|()| status)
}

fn not_json(error: &serde_json::Error) -> ToolChainError {
    let problem = ValidationError::new("arguments", format!("must be a JSON object: {error}"));
    ToolChainError::from(problem).with_hint(
        r#"Give the arguments as one JSON object in single quotes, such as '{"amount": "1 USDC"}'."#,
    )
}

/// Gives a call that never reached its tool a request id and a line in the log, like any other.
fn refuse(agent: &str, mut error: ToolChainError) -> ToolChainError {
    let call = CallContext::new(Caller::new(agent), &error.chain);
    let request_id = call.request_id();
    tracing::warn!(request_id, agent, code = %error.code, "call failed: {}", error.message);
    error.request_id = Some(request_id.to_owned());
    error
}
