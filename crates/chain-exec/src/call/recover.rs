//! Runs a primitive under its tool's retry, circuit breaker and fallbacks.

use std::sync::PoisonError;
use std::time::Duration;

use errors_core::{ErrorCode, Result, ToolChainError};
use resilience::{Deadline, Failure, fall_back};
use serde_json::{Map, Value};
use tokio::time::Instant;

use super::arguments::Arguments;
use super::blame::{self, Blame};
use super::prepare::{Prepared, prepare};
use super::{Call, guard};
use crate::CallContext;
use crate::load::chain::Chain;

impl Call {
    /// The answer of the tool, or else of one of its fallbacks, by the call's one deadline.
    pub(super) async fn recover(&self, blame: &Blame<'_>, config: &Value) -> Result<Value> {
        let (fallback, deadline) =
            (&self.fallbacks(blame.chain), Deadline::at(self.context.deadline()));
        let first = match self.persist(blame, config, deadline, fallback.len()).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        let (name, mut answer) = fall_back(first, fallback, deadline, |name, others| {
            self.stand_in(name, blame.arguments, others)
        })
        .await?;
        tracing::warn!(fallback = name, "a fallback answered");
        if let Some(answer) = answer.as_object_mut() {
            answer.insert("served_by".to_owned(), name.into());
        }
        Ok(answer)
    }

    /// One tool's attempts within its `own_limit` and the call's, with `others` still to try after it.
    async fn persist(
        &self,
        blame: &Blame<'_>,
        config: &Value,
        own_limit: Deadline,
        others: usize,
    ) -> Result<Value, Failure> {
        let Blame { chain, .. } = *blame;
        let last_outage =
            || chain.recovery.last_outage.lock().unwrap_or_else(PoisonError::into_inner);
        let permit = chain.recovery.breaker.admit().map_err(|open| {
            let mut error = ToolChainError::from(open);
            error.message = format!("`{}` has failed repeatedly, and is resting", chain.tool.id);
            error.failed_at.tool_id = Some(chain.tool.id.clone());
            last_outage().iter().fold(error, |error, (code, why)| error.with_cause(code, why))
        })?;
        let mut retry = chain.recovery.retry.clone();
        if permit.is_probe() {
            retry = retry.max_attempts(1);
        }

        // A server that hangs must not use up the fallbacks' time. But work that is not idempotent
        // is never cut short for them, since they could not take it over.
        let deadline = own_limit.min(Deadline::at(self.context.deadline()));
        let share = deadline.shared_with(others);
        let cut_off = if chain.may_cut_short { share } else { deadline };
        let given = (cut_off < own_limit).then(|| time_until(cut_off));
        let outcome = retry.run(share, |attempt| async move {
            let mut context = self.context.clone().with_deadline(cut_off.instant());
            (context.declared, context.share) = (chain.declared, given.or(context.share));
            context.redactor = chain.redactor(&self.context.redactor);
            context.is_last_attempt = attempt.is_last() && others == 0;
            if attempt.number() > 1 {
                tracing::debug!(attempt = attempt.number(), "trying again");
            }
            run_once(blame, config, &context).await
        });
        let outcome = outcome.await;

        match outcome.as_ref().map_err(Failure::error) {
            _ if self.context.cancellation().is_cancelled() => {}
            Err(error) if is_outage(error) && !chain.caller_picks_target() => {
                *last_outage() = Some((error.code, error.message.clone()));
                permit.failed();
            }
            // Even a refusal shows that the other side is there.
            Err(error) if error.code == ErrorCode::UpstreamError => permit.succeeded(),
            Err(_) => {}
            Ok(_) => permit.succeeded(),
        }
        outcome
    }

    /// A fallback's attempts. Its own fallbacks are not followed.
    async fn stand_in(
        &self,
        name: &str,
        original: &Arguments,
        others: usize,
    ) -> Result<Value, Failure> {
        let chain = self.snapshot.chains.get(name).ok_or_else(|| {
            let message = format!("`{name}` does not exist or does not load");
            Failure::skipped(ToolChainError::new(ErrorCode::ToolChainFailed, message))
        })?;
        let given = handed_over(original, chain);
        let Prepared { arguments, config, refusal } =
            prepare(chain, given, &self.snapshot.redactor).map_err(Failure::skipped)?;
        if let Some(refusal) = refusal {
            return Err(Failure::skipped(refusal));
        }
        let own_limit = Deadline::after(chain.primitive().time_limit(&config));
        let blame = Blame { chain, arguments: &arguments };
        self.persist(&blame, &config, own_limit, others).await
    }
}

/// In whole milliseconds, since it is shown.
pub(super) fn time_until(deadline: Deadline) -> Duration {
    let left = deadline.instant().saturating_duration_since(Instant::now());
    Duration::new(left.as_secs(), left.subsec_millis() * 1_000_000)
}

async fn run_once(
    blame: &Blame<'_>,
    config: &Value,
    context: &CallContext,
) -> Result<Value, Failure> {
    let (chain, primitive) = (blame.chain, blame.chain.primitive());
    guard::catch(chain, primitive.run(config.clone(), context)).await.map_err(|error| {
        let is_safe =
            primitive.may_repeat(config, context, &error) && !context.cancellation().is_cancelled();
        let error = blame::on_primitive(chain, blame.assign(error, None));
        Failure::of_idempotent(error).unless(!is_safe)
    })
}

/// The arguments that the fallback declares. Its own default beats the failed tool's.
fn handed_over(original: &Arguments, fallback: &Chain) -> Value {
    let wanted = fallback.parameters.by_name.iter();
    let wanted = wanted.filter(|(name, it)| !original.is_defaulted(name) || it.default().is_none());
    let given = wanted.filter_map(|(name, _)| Some((name.clone(), original.get(name)?.clone())));
    given.collect::<Map<_, _>>().into()
}

/// Whether the other side is at fault, and not the caller.
fn is_outage(error: &ToolChainError) -> bool {
    match error.code {
        ErrorCode::NetworkError | ErrorCode::Timeout => true,
        ErrorCode::UpstreamError => error.http_status().is_none_or(|status| status >= 500),
        _ => false,
    }
}
