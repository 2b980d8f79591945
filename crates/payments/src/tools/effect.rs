//! Making an error tell the truth about the payment, and not only about the call.

use std::time::Duration;

use errors_core::{Advice, Effect, ErrorCode, Result, ToolChainError};
use ledger::{Filter, Lane, Session, SessionId};

use super::arguments::Operation;
use super::{Call, PRIMITIVE, refusals, view};
use crate::async_ledger::AsyncLedger;
use crate::deadline::timed_out;
use crate::in_flight::Name;

const OPENING_PAUSE: Duration = Duration::from_millis(20);

impl Call {
    /// Whether the call is about one payment, by its key or its session.
    pub(super) fn names_a_payment(&self) -> bool {
        // There is no operation when the called tool's file does not load.
        let opens = matches!(
            self.arguments.operation(),
            Ok(Operation::Pay | Operation::PayBatch | Operation::Initialize | Operation::Fetch)
                | Err(_)
        );
        self.arguments.text("session_id").is_some()
            || self.batch_id().is_some()
            || (opens && self.arguments.key().is_some())
    }

    /// A call can fail for a reason of its own while an earlier one with its key has paid. An agent
    /// that was told `none` would then pay again.
    pub(super) async fn with_true_effect(&self, mut error: ToolChainError) -> ToolChainError {
        if self.arguments.operation() == Ok(Operation::PayBatch) || self.batch_id().is_some() {
            return self.with_effect_of_batch(error).await;
        }
        let session = match self.payment().await {
            Ok(Some(session)) if !self.may_see(&session) => {
                return error.with_effect(session.state.effect());
            }
            Ok(Some(session)) if !session.ended_unlanded() => session,
            Ok(Some(ended)) => return self.with_successor(error, &ended).await,
            Ok(None) if !self.is_missing_and_has_paid().await => return error,
            Ok(None) => {
                error.hint = format!(
                    "This tool has paid before, and this call may repeat one of those payments. \
                     List your payments before you pay it in another way. {}",
                    error.hint
                );
                return error.with_effect(Effect::Unknown);
            }
            _ => {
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
        let next = view::verify_call(&session);
        let advice = match error.advice() {
            // Only a repeat can bring a purchase's content.
            Advice::Repeat { after } if session.terms.kind.runs_unattended() => {
                Advice::Call { next, after }
            }
            Advice::Stop { status: None } => Advice::Stop { status: Some(next) },
            advice => advice,
        };
        error = error.with_advice(advice);
        if error.code != ErrorCode::IdempotencyConflict && error.effect == Effect::None {
            error.hint = format!("{warning} {}", error.hint);
        }
        error.with_effect(effect)
    }

    /// A session that paid nothing frees its key, and the advice to start again is then good only
    /// until a newer session has taken the key.
    async fn with_successor(&self, error: ToolChainError, ended: &Session) -> ToolChainError {
        match self.session_under(ended.key.clone()).await {
            Ok(Some((_, newer))) if !newer.ended_unlanded() => refusals::superseded(error, &newer),
            Ok(_) => error,
            Err(_) => error.with_hint(
                "This session paid nothing, but a later one with its key may have. Start again \
                 only with the same idempotency key.",
            ),
        }
    }

    async fn payment(&self) -> Result<Option<Session>> {
        if !self.names_a_payment() {
            return Ok(None);
        }
        let id = self.arguments.text("session_id").map(SessionId::new);
        self.wait_for_opening(id.clone().map(Name::Session).or_else(|| self.key_name())).await?;
        let found = match id {
            Some(id) => self.find_session(&id).await?,
            None => self.keyed_session().await?,
        };
        Ok(found.map(|(_, session)| session))
    }

    /// A client that gave up on a call repeats it, and the first may be about to write.
    pub(super) async fn wait_for_opening(&self, name: Option<Name>) -> Result<()> {
        while name.as_ref().is_some_and(|name| self.opening.has(name)) {
            if !self.deadline.outlasts(OPENING_PAUSE) {
                return Err(timed_out("an earlier call", self.time_limit));
            }
            tokio::time::sleep(OPENING_PAUSE).await;
        }
        Ok(())
    }

    /// A tool may make its key out of other arguments. While it is broken, renamed, hidden or not
    /// trusted, there is no telling whether this call repeats one of its payments.
    async fn is_missing_and_has_paid(&self) -> bool {
        let tool = self.context.tool();
        if self.chain.last().is_some_and(|id| id == PRIMITIVE) && self.arguments.operation().is_ok()
        {
            return false;
        }
        let Ok(Some(ledger)) = AsyncLedger::existing(&*self.resources).await else { return false };
        let (agent, mut filter) = (self.agent.clone(), Filter::newest(1));
        filter.tool = Some(tool.to_owned());
        let sessions =
            ledger.run(Lane::Browse, move |ledger| ledger.sessions(&agent, &filter)).await;
        !sessions.is_ok_and(|sessions| sessions.is_empty())
    }
}
