//! How a command for the operator ends when it could not do its job.

use std::process::ExitCode;

use errors_core::{Envelope, Redactor, ToolChainError, printable};
use serde_json::json;

use crate::advice;
use crate::terminal::{complain, say_json};

/// Prints `error` without its secrets: on stderr, or for `--json` as the object that a call gives.
pub(super) fn fail(
    mut error: ToolChainError,
    redactor: &Redactor,
    json: bool,
) -> anyhow::Result<ExitCode> {
    error.hint = advice::fix(&error).to_owned();
    redactor.scrub_error(&mut error);
    if json {
        say_json(&json!(Envelope::new(Err(error), jiff::Timestamp::now().as_millisecond())))?;
    } else {
        complain(&format!("error: {}\n{}", printable(&advice::problem(&error)), error.hint));
    }
    Ok(ExitCode::FAILURE)
}
