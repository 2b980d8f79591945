//! One call of a tool with steps, over all its repeats.

use std::collections::BTreeMap;

use errors_core::{Effect, ToolChainError};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How far a run has come. Its times are in milliseconds since 1970.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// What the operator calls it.
    pub id: String,
    /// Who called.
    pub agent: String,
    /// The agent's own name for it.
    pub key: String,
    /// The id of the tool that was called.
    pub tool: String,
    /// How often it has been saved.
    pub version: u32,
    /// Where it stands.
    pub status: RunStatus,
    /// When it began.
    pub started_at: i64,
    /// When it was last saved.
    pub updated_at: i64,
    /// When a server should go on with it unasked. `None` if only a repeat of the call may.
    pub wake_at: Option<i64>,
    /// The id that a step's tool gave to what it waits for.
    pub waits_for: Option<String>,
    /// The ids of the steps that have finished, or were skipped.
    pub finished: Vec<String>,
    /// The step that has begun, if it changes anything.
    pub unfinished: Option<UnfinishedStep>,
    /// Why it last stopped short.
    pub error: Option<ToolChainError>,
    /// Whether it is a step of another run, which alone goes on with it.
    pub(crate) is_step: bool,
    /// Whether a finished step has changed anything.
    pub(crate) has_effect: bool,
    /// Whether `error` came while no caller was there, and must be told before the step is tried again.
    pub(crate) is_untold: bool,
    /// How often a server has gone on with it since a step last finished.
    pub(crate) tries: u32,
    pub(crate) claims: Vec<(String, String)>,
    /// Of each argument that was given, so that a repeat which differs is noticed.
    pub(crate) digests: BTreeMap<String, String>,
    /// How many entries it has.
    pub(crate) entries: usize,
}

/// Where a [`Run`] stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// A step is under way, or the next is about to be.
    #[default]
    Running,
    /// A step has begun something that goes on by itself, such as a payment that needs approval.
    Waiting,
    /// A step has failed. A repeat of the call tries it again.
    Failed,
    /// A step that is not idempotent may have run. Only the operator can say whether it did.
    InDoubt,
    /// Every step has finished.
    Completed,
    /// The operator has called it off.
    Cancelled,
}

/// A step that has begun, and whose result is not stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UnfinishedStep {
    /// Its id.
    pub step: String,
    /// The id of its tool.
    pub tool: String,
    /// Which item of its `for_each` it is for, from 0.
    pub item: Option<usize>,
    /// Until then, the call that began it may still be at work on it.
    pub(crate) busy_until: i64,
    pub(crate) is_waiting: bool,
    pub(crate) effect: Effect,
}

/// What one step gave, for one item.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) step: String,
    pub(crate) tool: String,
    pub(crate) item: Option<usize>,
    /// Null if the step was skipped, or its result is not known or could not be kept.
    pub(crate) output: Value,
    pub(crate) has_effect: bool,
}

impl RunStatus {
    /// As it is written on the wire: `in_doubt`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
            Self::InDoubt => "in_doubt",
            Self::Completed => "completed",
            Self::Cancelled => "cancelled",
        }
    }

    /// Whether no step will ever run again.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled)
    }
}

impl Run {
    /// Whether its steps, taken together, have changed anything.
    pub fn effect(&self) -> Effect {
        match &self.unfinished {
            Some(step) => step.effect,
            None if self.has_effect => Effect::Applied,
            None => Effect::None,
        }
    }

    /// Its next version, once the operator has said whether the step in doubt ran. With it come
    /// the last two arguments of [`Journal::save`](super::Journal::save). `None` if none is in doubt.
    pub fn resolved(mut self, has_run: bool) -> Option<(Self, usize, Vec<String>)> {
        let UnfinishedStep { step, tool, item, .. } =
            self.unfinished.take().filter(|_| self.status == RunStatus::InDoubt)?;
        let (kept, mut entries) = (self.entries, Vec::new());
        if has_run {
            let entry = Entry { step, tool, item, output: Value::Null, has_effect: true };
            self.note(&entry);
            entries.push(serde_json::to_string(&entry).ok()?);
        }
        self.entries += entries.len();
        (self.status, self.error, self.wake_at) =
            (RunStatus::Running, None, (!self.is_step).then(now));
        Some((self.next_version(), kept, entries))
    }

    /// The same once the operator has called it off. `None` if it has ended already. `is_undone` says
    /// that the step which had begun has come to nothing.
    pub fn cancelled(mut self, is_undone: bool) -> Option<(Self, usize, Vec<String>)> {
        self.unfinished.take_if(|_| is_undone);
        let (kept, status) = (self.entries, RunStatus::Cancelled);
        (!self.status.is_final())
            .then(|| (Self { status, wake_at: None, ..self }.next_version(), kept, Vec::new()))
    }

    pub(crate) fn next_version(self) -> Self {
        Self { version: self.version + 1, updated_at: now(), ..self }
    }

    /// Takes account of a step that has finished.
    pub(crate) fn note(&mut self, entry: &Entry) {
        if entry.item.is_none() {
            self.finished.push(entry.step.clone());
        }
        self.has_effect |= entry.has_effect;
        (self.unfinished, self.waits_for, self.tries) = (None, None, 0);
    }

    /// Makes `error` tell of the whole run, whatever the call that met it did.
    pub(crate) fn amend(&self, mut error: ToolChainError) -> ToolChainError {
        if self.effect() != Effect::None && error.effect != Effect::Unknown {
            error.effect = self.effect();
        }
        // One with no key is in no journal.
        if self.version > 0 {
            if self.has_effect {
                let warning =
                    "Earlier steps have taken effect: do not start again under a new key.";
                error.hint = format!("{warning} {}", error.hint);
            }
            error = error.with_detail("run_id", &*self.id);
        }
        error.with_detail("finished_steps", self.finished.clone())
    }
}

pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
