//! One step, for one item: noting that it begins, calling its tool, and what comes of that.

use std::fmt;
use std::time::Duration;

use errors_core::{Category, Effect, ErrorCode, Result, ToolChainError};
use serde_json::{Map, Value};

use super::failure::{self, MayHaveRun, unfit};
use super::progress::{Progress, digest};
use super::resume::{MOST_TRIES, pause_after};
use super::values::Values;
use super::{Runner, Stop, from_now, paused};
use crate::journal::{Entry, now};
use crate::limits::GRACE;
use crate::load::chain::Chain;
use crate::plan::{KEY, Step};
use crate::template::Template;
use crate::value::as_plain_text;
use crate::{Completion, Draft, RunStatus, UnfinishedStep};

/// A longer key is hashed before a step's is made of it, so that this fits whatever takes it.
const LONGEST_KEY: usize = 128;
const LOOK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub(super) step: &'a Step,
    pub(super) template: &'a Template,
    pub(super) item: Option<usize>,
}

impl Turn<'_> {
    pub(super) fn is(self, step: &str, tool: &str, item: Option<usize>) -> bool {
        self.step.id == step && self.step.tool == tool && self.item == item
    }

    /// `None` unless the step has `for_each`.
    pub(super) fn items(self, values: &Values<'_>) -> Result<Option<Vec<Value>>> {
        let Some((list, most)) = self.template.get("for_each").zip(self.step.max_items) else {
            return Ok(None);
        };
        let list = values.strictly(list)?.unwrap_or_else(|| Vec::<Value>::new().into());
        // Programs and MCP servers give their JSON as text.
        let from_text = list
            .as_str()
            .and_then(|it| serde_json::from_str(&crate::json::with_exact_numbers(it)).ok());
        match from_text.unwrap_or(list) {
            Value::Array(items) if items.len() <= most => Ok(Some(items)),
            Value::Array(items) => {
                let problem =
                    format!("`for_each` has {} items, and `max_items` is {most}", items.len());
                Err(unfit("TOO_MANY_ITEMS", problem))
            }
            _ => Err(unfit("NOT_A_LIST", "the value of `for_each` is not a list".to_owned())),
        }
    }

    fn arguments(self, tool: &Chain, values: &Values<'_>, run_key: &str) -> Result<Value> {
        let with = self.template.get("with").map(|it| values.strictly(it)).transpose()?.flatten();
        let mut with = with.unwrap_or_else(|| Map::new().into());
        for (name, value) in with.as_object_mut().into_iter().flatten() {
            let wants_text = tool.parameters.by_name.get(name).is_some_and(|it| it.is_text());
            if wants_text && (value.is_number() || value.is_boolean()) {
                *value = as_plain_text(value).into_owned().into();
            }
        }
        if self.step.takes_key {
            let start =
                if run_key.len() > LONGEST_KEY { digest(&run_key.into()) } else { run_key.into() };
            with[KEY] = format!("{start}/{self}").into();
        }
        Ok(with)
    }

    fn entry(self, output: Value, has_effect: bool) -> Entry {
        let (step, tool) = (self.step.id.clone(), self.step.tool.clone());
        Entry { step, tool, item: self.item, output, has_effect }
    }
}

/// `pay`, or `pay[2]`. Keys are made of it, so this never changes.
impl fmt::Display for Turn<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.step.id)?;
        self.item.map_or(Ok(()), |index| write!(formatter, "[{index}]"))
    }
}

impl Runner<'_> {
    /// Adds the entry of `turn` to `progress`.
    pub(super) async fn take(
        &self,
        progress: &mut Progress,
        turn: Turn<'_>,
        values: &Values<'_>,
    ) -> Result<(), Stop> {
        let begun = progress.run.unfinished.as_ref();
        let tool = self.call.snapshot.chains.get(&turn.step.tool);
        let tool = tool.filter(|_| begun.is_none_or(|it| turn.is(&it.step, &it.tool, it.item)));
        let tool = tool.ok_or_else(|| failure::changed(self.chain))?;
        let may_have_run = begun.is_some_and(|it| !it.is_waiting);
        let condition = turn.template.get("if").filter(|_| begun.is_none());
        let arguments = match condition.map_or(Ok(true), |it| values.holds(it)) {
            Ok(true) => turn.arguments(tool, values, &progress.run.key),
            Ok(false) => {
                progress.push(turn.entry(Value::Null, false));
                return Ok(());
            }
            Err(error) => Err(error),
        };
        let arguments = match arguments {
            Ok(arguments) => arguments,
            Err(error) => return Err(self.fail(progress, turn, error, may_have_run).await),
        };
        self.note_beginning(progress, turn, tool).await?;
        tracing::debug!(step = %turn, "step begins");
        let error = match self.call.call_step(tool, arguments, &progress.run, may_have_run).await {
            Ok(output) => match tool.primitive().completion(Draft(&tool.config), &output) {
                Completion::Done => {
                    progress.push(turn.entry(output, !turn.step.is_harmless));
                    progress.has_worked = true;
                    return Ok(());
                }
                Completion::Waiting(members) => {
                    return Err(self.wait(progress, turn, members).await);
                }
                Completion::Failed(error) => {
                    error.with_chain(self.call.context.for_step(tool.ids(), &[]).chain())
                }
            },
            Err(error) => error,
        };
        if error.extension::<MayHaveRun>().is_some() && error.chain.len() <= self.depth_of(tool) {
            self.wait_for_other_call(progress).await?;
        }
        Err(self.fail(progress, turn, error, may_have_run).await)
    }

    /// How many ids the chain of a step with this tool has.
    fn depth_of(&self, tool: &Chain) -> usize {
        self.call.context.chain().len() + tool.links.len() + 1
    }

    /// Saves the step before, and that this one begins. Or else leaves it for a call that has the time.
    async fn note_beginning(
        &self,
        progress: &mut Progress,
        turn: Turn<'_>,
        tool: &Chain,
    ) -> Result<(), Stop> {
        if self.journal.is_none() {
            return Ok(());
        }
        let (left, run) = (self.time_left(), &mut progress.run);
        let is_late = progress.has_worked && left < self.call.started.elapsed() / 2;
        if is_late || self.call.context.is_stopping() {
            (run.status, run.wake_at) = (RunStatus::Running, self.wake_in(Duration::ZERO));
            let stop = Stop::Paused(paused(run, None));
            return Err(self.save_and(progress, stop).await);
        }
        let is_noted =
            run.unfinished.is_some() && (run.wake_at.is_some() || self.call.step.is_some());
        if is_noted || (turn.step.is_harmless && !progress.has_unsaved_step()) {
            return Ok(());
        }
        let run = &mut progress.run;
        if !turn.step.is_harmless {
            let own_limit = tool.primitive().time_limit(&Draft(&tool.config).fixed());
            run.unfinished.get_or_insert_with(|| UnfinishedStep {
                step: turn.step.id.clone(),
                tool: turn.step.tool.clone(),
                item: turn.item,
                busy_until: from_now(own_limit.min(left) + GRACE),
                is_waiting: false,
                effect: Effect::Unknown,
            });
        }
        (run.status, run.error) = (RunStatus::Running, None);
        run.wake_at = self.wake_in(left + GRACE * 2);
        let saved = self.save(progress).await;
        // Then nothing has begun, whatever this call's copy says.
        if saved.is_err() && !progress.is_begun_in_journal() {
            progress.run.unfinished = None;
        }
        saved
    }

    async fn wait(
        &self,
        progress: &mut Progress,
        turn: Turn<'_>,
        members: Map<String, Value>,
    ) -> Stop {
        let (run, waits_for) =
            (&mut progress.run, members.get("waits_for").and_then(Value::as_str));
        let is_noted = run.status == RunStatus::Waiting && run.waits_for.as_deref() == waits_for;
        (run.status, run.waits_for, run.error) =
            (RunStatus::Waiting, waits_for.map(str::to_owned), None);
        run.unfinished
            .iter_mut()
            .for_each(|it| (it.is_waiting, it.effect) = (true, Effect::Unknown));
        let stop = Stop::Paused(paused(run, Some((&turn.step.id, members))));
        if is_noted && !self.is_unattended() {
            return stop;
        }
        run.wake_at = self.wake_in(pause_after(run.tries));
        self.save_and(progress, stop).await
    }

    /// Returns once the call that began the step can no longer be at work on it.
    async fn wait_for_other_call(&self, progress: &Progress) -> Result<(), Stop> {
        let (run, Some(journal)) = (&progress.run, self.journal) else { return Ok(()) };
        while run.unfinished.as_ref().is_some_and(|it| now() < it.busy_until) {
            if self.time_left() < LOOK_INTERVAL || self.call.context.is_stopping() {
                return Err(Stop::Paused(paused(run, None)));
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
            let stored = journal.load(&run.agent, &run.key).await?;
            if stored.is_none_or(|(it, _)| it.version != run.version) {
                return Err(Stop::Overtaken);
            }
        }
        Ok(())
    }

    /// `had_begun` says whether an earlier call may have run the step.
    pub(super) async fn fail(
        &self,
        progress: &mut Progress,
        turn: Turn<'_>,
        error: ToolChainError,
        had_begun: bool,
    ) -> Stop {
        let (run, step) = (&mut progress.run, turn.step);
        // Only an error from the step's tool can know of that tool's earlier calls.
        let is_conclusive = step.keeps_books && !error.chain.is_empty();
        let is_ours = |it: &mut UnfinishedStep| turn.is(&it.step, &it.tool, it.item);
        let was_waiting = run.unfinished.as_ref().is_some_and(|it| it.is_waiting);
        if error.effect == Effect::None && (is_conclusive || !(had_begun || was_waiting)) {
            run.unfinished.take_if(is_ours);
        } else if let Some(unfinished) = &mut run.unfinished {
            (unfinished.busy_until, unfinished.is_waiting) = (0, false);
            unfinished.effect =
                if error.effect == Effect::Applied { error.effect } else { Effect::Unknown };
        }
        let tool = self.call.snapshot.chains.get(&step.tool);
        let is_repeatable = step.keeps_books || tool.is_some_and(|it| it.is_idempotent());
        let is_own_doubt = error.extension::<MayHaveRun>().is_some()
            && tool.is_some_and(|it| error.chain.len() <= self.depth_of(it));
        let is_in_doubt = is_own_doubt || (run.unfinished.is_some() && !is_repeatable);
        // A payment that is under way ends by itself, and the steps after it must then follow.
        let goes_on = !is_in_doubt
            && run.tries < MOST_TRIES
            && ((step.keeps_books && error.effect == Effect::Unknown)
                || (self.is_unattended() && may_pass(&error)));
        run.status = if is_in_doubt { RunStatus::InDoubt } else { RunStatus::Failed };
        run.wake_at = goes_on.then(|| self.wake_in(pause_after(run.tries))).flatten();
        // A repeat would ask its approvers again, or pay afresh, for a caller who only wants to know.
        run.is_untold = self.is_unattended() && step.pays && !goes_on && (was_waiting || had_begun);
        let mut error = failure::in_step(error, self.chain, turn, is_in_doubt.then_some(&run.id));
        if run.has_effect && !is_in_doubt {
            error = failure::after_effects(error);
        }
        self.call.context.redactor().scrub_error(&mut error);
        run.error = Some(error.clone());
        self.save_and(progress, error.into()).await
    }
}

/// Whether a later try may succeed with no new decision by the agent.
fn may_pass(error: &ToolChainError) -> bool {
    let is_operators =
        matches!(error.code, ErrorCode::ConfigValidationError | ErrorCode::PermissionDenied);
    is_operators
        || (error.retryable && !matches!(error.category, Category::Policy | Category::Transaction))
}
