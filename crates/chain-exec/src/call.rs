//! The one path that every call takes.

mod arguments;
mod blame;
mod guard;
mod hidden;
mod prepare;
mod recover;
mod render;
mod steps;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use errors_core::{ErrorCode, Result, ToolChainError, excerpt, nearest_names, printable};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tracing::{Instrument, field};

use self::blame::Blame;
use self::prepare::{Prepared, prepare};
use crate::load::Snapshot;
use crate::load::chain::Chain;
use crate::{CallContext, Caller, EndedCall, GatedTool, ToolInfo, Toolbox, limits};

/// How much of a name that a caller made up is repeated.
const NAME_CHARS: usize = 100;

impl Toolbox {
    /// Calls a tool by its id or an alias. `arguments` is an object, or null for none.
    ///
    /// Dropping the future stops the work, unless the primitive [spends](crate::Primitive::spends).
    pub async fn call(&self, name: &str, arguments: Value, caller: Caller) -> Result<Value> {
        call(self, name, arguments, caller).await
    }
}

async fn call(toolbox: &Toolbox, name: &str, arguments: Value, caller: Caller) -> Result<Value> {
    let snapshot = &toolbox.snapshot();
    let found = snapshot.find(&caller.agent, name);
    let is_hidden = found.is_none() && snapshot.callable.contains_key(name);
    let found =
        found.unwrap_or_else(|| Err(not_found(snapshot, name, snapshot.offered(&caller.agent))));
    let mut context = match &found {
        Ok(chain) => CallContext::new(caller, chain.ids()),
        Err(error) => CallContext::new(caller, &error.chain),
    };
    context.redactor = match &found {
        Ok(chain) => chain.redactor(&snapshot.redactor),
        Err(_) => Arc::clone(&snapshot.redactor),
    };
    context.spending = toolbox.spending.clone();
    context.stopping = toolbox.stopping.clone();
    if found.is_err() {
        context.missing_tool = snapshot.id_of(name).to_owned();
    }
    // At the highest level, so that no log filter parts a line from its request id.
    let span = tracing::error_span!(
        "call",
        request_id = context.request_id(),
        agent = &*printable(context.agent()),
        tool = &*printable(&excerpt(&snapshot.redactor.scrub(name), NAME_CHARS)),
        session = field::Empty,
    );
    let call = Call {
        snapshot: Arc::clone(snapshot),
        context,
        started: Instant::now(),
        is_observed: Arc::default(),
        step: None,
    };
    async {
        if is_hidden {
            tracing::warn!("the tool exists, but this agent is not given it");
        }
        match found {
            Ok(chain) => call.serve(chain, arguments).await,
            Err(error) => call.conclude(Err(call.with_effect_of_key(error, arguments).await)),
        }
    }
    .instrument(span)
    .await
}

#[derive(Clone)]
struct Call {
    snapshot: Arc<Snapshot>,
    context: CallContext,
    started: Instant,
    /// Work that spends can outlast its deadline, and then concludes a second time.
    is_observed: Arc<AtomicBool>,
    /// Present if it is a step of another call.
    step: Option<AsStep>,
}

#[derive(Clone, Copy)]
struct AsStep {
    /// The outer call's.
    deadline: Instant,
    /// Whether an earlier call began this step, and stored no result.
    may_have_run: bool,
}

impl Call {
    async fn serve(mut self, chain: Arc<Chain>, given: Value) -> Result<Value> {
        let prepared = guard::catch(&chain, async {
            let mut prepared = prepare(&chain, given, &self.snapshot.redactor)?;
            let (fallbacks, is_step) = (&self.fallbacks(&chain), self.step.is_some());
            let tool = GatedTool { id: &chain.tool.id, fallbacks, is_step };
            let own_limit = chain.primitive().time_limit(&prepared.config);
            let outer = self.step.map(|it| it.deadline).filter(|it| *it < self.started + own_limit);
            let share = outer.map(|it| recover::time_until(resilience::Deadline::at(it)));
            let time_limit = share.unwrap_or(own_limit);
            let deadline = self.started + time_limit;
            if let Some(gate) = &self.snapshot.gate {
                let verdict = timeout_at(deadline, gate.admit(self.context.agent(), tool)).await;
                let verdict =
                    verdict.unwrap_or_else(|_| Err(guard::not_admitted(&chain, time_limit)));
                prepared.refusal = verdict.err().or(prepared.refusal);
            }
            Ok((prepared, time_limit, share))
        });
        let (prepared, time_limit, share) = match prepared.await {
            Ok(prepared) => prepared,
            Err(error) => return self.conclude(Err(blame::on_primitive(&chain, error))),
        };
        let deadline = self.started + time_limit;
        self.context = self.context.with_deadline(deadline);
        self.context.share = share;
        self.context.retry = chain.recovery.retry.clone();

        // A step must be given up first, so that the error can name it.
        let give_up = deadline + limits::GRACE * if chain.plan.is_some() { 2 } else { 1 };
        // It is large, and would be copied into each future around it.
        let work = Box::pin(self.clone().perform(Arc::clone(&chain), prepared));
        let answer = if chain.runs_to_its_end() {
            // A task of its own: neither a caller who leaves nor the deadline can stop it halfway.
            let (sender, receiver) = oneshot::channel();
            self.context.finish_before_stopping(async move { drop(sender.send(work.await)) });
            timeout_at(give_up, receiver).await.ok().and_then(Result::ok)
        } else {
            timeout_at(give_up, work).await.ok()
        };
        answer.unwrap_or_else(|| {
            self.conclude(Err(blame::on_primitive(&chain, guard::timed_out(&chain, time_limit))))
        })
    }

    async fn perform(self, chain: Arc<Chain>, prepared: Prepared) -> Result<Value> {
        let Prepared { arguments, config, refusal } = prepared;
        let blame = Blame { chain: &chain, arguments: &arguments };
        let outcome = guard::catch(&chain, async {
            let primitive = chain.primitive();
            if self.step.is_some_and(|it| it.may_have_run) {
                let is_repeatable = primitive.is_repeatable(&config, &self.context).await;
                if !is_repeatable.unwrap_or(chain.is_idempotent()) {
                    return Err(steps::may_have_run());
                }
            }
            match refusal {
                None if let Some(plan) = &chain.plan => {
                    self.run_steps(&chain, plan, &arguments, &config).await
                }
                // Whatever spends does its own recovery, where it can see what was paid.
                None if primitive.spends() => {
                    primitive.run(config, &self.context).await.map_err(|it| blame.assign(it, None))
                }
                None => self.recover(&blame, &config).await,
                Some(refusal) => {
                    let amended = primitive.refuse(config, &self.context, refusal.clone()).await;
                    Err(blame.assign(amended, Some(&refusal)))
                }
            }
        });
        let outcome = outcome.await.map(|result| self.without_dead_ends(&chain, result));
        self.conclude(outcome.map_err(|error| blame::on_primitive(&chain, error)))
    }

    /// A tool that is broken or gone now may have paid earlier, under a key that this call repeats.
    async fn with_effect_of_key(&self, mut error: ToolChainError, given: Value) -> ToolChainError {
        for spender in &self.snapshot.spenders {
            error = spender.refuse(given.clone(), &self.context, error).await;
        }
        error
    }

    /// Makes an outcome fit to leave the process, and logs it.
    fn conclude(&self, outcome: Result<Value>) -> Result<Value> {
        let redactor = &self.snapshot.redactor;
        let elapsed_ms = u64::try_from(self.started.elapsed().as_millis()).unwrap_or(u64::MAX);
        let mut error = match outcome {
            Ok(mut result) => {
                redactor.scrub_json(&mut result);
                if self.step.is_none() {
                    tracing::info!(elapsed_ms, "call succeeded");
                    self.observe(None);
                }
                return Ok(result);
            }
            // A step's chain goes on from the outer tool's.
            Err(error) if error.chain.starts_with(self.context.chain()) => error,
            Err(error) => error.with_chain(self.context.chain()),
        };
        // The outer call does the rest.
        if self.step.is_some() {
            return Err(error);
        }
        error = self.without_dead_end(error);
        error.request_id = Some(self.context.request_id().to_owned());
        if let more @ 1.. = error.failed_at.validation_errors.len().saturating_sub(limits::PROBLEMS)
        {
            error.failed_at.validation_errors.truncate(limits::PROBLEMS);
            error = error.with_detail("more_problems", more);
        }
        redactor.scrub_error(&mut error);

        let cause = error.full_cause();
        let cause = cause.as_deref().map(|cause| redactor.scrub(cause));
        let config_path = error.failed_at.config_path.as_deref().map(printable);
        macro_rules! log {
            ($level:ident) => {
                tracing::$level!(
                    code = %error.code,
                    effect = error.effect.as_str(),
                    config_path = config_path.as_deref(),
                    cause = cause.as_deref(),
                    elapsed_ms,
                    "call failed: {}",
                    printable(&error.message),
                )
            };
        }
        if error.code == ErrorCode::InternalError {
            log!(error)
        } else {
            log!(warn)
        }
        self.observe(Some(&error));
        Err(error)
    }

    fn observe(&self, error: Option<&ToolChainError>) {
        if self.is_observed.swap(true, Ordering::Relaxed) {
            return;
        }
        let tool = self.context.chain().first().map(String::as_str);
        let call = EndedCall { tool, duration: self.started.elapsed(), error };
        self.snapshot.observers.iter().for_each(|observer| observer.call_ended(call));
    }
}

pub(crate) fn not_found<'a>(
    snapshot: &Snapshot,
    name: &str,
    known: impl Iterator<Item = &'a ToolInfo>,
) -> ToolChainError {
    let nearest = nearest_names(name, known.map(|tool| tool.name.as_str()));
    let name = snapshot.redactor.scrub(name);
    let message = format!("No tool is named `{}`", printable(&excerpt(&name, NAME_CHARS)));
    let error = ToolChainError::new(ErrorCode::ToolNotFound, message);
    let mut error = match nearest.first() {
        Some(likeliest) => error.with_hint(format!(
            "If you meant `{likeliest}`, call it by that name. Otherwise list the tools again."
        )),
        None => error,
    };
    if let Some(hint) = &snapshot.unpinned_hint {
        error.hint = format!("{} {hint}", error.hint);
    }
    error.with_detail("nearest", nearest)
}
