//! Running a tool's steps, each as a call of its own.
//!
//! A run that has a key is saved before each step begins. Any number of calls, in any number of
//! processes, may work on one run at once. The journal takes one version at a time, so the first
//! result of a step stands, and only one call begins a step that is not idempotent.

mod failure;
mod progress;
mod resume;
mod turn;
mod values;

use std::sync::Arc;
use std::time::Duration;

use errors_core::{Result, ToolChainError, ValidationError};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

pub(super) use self::failure::may_have_run;
use self::progress::Progress;
use self::turn::Turn;
use self::values::{Values, fill_result};
use super::arguments::Arguments;
use super::{AsStep, Call, blame};
use crate::journal::now;
use crate::load::chain::Chain;
use crate::plan::{KEY, Plan};
use crate::template::Shape;
use crate::{CancellationToken, Journal, Run, RunStatus};

struct Runner<'a> {
    call: &'a Call,
    chain: &'a Chain,
    plan: &'a Plan,
    /// `None` if the run needs none.
    journal: Option<&'a dyn Journal>,
}

/// Why a call stops short of the last step.
enum Stop {
    /// Another call has saved the run meanwhile.
    Overtaken,
    /// The run goes on later. The caller is shown these members.
    Paused(Map<String, Value>),
    Failed(ToolChainError),
}

impl From<ToolChainError> for Stop {
    fn from(error: ToolChainError) -> Self {
        Self::Failed(error)
    }
}

impl Call {
    pub(super) async fn run_steps(
        &self,
        chain: &Chain,
        plan: &Plan,
        arguments: &Arguments,
        config: &Value,
    ) -> Result<Value> {
        let journal = self.snapshot.journal.as_deref().filter(|_| plan.is_durable);
        let key = config[KEY].as_str().unwrap_or_default().trim();
        if journal.is_some() && key.is_empty() {
            return Err(blame::on_arguments(chain, ValidationError::new(KEY, "required").into()));
        }
        let runner = Runner { call: self, chain, plan, journal };
        let mut progress = runner.load(key, arguments).await?;
        let is_repeat = progress.run.version > 0 && !progress.is_fresh;
        let outcome = loop {
            match runner.advance(&mut progress).await {
                Ok(result) => break Ok(result),
                Err(Stop::Paused(shown)) => break Ok(shown),
                Err(Stop::Failed(error)) => break Err(error),
                Err(Stop::Overtaken) => match runner.load(key, arguments).await {
                    Ok(newer) => progress = progress.rebased_on(newer),
                    Err(error) => break Err(error),
                },
            }
        };
        let mut result = outcome.map_err(|error| progress.run.amend(error))?;
        if journal.is_some() {
            result.insert("run_id".to_owned(), progress.run.id.into());
            result.insert("replayed".to_owned(), is_repeat.into());
        }
        Ok(result.into())
    }

    /// Not `async`, since the call that it makes may come back here.
    fn call_step(
        &self,
        tool: &Arc<Chain>,
        arguments: Value,
        run: &Run,
        may_have_run: bool,
    ) -> futures::future::BoxFuture<'static, Result<Value>> {
        let mut context = self.context.for_step(tool.ids(), &run.claims);
        context.redactor = tool.redactor(&self.snapshot.redactor);
        // A step that was cut off might never be known to have run or not.
        if run.version > 0 {
            context.caller = context.caller.with_cancel(CancellationToken::new());
        }
        let step = Some(AsStep { deadline: self.context.deadline(), may_have_run });
        let (snapshot, is_observed) = (Arc::clone(&self.snapshot), Arc::clone(&self.is_observed));
        let call = Self { snapshot, context, started: Instant::now(), is_observed, step };
        Box::pin(call.serve(Arc::clone(tool), arguments))
    }
}

impl Runner<'_> {
    /// Goes through the steps from the first, and makes those that have no entry yet.
    async fn advance(&self, progress: &mut Progress) -> Result<Map<String, Value>, Stop> {
        match progress.run.status {
            RunStatus::Completed => return Ok(self.result(progress)),
            RunStatus::Cancelled => return Err(failure::cancelled().into()),
            _ if self.is_unattended() && progress.run.wake_at.is_none() => {
                return Err(Stop::Paused(paused(&progress.run, None)));
            }
            _ if progress.run.is_untold && !self.is_unattended() => {
                (progress.run.is_untold, progress.run.wake_at) = (false, None);
                self.save(progress).await?;
                return Err(progress.run.error.clone().map_or(Stop::Overtaken, Stop::Failed));
            }
            _ => {}
        }
        let (mut outputs, mut position) = (Map::new(), 0);
        let templates = self.chain.config.get("steps").map_or(&[][..], |it| it.items());
        for (step, template) in self.plan.steps.iter().zip(templates) {
            let mut turn = Turn { step, template, item: None };
            let arguments = Arc::clone(&progress.arguments);
            let values = Values { arguments: &arguments, outputs: &outputs, item: None };
            let items = match turn.items(&values) {
                Ok(items) => items,
                Err(error) => return Err(self.fail(progress, turn, error, false).await),
            };
            let mut results = Vec::new();
            for index in 0..items.as_ref().map_or(1, Vec::len) {
                let item = items.as_ref().map(|items| (index, &items[index]));
                turn.item = item.map(|_| index);
                if position == progress.entries.len() {
                    self.take(progress, turn, &Values { item, ..values }).await?;
                }
                let entry = progress.entries.get_mut(position);
                let entry = entry.filter(|it| turn.is(&it.step, &it.tool, it.item));
                let output = &mut entry.ok_or_else(|| failure::changed(self.chain))?.output;
                // Only a run that has a journal can be overtaken, and so go through its entries again.
                results.push(if self.journal.is_some() { output.clone() } else { output.take() });
                position += 1;
            }
            if items.is_some() && !progress.run.finished.contains(&step.id) {
                progress.run.finished.push(step.id.clone());
            }
            let output = if items.is_some() { Some(results.into()) } else { results.pop() };
            outputs.insert(step.id.clone(), output.unwrap_or_default());
        }
        if position < progress.entries.len() || progress.run.unfinished.is_some() {
            return Err(failure::changed(self.chain).into());
        }
        let run = &mut progress.run;
        (run.status, run.wake_at, run.error) = (RunStatus::Completed, None, None);
        self.save(progress).await?;
        Ok(self.result_of(&progress.arguments, outputs))
    }

    /// The result of a run that an earlier call completed.
    fn result(&self, progress: &Progress) -> Map<String, Value> {
        if progress.entries.len() + 1 < progress.run.entries {
            let hint = "Every step has finished. That was so long ago that their outputs are no longer kept.";
            let members = [("status", RunStatus::Completed.as_str()), ("hint", hint)];
            return members.into_iter().map(|(name, it)| (name.to_owned(), it.into())).collect();
        }
        let lists = self.plan.steps.iter().filter(|it| it.max_items.is_some());
        let mut outputs = Map::from_iter(lists.map(|it| (it.id.clone(), json!([]))));
        for entry in &progress.entries {
            match (outputs.entry(&entry.step).or_insert(Value::Null), entry.item) {
                (Value::Array(results), Some(_)) => results.push(entry.output.clone()),
                (output, _) => output.clone_from(&entry.output),
            }
        }
        self.result_of(&progress.arguments, outputs)
    }

    fn result_of(
        &self,
        arguments: &Map<String, Value>,
        outputs: Map<String, Value>,
    ) -> Map<String, Value> {
        let mut result =
            Map::from_iter([("status".to_owned(), RunStatus::Completed.as_str().into())]);
        let Some(template) = self.chain.config.get("result") else {
            result.insert("steps".to_owned(), outputs.into());
            return result;
        };
        match (fill_result(template, arguments, outputs), &template.shape) {
            (Value::Object(members), Shape::Map(_)) => result.extend(members),
            (other, _) => _ = result.insert("result".to_owned(), other),
        }
        result
    }

    /// Whether a server is going on with this run by itself.
    fn is_unattended(&self) -> bool {
        self.call.context.caller.is_absent && self.call.step.is_none()
    }

    /// When a server should go on with the run. One that is a step of another goes on with that.
    fn wake_in(&self, pause: Duration) -> Option<i64> {
        self.call.step.is_none().then(|| from_now(pause))
    }

    fn time_left(&self) -> Duration {
        self.call.context.deadline().saturating_duration_since(Instant::now())
    }
}

fn from_now(time: Duration) -> i64 {
    now().saturating_add(i64::try_from(time.as_millis()).unwrap_or(i64::MAX))
}

/// What a caller is shown of a run that goes on later. `waiting` is a step, with what its tool said.
fn paused(run: &Run, waiting: Option<(&str, Map<String, Value>)>) -> Map<String, Value> {
    let mut shown = Map::from_iter([("status".to_owned(), RunStatus::Running.as_str().into())]);
    if let Some((step, members)) = waiting {
        shown.extend(members);
        shown.insert("step".to_owned(), step.into());
    }
    shown.insert("finished_steps".to_owned(), run.finished.clone().into());
    let hint = "It is not finished, and a running server goes on with it by itself. Repeat the call \
                with the same idempotency_key to see how it stands. Do not start it again under a new key.";
    shown.insert("hint".to_owned(), hint.into());
    shown
}
