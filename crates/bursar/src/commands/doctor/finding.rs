//! What one check found, and how it is shown.

use errors_core::{Redactor, ToolChainError, printable};
use serde_json::{Value, json};

use crate::advice;
use crate::terminal::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, wrap};

/// Where a summary starts: after the verdict and the check's name.
const MARGIN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Ok,
    Warning,
    Failure,
    /// It needs something that another check found broken.
    Skipped,
}

pub(super) struct Finding {
    pub(super) verdict: Verdict,
    check: &'static str,
    summary: String,
    note: Option<String>,
    fix: Option<String>,
    commands: Vec<String>,
    /// The summary's facts, for programs.
    details: Value,
}

impl Finding {
    pub(super) fn new(verdict: Verdict, check: &'static str, summary: impl Into<String>) -> Self {
        let (summary, details) = (summary.into(), json!({}));
        Self { verdict, check, summary, note: None, fix: None, commands: Vec::new(), details }
    }

    pub(super) fn failed(check: &'static str, error: &ToolChainError) -> Self {
        Self::new(Verdict::Failure, check, advice::problem(error))
            .with_fix(advice::fix(error))
            .with_details(json!({"code": error.code}))
    }

    pub(super) fn with_note(self, note: String) -> Self {
        Self { note: Some(note), ..self }
    }

    pub(super) fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub(super) fn with_commands(self, commands: impl Into<Vec<String>>) -> Self {
        Self { commands: commands.into(), ..self }
    }

    /// Adds the fields of the object `details`.
    pub(super) fn with_details(mut self, details: Value) -> Self {
        if let (Value::Object(known), Value::Object(more)) = (&mut self.details, details) {
            known.extend(more);
        }
        self
    }

    /// Commands are left alone: they hold no URL, and need their paths whole.
    pub(super) fn scrub(&mut self, redactor: &Redactor) {
        for text in [&mut self.summary].into_iter().chain(&mut self.note).chain(&mut self.fix) {
            *text = redactor.scrub(text).into_owned();
        }
        redactor.scrub_json(&mut self.details);
    }

    pub(super) fn json(&self) -> Value {
        let status = match self.verdict {
            Verdict::Ok => "ok",
            Verdict::Warning => "warning",
            Verdict::Failure => "failure",
            Verdict::Skipped => "skipped",
        };
        json!({
            "check": self.check, "status": status, "summary": self.summary,
            "fix": self.fix, "commands": self.commands, "details": self.details,
        })
    }

    pub(super) fn text(&self) -> String {
        let (style, verdict) = match self.verdict {
            Verdict::Ok => (GREEN, "ok"),
            Verdict::Warning => (YELLOW, "warn"),
            Verdict::Failure => (RED, "FAIL"),
            Verdict::Skipped => (DIM, "skip"),
        };
        let prose = [&self.summary].into_iter().chain(&self.note).chain(&self.fix);
        let commands = self.commands.iter().map(|it| format!("  {CYAN}{}{CYAN:#}", printable(it)));
        let lines: Vec<_> =
            prose.flat_map(|text| wrap(&printable(text), MARGIN)).chain(commands).collect();
        let lines = lines.join(&format!("\n{:MARGIN$}", ""));
        format!("{style}{verdict:<4}{style:#}  {BOLD}{:<8}{BOLD:#}  {lines}", self.check)
    }
}

#[cfg(test)]
mod tests;
