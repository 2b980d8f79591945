//! Making an error tell the truth about the payment, and not only about the call.

use errors_core::{Effect, ErrorCode, Result, ToolChainError};
use ledger::{Session, SessionId};

use super::arguments::Operation;
use super::{Call, view};

impl Call {
    /// Whether the call is about one payment, by its key or its session.
    pub(super) fn names_a_payment(&self) -> bool {
        // There is no operation when the called tool's file does not load.
        let opens = matches!(
            self.arguments.operation(),
            Ok(Operation::Pay | Operation::Initialize) | Err(_)
        );
        self.arguments.text("session_id").is_some() || (opens && self.arguments.key().is_some())
    }

    /// A call can fail for a reason of its own while an earlier one with its key has paid. An agent
    /// that was told `none` would then pay again.
    pub(super) async fn with_true_effect(&self, mut error: ToolChainError) -> ToolChainError {
        if !self.names_a_payment() {
            return error;
        }
        let session = match self.payment().await {
            Ok(Some(session)) if !session.ended_unlanded() => session,
            Ok(_) => return error,
            Err(_) => {
                error.hint.push_str(" Whether an earlier call paid cannot be looked up now.");
                return error.with_effect(Effect::Unknown);
            }
        };
        // A duplicate's `session_id` is the payment that it resembles.
        error.details.entry("session_id").or_insert(session.id.as_str().into());

        let effect = session.state.effect();
        let warning = match effect {
            Effect::None => return error,
            Effect::Applied => "This payment has been made: do not make it again under a new key.",
            Effect::Unknown => "This payment may have been made: do not start it under a new key.",
        };
        if error.code != ErrorCode::IdempotencyConflict && error.effect == Effect::None {
            error.hint = format!("{warning} {}", error.hint);
        }
        error.next.get_or_insert_with(|| view::verify_call(&session));
        error.with_effect(effect)
    }

    async fn payment(&self) -> Result<Option<Session>> {
        match self.arguments.text("session_id") {
            Some(id) => Ok(self.find_session(&SessionId::new(id)).await?.map(|(_, found)| found)),
            None => Ok(self.keyed_session().await?.map(|(_, found)| found)),
        }
    }
}
