//! `x402_pay_batch`: ordinary payments that are checked, held and approved together.

mod opening;
mod paying;
mod result;
mod rows;

use errors_core::{Effect, ErrorCode, Result, ToolChainError, excerpt};
use ledger::{Batch, BatchRow, Lane, ParentId, Session, State};
use serde_json::Value;

use self::opening::Opening;
use self::result::BatchState;
use self::rows::Row;
use super::Call;
use crate::async_ledger::AsyncLedger;

/// Each time that it is overtaken, another call with its key has got further.
const TRIES: usize = 3;

impl Call {
    pub(super) async fn pay_batch(&self) -> Result<Value> {
        let opening = self.begin_opening();
        let (rows, is_trial) = (self.rows()?, self.arguments.is_set("dry_run"));
        for _ in 0..TRIES {
            // A repeat needs no policy, wallet or cluster, so it learns the truth whatever is broken.
            let (mut state, is_repeat) = match self.keyed_batch().await? {
                Some(state) => (state.checked_against(&rows, self)?, true),
                None => match self.open_batch(self.new_batch(&rows)?, &rows, None).await? {
                    Opening::Opened(ledger, batch) => {
                        (BatchState::read(ledger, batch).await?, false)
                    }
                    Opening::Tried(result) => return Ok(result),
                    Opening::Overtaken => continue,
                },
            };
            let mut obstacle = None;
            let again = state.to_try_again(&rows, self.arguments.is_set("allow_duplicate"));
            if is_repeat && !again.is_empty() {
                match self.open_batch(state.batch.clone(), &rows, Some(again)).await {
                    Ok(Opening::Opened(ledger, batch)) => {
                        state = BatchState::read(ledger, batch).await?;
                    }
                    Ok(Opening::Tried(result)) => return Ok(result),
                    Ok(Opening::Overtaken) => continue,
                    // Rows that were skipped are as bad as before, and the result says why.
                    Err(error)
                        if error.code == ErrorCode::InvalidInput
                            && !state.sessions().any(Session::may_be_retried) => {}
                    Err(error) => obstacle = Some(error),
                }
            }
            if is_trial {
                return Ok(state.result(true, obstacle.map(|it| self.scrubbed(it))));
            }
            drop(opening);
            let obstacle = self.pay_rows(&state).await.or(obstacle);
            let state = BatchState::read(state.ledger, state.batch).await?;
            state.mark_reported().await;
            return Ok(state.result(is_repeat, obstacle.map(|it| self.scrubbed(it))));
        }
        Err(ToolChainError::new(
            ErrorCode::InvalidSessionState,
            "Other calls keep changing the batch",
        )
        .with_advice(errors_core::Advice::REPEAT))
    }

    /// The batch that the call names by its id, under either argument.
    pub(super) fn batch_id(&self) -> Option<ParentId> {
        let as_session = self.arguments.text("session_id").filter(|id| id.starts_with("batch_"));
        self.arguments.text("batch_id").or(as_session).map(ParentId::new)
    }

    pub(super) async fn verify_batch(&self, id: &ParentId) -> Result<Value> {
        Ok(self.named_batch(id).await?.result(false, None))
    }

    pub(super) async fn cancel_batch(&self, id: &ParentId) -> Result<Value> {
        let BatchState { ledger, batch, .. } = self.named_batch(id).await?;
        let id = id.clone();
        let cancelled = ledger.run(Lane::Write, move |it| it.cancel_members(&id, 0)).await?;
        Ok(BatchState::read(ledger, batch).await?.result(cancelled.is_empty(), None))
    }

    /// `error`, with the effect of the batch that the call is about, whatever the call itself did.
    pub(super) async fn with_effect_of_batch(&self, mut error: ToolChainError) -> ToolChainError {
        let found = async {
            self.wait_for_opening(self.key_name()).await?;
            match self.batch_id() {
                Some(id) => self.find_batch(&id).await,
                None => self.keyed_batch().await,
            }
        };
        let state = match found.await {
            Ok(Some(state)) => state,
            Ok(None) => return error,
            Err(_) => {
                error.hint.push_str(" Whether an earlier call paid cannot be looked up now.");
                return error.with_effect(Effect::Unknown);
            }
        };
        let has = |effect| state.sessions().any(|it| it.state.effect() == effect);
        let effect = [Effect::Unknown, Effect::Applied].into_iter().find(|&it| has(it));
        error = error.with_detail("batch_id", state.batch.id.as_str());
        let Some(effect) = effect else { return error };
        error.hint = format!(
            "Rows of this batch are paid, or may be: do not send them under a new key. {}",
            error.hint
        );
        error.with_effect(effect)
    }

    async fn keyed_batch(&self) -> Result<Option<BatchState>> {
        let (Some(key), Some(ledger)) = (self.arguments.key(), self.ledger().await?) else {
            return Ok(None);
        };
        let agent = self.agent.clone();
        let batch = ledger.run(Lane::Read, move |it| it.batch_by_key(&agent, &key)).await?;
        self.own(ledger, batch).await
    }

    async fn find_batch(&self, id: &ParentId) -> Result<Option<BatchState>> {
        let (Some(ledger), id) = (self.ledger().await?, id.clone()) else { return Ok(None) };
        let batch = ledger.run(Lane::Read, move |it| it.batch(&id)).await?;
        Ok(self.own(ledger, batch).await?.filter(|it| it.is_within(self)))
    }

    /// Another agent's batch is as good as none.
    async fn own(&self, ledger: AsyncLedger, batch: Option<Batch>) -> Result<Option<BatchState>> {
        let Some(batch) = batch.filter(|it| it.agent == self.agent) else { return Ok(None) };
        BatchState::read(ledger, batch).await.map(Some)
    }

    async fn named_batch(&self, id: &ParentId) -> Result<BatchState> {
        self.find_batch(id).await?.ok_or_else(|| {
            let id = excerpt(id.as_str(), 64);
            ToolChainError::new(ErrorCode::SessionNotFound, format!("You have no batch `{id}`"))
                .with_detail("session_id", id)
        })
    }

    fn scrubbed(&self, error: ToolChainError) -> ToolChainError {
        let mut error = self.resources.locate(error);
        self.context.redactor().scrub_error(&mut error);
        error
    }
}

impl BatchState {
    /// Fails unless the call asks for just what the batch did.
    fn checked_against(self, rows: &[Row], call: &Call) -> Result<Self> {
        let (stored, purpose) = (&self.batch.rows, call.arguments.text("purpose"));
        let differing = rows.iter().zip(stored).find(|(row, stored)| row.digest != stored.digest);
        let (field, how) = match differing {
            Some((row, _)) => ("payments", format!("differs in row {}", row.number)),
            None if rows.len() != stored.len() => ("payments", format!("has {}", rows.len())),
            None if purpose != self.batch.purpose.as_deref() => {
                ("purpose", "has another purpose".to_owned())
            }
            None if !self.is_within(call) => ("budget", "is under another budget".to_owned()),
            None => return Ok(self),
        };
        let message =
            format!("The key belongs to a batch of {} rows, and this call {how}", stored.len());
        Err(ToolChainError::new(ErrorCode::IdempotencyConflict, message)
            .with_detail("session_id", Value::Null)
            .with_detail("fields", vec![field])
            .with_detail("row", differing.map(|(row, _)| row.number))
            .with_validation_errors([errors_core::ValidationError::new(field, "differs from the earlier call")])
            .with_hint("This call paid nothing. Repeat the batch as it was, or send only new and corrected rows under a new key."))
    }

    fn is_within(&self, call: &Call) -> bool {
        let budgets = call.budgets();
        self.sessions().all(|it| it.is_within(&budgets))
    }

    /// Once nothing is under way, the rows that paid nothing. As for a single payment, the caller
    /// must first have been told, unless a row only ran out of time with nobody there to sign it.
    ///
    /// A skipped row needs a key of its own, or the caller may since have paid it under another.
    fn to_try_again<'a>(&self, rows: &'a [Row], allows_duplicates: bool) -> Vec<&'a Row> {
        if self.sessions().any(|it| it.state.is_live()) {
            return Vec::new();
        }
        let is_due = |it: &Session| {
            it.may_be_retried()
                && (it.reported || (it.state == State::Expired && !it.approval_timed_out()))
        };
        let may_pass = |row: &Row, stored: &BatchRow| {
            let is_duplicate =
                stored.mistakes.iter().any(|it| it.code == ErrorCode::DuplicatePayment);
            row.arguments.key().is_some() && (allows_duplicates || !is_duplicate)
        };
        let all = rows.iter().zip(&self.batch.rows).zip(&self.rows);
        all.filter(|((row, stored), session)| {
            session.as_ref().map_or_else(|| may_pass(row, stored), is_due)
        })
        .map(|((row, _), _)| row)
        .collect()
    }

    async fn mark_reported(&self) {
        if !self.sessions().any(|it| it.state.is_live()) {
            self.ledger.note_reported(&Vec::from_iter(self.sessions().cloned())).await;
        }
    }
}
