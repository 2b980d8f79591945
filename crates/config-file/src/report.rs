//! Every mistake in one file, for a terminal and for an agent.

use std::sync::Arc;
use std::{fmt, io};

use errors_core::{Advice, ErrorCode, ToolChainError, ValidationError, printable};
use serde_json::Value;

use crate::Mistake;
use crate::excerpt::Excerpt;
use crate::outline::Place;

/// Every mistake in one file, in the order of the file.
///
/// It prints each in place, like a compiler, and converts into a `CONFIG_VALIDATION_ERROR`.
#[derive(Clone)]
pub struct Report {
    label: Arc<str>,
    text: Option<Arc<str>>,
    mistakes: Vec<Mistake>,
    is_transient: bool,
}

/// Whether `error` says that the process or the system has run out of memory or of open files.
pub fn is_shortage(error: &io::Error) -> bool {
    // ENFILE and EMFILE, for which the standard library has no kind.
    error.kind() == io::ErrorKind::OutOfMemory
        || (cfg!(unix) && matches!(error.raw_os_error(), Some(23 | 24)))
}

/// The error for a [shortage](is_shortage). `what` says what could not be done.
pub fn shortage(what: &str) -> ToolChainError {
    let reason = "there are too many open files, or too little memory";
    ToolChainError::new(ErrorCode::StorageError, format!("{what}: {reason}"))
        .with_detail("reason", reason)
        .with_hint("It will pass once other calls have ended.")
        .with_advice(Advice::REPEAT)
}

impl Report {
    pub(crate) fn new(label: Arc<str>, text: Option<Arc<str>>, mut mistakes: Vec<Mistake>) -> Self {
        mistakes.sort_by_key(|mistake| mistake.place.start);
        mistakes.dedup();
        Self { label, text, mistakes, is_transient: false }
    }

    /// A report of one problem with a file or folder as a whole.
    pub fn of_file(label: &str, problem: impl Into<String>) -> Self {
        Self::new(label.into(), None, vec![Mistake::at(Place::TOP, problem)])
    }

    /// A report that a file or folder could not be read.
    pub fn unreadable(label: &str, error: &io::Error) -> Self {
        let report = Self::of_file(label, format!("cannot be read: {error}"));
        Self { is_transient: is_shortage(error), ..report }
    }

    /// Whether nothing is known to be wrong with the file, and reading it again may succeed.
    pub fn is_transient(&self) -> bool {
        self.is_transient
    }

    /// The file's name.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The errors and the warnings.
    pub fn mistakes(&self) -> &[Mistake] {
        &self.mistakes
    }

    /// Whether any mistake is more than a warning.
    pub fn has_errors(&self) -> bool {
        self.errors().next().is_some()
    }

    /// Forgets the file's values and lines of text, for a file that may hold secrets.
    #[must_use]
    pub fn without_values(mut self) -> Self {
        self.text = None;
        self.mistakes.iter_mut().for_each(|mistake| mistake.value = Value::Null);
        self
    }

    fn errors(&self) -> impl Iterator<Item = &Mistake> {
        self.mistakes.iter().filter(|mistake| !mistake.is_warning())
    }

    fn show(&self, mistake: &Mistake, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if mistake.is_warning() { "warning" } else { "error" };
        let (line, column) = (mistake.line(), mistake.column());
        let margin = " ".repeat(line.to_string().len());
        write!(
            out,
            "{severity}: {mistake}\n{margin}--> {}:{line}:{column}",
            printable(&self.label)
        )?;
        if let Some(excerpt) = self.text.as_ref().and_then(|text| Excerpt::of(text, mistake.place))
        {
            write!(out, "\n{margin} |\n{line} | {}\n{margin} | {}", excerpt.line, excerpt.carets)?;
        }
        match mistake.help_text() {
            Some(help) => write!(out, "\n{margin} = help: {}", printable(help)),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, mistake) in self.mistakes.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { "\n\n" })?;
            self.show(mistake, out)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut report = out.debug_struct("Report");
        report.field("label", &self.label).field("mistakes", &self.mistakes).finish_non_exhaustive()
    }
}

impl std::error::Error for Report {}

/// Each error becomes a validation error, with its help and its line. Warnings are left out.
impl From<Report> for ToolChainError {
    fn from(report: Report) -> Self {
        let label = report.label();
        if report.is_transient {
            let what = format!("`{}` cannot be read just now", printable(label));
            return shortage(&what).in_file(label, None);
        }
        let mut message = format!("`{}` is not valid", printable(label));
        let first = report.errors().next();
        if let Some(first) = first {
            message += &format!(" at line {}: {first}", first.line());
        }
        if let more @ 1.. = report.errors().skip(1).count() {
            message += &format!(" (and {more} more)");
        }
        let problems = report.errors().map(|mistake| {
            let field = Some(mistake.field()).filter(|field| !field.is_empty()).unwrap_or("file");
            let problem = match mistake.help_text() {
                Some(help) => format!("{}; {help}", mistake.problem()),
                None => mistake.problem().to_owned(),
            };
            ValidationError::new(field, problem)
                .with_value(mistake.value().clone())
                .with_set_at(format!("{label}:{}", mistake.line()))
        });
        Self::new(ErrorCode::ConfigValidationError, message)
            .in_file(label, first.map(Mistake::line))
            .with_validation_errors(problems)
            .with_hint(format!(
                "No change of arguments will help. Ask the operator to correct `{label}`; `bursar \
                 check` shows each mistake in place."
            ))
    }
}
