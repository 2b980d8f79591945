//! MCP's requests in terms of a toolbox.

use std::sync::Arc;

use axum::http::request::Parts;
use chain_exec::http::Reservation;
use chain_exec::{Caller, CancellationToken, ToolInfo, Toolbox};
use errors_core::{Effect, Envelope, ErrorCode, ToolChainError};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
    ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tracing::Instrument;

/// Clients put this before the model on every turn, so it says only what no tool can.
const INSTRUCTIONS: &str = "Every result is {success, result} or {success, error}. \
    On an error, follow `hint`, and make the call in `next` if there is one. \
    `effect` says whether anything happened: `none`, `applied`, or `unknown` (money may have moved). \
    Give each payment its own `idempotency_key`, and reuse that key whenever you retry it, \
    also after a timeout: a new key can pay twice.";

#[derive(Clone, Debug)]
pub(crate) struct Handler {
    pub(crate) toolbox: Arc<Toolbox>,
    pub(crate) caller: Caller,
    /// Fires once the client is to hear of no more changes.
    pub(crate) closing: CancellationToken,
    /// Cancels every call.
    pub(crate) giving_up: CancellationToken,
    /// Free once the messages that are queued for the client have been written.
    pub(crate) writing: Arc<tokio::sync::Mutex<()>>,
}

impl Handler {
    /// Runs a call as its own task, so that it outlives this future and a panic is still answered.
    async fn call(
        &self,
        request: CallToolRequestParams,
        cancelled: &CancellationToken,
    ) -> errors_core::Result<Value> {
        // rmcp also fires its token after a normal answer. Work that outlives the answer must not
        // take that for a cancellation, so the call gets a token of its own.
        let cancel = self.giving_up.child_token();
        let memory = Reservation::default();
        let caller =
            self.caller.clone().with_cancel(cancel.clone()).with_reservation(memory.clone());
        let toolbox = Arc::clone(&self.toolbox);
        let arguments = request.arguments.map_or(Value::Null, Value::Object);
        let call = async move {
            toolbox.refresh_for(&request.name).await;
            toolbox.call(&request.name, arguments, caller).await
        };
        let mut task = tokio::spawn(call.in_current_span());

        let joined = match cancelled.run_until_cancelled(&mut task).await {
            Some(joined) => joined,
            None => {
                cancel.cancel();
                task.await
            }
        };
        // Large results would pile up if they were made faster than the client reads them.
        if memory.is_held() {
            drop(self.writing.lock().await);
        }
        joined.unwrap_or_else(|_| {
            tracing::error!("a call ended without an outcome");
            Err(ToolChainError::new(ErrorCode::InternalError, "The call ended without an outcome")
                .with_effect(Effect::Unknown))
        })
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build(),
        )
        .with_server_info(Implementation::new("bursar", env!("CARGO_PKG_VERSION")))
        .with_instructions(INSTRUCTIONS)
    }

    /// A client that shook hands is told of changes without asking.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.toolbox.changes(self.caller.agent());
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            while changes.next().await && context.peer.notify_tool_list_changed().await.is_ok() {}
        }));
    }

    /// rmcp cuts this down to what the server advertises.
    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(asked.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.toolbox.changes(self.caller.agent());
        let announce = async {
            while changes.next().await {
                // Refused if this subscription is not for tools.
                context.sink().notify_tool_list_changed().await.ok();
            }
        };
        tokio::select! {
            () = announce => {}
            () = context.cancelled() => {}
            () = self.closing.cancelled() => {}
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.toolbox.refresh().await;
        let tools = self.toolbox.list(self.caller.agent()).into_iter().map(describe);
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let head = context.extensions.get::<Parts>();
        let in_session = head.and_then(|head| head.extensions.get::<Cancellation>());
        match self.call(request, in_session.map_or(&context.ct, Cancellation::token)).await {
            // With a chain, the called tool exists and it is that tool which reports the error.
            Err(error) if error.code == ErrorCode::ToolNotFound && error.chain.is_empty() => {
                // Hosts show a model only the message of such an error.
                let message = match error.effect {
                    Effect::None => error.message.clone(),
                    _ => format!("{}. {}", error.message, error.hint),
                };
                Err(ErrorData::invalid_params(message, Some(json!(error))))
            }
            outcome => Ok(answer(outcome).into()),
        }
    }
}

/// Hosts differ in whether a model sees the text or the structured content, so both hold it all.
fn answer(outcome: errors_core::Result<Value>) -> CallToolResult {
    let envelope = Envelope::new(outcome, jiff::Timestamp::now().as_millisecond());
    if envelope.is_success() {
        CallToolResult::structured(envelope.into())
    } else {
        CallToolResult::structured_error(envelope.into())
    }
}

/// There is no output schema: it would be the same envelope on every tool, at a cost in context.
fn describe(ToolInfo { name, description, input_schema, annotations: is, .. }: ToolInfo) -> Tool {
    let description = (!description.is_empty()).then(|| description.into());
    let mut tool = Tool::new_with_raw(name, description, input_schema);
    tool.annotations = (is != chain_exec::Annotations::default()).then(|| {
        ToolAnnotations::from_raw(None, is.read_only, is.destructive, is.idempotent, is.open_world)
    });
    tool
}

/// Fires when the client says that it no longer wants an answer. In a session, a connection that
/// drops does not say so.
#[derive(Clone, Default)]
pub(crate) struct Cancellation(pub(crate) Arc<CancellationToken>);

impl Cancellation {
    pub(crate) fn token(&self) -> &CancellationToken {
        &self.0
    }
}
