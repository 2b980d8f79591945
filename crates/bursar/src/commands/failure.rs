//! How a command for the operator ends when it could not do its job.

use std::process::ExitCode;

use errors_core::{Redactor, ToolChainError, printable};

use crate::advice;
use crate::terminal::{complain, say_outcome};

/// Prints `error` without its secrets: on stderr, or for `--json` as the object that a call gives.
pub(super) fn fail(
    mut error: ToolChainError,
    redactor: &Redactor,
    json: bool,
) -> anyhow::Result<ExitCode> {
    error.hint = advice::fix(&error).to_owned();
    redactor.scrub_error(&mut error);
    if json {
        say_outcome(Err(error))?;
    } else {
        complain(&format!("error: {}\n{}", printable(&advice::problem(&error)), error.hint));
    }
    Ok(ExitCode::FAILURE)
}

/// Ends as clap does on bad usage, for what only a command can find fault with.
pub(super) fn misuse(complaint: &str) -> ExitCode {
    complain(complaint);
    ExitCode::from(2)
}
