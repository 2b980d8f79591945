//! A run as one call has it, and its way to and from the journal.

use std::collections::BTreeSet;
use std::sync::Arc;

use errors_core::{Effect, Result};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{Runner, Stop, failure};
use crate::call::arguments::Arguments;
use crate::journal::{Entry, now};
use crate::limits::RUN_BYTES;
use crate::plan::KEY;
use crate::{Run, RunStatus};

pub(super) struct Progress {
    pub(super) run: Run,
    /// Those of the call that began the run. In the journal they are the first entry.
    pub(super) arguments: Arc<Map<String, Value>>,
    pub(super) entries: Vec<Entry>,
    /// The entries that the journal lacks, as it takes them.
    unsaved: Vec<String>,
    bytes: usize,
    is_begun_in_journal: bool,
    /// Whether this call began the run.
    pub(super) is_fresh: bool,
    /// Whether this call has finished a step.
    pub(super) has_worked: bool,
}

impl Progress {
    /// An output that cannot be kept is null, and a later step that needs it fails.
    pub(super) fn push(&mut self, mut entry: Entry) {
        // With no journal, only the memory that it takes matters.
        let size = self.run.id.is_empty().then(|| least_size(&entry.output));
        if let Some(size) = size.filter(|size| self.bytes + size <= RUN_BYTES) {
            self.bytes += size;
            self.run.note(&entry);
            return self.entries.push(entry);
        }
        let mut text = serde_json::to_string(&entry).unwrap_or_default();
        // JSON can be written more deeply nested than it can be read.
        let is_deep = || {
            let brackets = text.bytes().filter(|it| matches!(it, b'[' | b'{')).count();
            brackets > 100 && serde_json::from_str::<Value>(&text).is_err()
        };
        if self.bytes + text.len() > RUN_BYTES || is_deep() {
            tracing::warn!(step = entry.step, "a step's output is too large to keep");
            entry.output = Value::Null;
            text = serde_json::to_string(&entry).unwrap_or_default();
        }
        self.bytes += text.len();
        self.run.note(&entry);
        self.entries.push(entry);
        self.unsaved.push(text);
    }

    /// Whether the journal has the step that has begun.
    pub(super) fn is_begun_in_journal(&self) -> bool {
        self.is_begun_in_journal && self.unsaved.is_empty()
    }

    pub(super) fn has_unsaved_step(&self) -> bool {
        !self.entries.is_empty() && !self.unsaved.is_empty()
    }

    /// `newer`, with the step that this call has finished unless another call has too.
    pub(super) fn rebased_on(self, mut newer: Self) -> Self {
        let saved = self.entries.len().saturating_sub(self.unsaved.len());
        if newer.run.id == self.run.id
            && newer.entries.len() == saved
            && !newer.run.status.is_final()
        {
            self.entries.into_iter().nth(saved).into_iter().for_each(|entry| newer.push(entry));
        }
        Self { has_worked: self.has_worked, ..newer }
    }
}

impl Runner<'_> {
    /// The run that `key` stands for, or else a new one.
    pub(super) async fn load(&self, key: &str, arguments: &Arguments) -> Result<Progress> {
        let mut asked = self.begin(key, arguments);
        let Some(journal) = self.journal else { return Ok(asked) };
        let stored = journal.load(self.call.context.agent(), key).await;
        let Some((mut run, texts)) = stored.map_err(|it| it.with_effect(Effect::Unknown))? else {
            return Ok(asked);
        };
        let fields = self.differences(&run, &asked.run);
        if fields.is_empty() || self.is_unattended() {
            return stored_progress(run, &texts).map_err(failure::unreadable);
        }
        if self.may_rebind(&run, &fields) && run.effect() != Effect::None {
            run.claims = asked.run.claims;
            return stored_progress(run, &texts).map_err(failure::unreadable);
        }
        // A run that failed with nothing done leaves its key as free as a refusal would.
        if run.status != RunStatus::Failed || run.effect() != Effect::None {
            return Err(run.amend(failure::conflict(self.chain, &run, &fields)));
        }
        (asked.run.id, asked.run.version) = (run.id, run.version);
        Ok(asked)
    }

    fn begin(&self, key: &str, arguments: &Arguments) -> Progress {
        let (context, values) = (&self.call.context, arguments.values());
        let named = self.plan.claims.iter().filter_map(|name| {
            let value = values.get(name)?.as_str()?.trim();
            (!value.is_empty()).then(|| (name.clone(), value.to_owned()))
        });
        let claims = context.caller.claims.iter().cloned().chain(named).collect();
        let (mut run, mut unsaved) = (Run { claims, ..Run::default() }, Vec::new());
        if self.journal.is_some() {
            (run.id, run.started_at) = (format!("run_{:016x}", fastrand::u64(..)), now());
            (run.agent, run.key) = (context.agent().to_owned(), key.to_owned());
            (run.tool, run.is_step) = (self.chain.tool.id.clone(), self.call.step.is_some());
            let is_telling = |(name, value): &(&String, &Value)| {
                let default = self.chain.parameters.by_name.get(*name).and_then(|it| it.default());
                *name != KEY && !self.plan.claims.contains(name) && default != Some(value)
            };
            let given = values.iter().filter(is_telling);
            run.digests = given.map(|(name, value)| (name.clone(), digest(value))).collect();
            unsaved.push(Value::from(values.clone()).to_string());
        }
        let (arguments, entries) = (Arc::new(values.clone()), Vec::new());
        Progress {
            run,
            arguments,
            entries,
            unsaved,
            bytes: 0,
            is_begun_in_journal: false,
            is_fresh: true,
            has_worked: false,
        }
    }

    /// The arguments in which a call differs. One that is bound by a claim may go on only with a run
    /// that is bound by it too.
    fn differences(&self, stored: &Run, asked: &Run) -> BTreeSet<String> {
        if stored.tool != asked.tool {
            return BTreeSet::from([KEY.to_owned()]);
        }
        let names = stored.digests.keys().chain(asked.digests.keys());
        let arguments = names.filter(|it| stored.digests.get(*it) != asked.digests.get(*it));
        let binds = |name: &str| self.chain.executor.implicit.iter().any(|it| it.declares(name));
        let claims = asked.claims.iter().filter(|it| binds(&it.0) && !stored.claims.contains(it));
        arguments.chain(claims.map(|it| &it.0)).cloned().collect()
    }

    /// Whether the rest of a run that has failed may go on under the claims that this call names.
    fn may_rebind(&self, stored: &Run, differences: &BTreeSet<String>) -> bool {
        let mut own =
            self.call.context.caller.claims.iter().filter(|it| self.plan.claims.contains(&it.0));
        stored.status == RunStatus::Failed
            && stored.unfinished.is_none()
            && differences.iter().all(|it| self.plan.claims.contains(it))
            && own.all(|it| stored.claims.contains(it))
    }

    pub(super) async fn save(&self, progress: &mut Progress) -> Result<(), Stop> {
        let Some(journal) = self.journal else { return Ok(()) };
        let (kept, mut next) = (progress.run.entries, progress.run.clone().next_version());
        next.entries += progress.unsaved.len();
        if !journal.save(&next, kept, progress.unsaved.clone()).await? {
            return Err(Stop::Overtaken);
        }
        progress.is_begun_in_journal = next.unfinished.is_some();
        (progress.run, progress.unsaved) = (next, Vec::new());
        Ok(())
    }

    /// Saves how the run stands, unless another call has got further and this one has nothing to add.
    pub(super) async fn save_and(&self, progress: &mut Progress, stop: Stop) -> Stop {
        match self.save(progress).await {
            Ok(()) => stop,
            Err(Stop::Overtaken) if !progress.has_unsaved_step() => stop,
            // What stopped the run says more than that it could not be noted.
            Err(Stop::Failed(_)) if matches!(stop, Stop::Failed(_)) => stop,
            Err(other) => other,
        }
    }
}

/// No more than its length as JSON.
fn least_size(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(least_size).sum(),
        Value::Object(members) => members.iter().map(|(key, it)| key.len() + least_size(it)).sum(),
        _ => 0,
    }
}

fn stored_progress(run: Run, texts: &[String]) -> serde_json::Result<Progress> {
    let arguments = texts.first().map(|it| serde_json::from_str(it)).transpose()?;
    let entries = texts.iter().skip(1).map(|it| serde_json::from_str(it));
    Ok(Progress {
        is_begun_in_journal: run.unfinished.is_some(),
        run,
        arguments: Arc::new(arguments.unwrap_or_default()),
        entries: entries.collect::<Result<_, _>>()?,
        unsaved: Vec::new(),
        bytes: texts.iter().skip(1).map(String::len).sum(),
        is_fresh: false,
        has_worked: false,
    })
}

/// It is stored, so this never changes.
pub(super) fn digest(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    format!("{:.32x}", Sha256::digest(sorted.to_string()))
}
