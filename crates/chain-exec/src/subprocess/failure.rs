//! The errors of a program that did not start, or did not succeed.

use std::io::{self, ErrorKind};
use std::process::ExitStatus;

use errors_core::{Advice, Category, Effect, ErrorCode, ToolChainError, excerpt, printable};

use super::plan::Plan;
use super::process::Ending;
use crate::limits::OUTPUT_EXCERPT_CHARS;

const ASK_THE_OPERATOR: &str = "Nothing ran. Ask the operator to install the program, or to \
                                correct `command` or `cwd` in failed_at.config_path.";
const SILENT: &str = "It printed nothing. If its status only means that it found nothing, ask the \
                      operator to add that status to `success_codes`.";

pub(super) fn never_started(plan: &Plan) -> ToolChainError {
    failed(plan, "was not started", "CANCELLED", "the call was cancelled")
        .with_hint("Nothing ran.")
        .with_advice(Advice::REPEAT)
}

pub(super) fn cannot_start(plan: &Plan, error: io::Error) -> ToolChainError {
    let (code, why) = match error.kind() {
        _ if !plan.cwd.is_dir() => ("FOLDER_NOT_FOUND", "its `cwd` is not a folder".into()),
        ErrorKind::NotFound if plan.program.is_absolute() && plan.program.is_file() => {
            ("COMMAND_NOT_FOUND", "the interpreter on its `#!` line was not found".into())
        }
        ErrorKind::NotFound if plan.name.contains(' ') => {
            ("COMMAND_NOT_FOUND", "no shell reads `command`, so put its arguments in `args`".into())
        }
        ErrorKind::NotFound => ("COMMAND_NOT_FOUND", "there is no such program".into()),
        ErrorKind::PermissionDenied => ("NOT_EXECUTABLE", "it may not be executed".into()),
        ErrorKind::ArgumentListTooLong => {
            let why = "its arguments are longer than the system allows";
            return failed(plan, &format!("cannot start: {why}"), "ARGUMENTS_TOO_LONG", why)
                .with_category(Category::Input)
                .with_hint("Nothing ran. Call again with shorter arguments.");
        }
        _ => ("CANNOT_START", error.to_string()),
    };
    failed(plan, &format!("cannot start: {why}"), code, &why)
        .with_hint(ASK_THE_OPERATOR)
        .with_source(error)
}

/// `stdout` and `stderr` are scrubbed already.
pub(super) fn after_start(
    plan: &Plan,
    ending: Ending,
    stdout: &str,
    stderr: &str,
) -> ToolChainError {
    let mut return_code = None;
    let was_cut_short = matches!(ending, Ending::TimedOut | Ending::Cancelled);
    let (error, advice) = match ending {
        Ending::Exited(status) => {
            return_code = status.code();
            let advice = match (stderr.trim(), stdout.trim()) {
                ("", "") => SILENT,
                ("", _) => "Read details.stdout, and correct what it names.",
                _ => "Read details.stderr, and correct what it names.",
            };
            (exited(plan, status, stderr), advice)
        }
        Ending::TimedOut => {
            let message = format!("`{}` ran out of time and was killed", printable(&plan.name));
            let error = ToolChainError::new(ErrorCode::Timeout, message)
                .with_category(Category::Runtime)
                .with_detail("timeout_ms", u64::try_from(plan.timeout.as_millis()).ok());
            (error, "Ask for less work at once, or ask the operator to raise the tool's `timeout`.")
        }
        Ending::Cancelled => (
            failed(plan, "was killed before it finished", "CANCELLED", "the call was cancelled"),
            "The call was cancelled, so there is no result.",
        ),
        Ending::Lost(error) => (
            failed(plan, "ended in an unknown way", "STATUS_UNKNOWN", &error.to_string()),
            "Give the operator the request_id.",
        ),
    };
    let error = error
        .with_detail("return_code", return_code)
        .with_detail("stderr", tail(stderr))
        .with_detail("stdout", tail(stdout));
    if plan.is_repeatable {
        return error.with_hint(advice).with_advice(Advice::repeat_if(was_cut_short));
    }
    let caution = "It may have done part of its work, so find out before you call again.";
    error
        .with_effect(Effect::Unknown)
        .with_hint(format!("{advice} {caution}"))
        .with_advice(Advice::STOP)
}

fn exited(plan: &Plan, status: ExitStatus, stderr: &str) -> ToolChainError {
    let (code, what) = match status.code() {
        Some(code) => ("COMMAND_FAILED", format!("exited with status {code}")),
        None => ("COMMAND_KILLED", format!("was ended by {status}")),
    };
    let last_words = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
    failed(plan, &what, code, &printable(&excerpt(last_words.unwrap_or(&what), 200)))
}

fn failed(plan: &Plan, what: &str, cause: &str, why: &str) -> ToolChainError {
    let message = format!("`{}` {what}", printable(&plan.name));
    ToolChainError::new(ErrorCode::ToolChainFailed, message).with_cause(cause, why)
}

/// Programs say what went wrong last.
fn tail(text: &str) -> String {
    match text.char_indices().nth_back(OUTPUT_EXCERPT_CHARS) {
        Some((at, dropped)) => format!("…{}", &text[at + dropped.len_utf8()..]),
        None => text.to_owned(),
    }
}
