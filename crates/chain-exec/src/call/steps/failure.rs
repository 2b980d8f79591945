//! The errors of a run, and a step's error as the outer tool's.

use std::collections::BTreeSet;

use errors_core::{Advice, Effect, ErrorCode, ToolChainError, ValidationError};
use serde_json::Value;

use super::turn::Turn;
use crate::Run;
use crate::call::blame;
use crate::load::chain::Chain;

/// Marks a step that was not begun, because an earlier call may have run it.
pub(super) struct MayHaveRun;

pub(in crate::call) fn may_have_run() -> ToolChainError {
    let message = "An earlier call began it and stored no result, and it is not idempotent";
    ToolChainError::new(ErrorCode::ToolChainFailed, message)
        .with_cause("STEP_IN_DOUBT", "it may have run, so it is not run again")
        .with_effect(Effect::Unknown)
        .with_hint("")
        .with_extension(MayHaveRun)
}

/// For a value that a step cannot be made of.
pub(super) fn unfit(cause: &str, problem: String) -> ToolChainError {
    ToolChainError::new(ErrorCode::ToolChainFailed, &problem).with_cause(cause, problem).with_hint(
        "The step was not begun. A repeat has the same outputs of the steps before it, so tell the operator.",
    )
}

pub(super) fn changed(chain: &Chain) -> ToolChainError {
    let message =
        format!("The steps of `{}` that this run has taken have since been changed", chain.tool.id);
    let origin = chain.origin("/steps");
    ToolChainError::new(ErrorCode::ToolChainFailed, message)
        .with_cause("STEPS_CHANGED", "going on could take a step twice")
        .in_file(origin.link.label(), Some(origin.line))
        .with_hint(
            "Ask the operator to put those steps back as they were, and then repeat the call.",
        )
}

pub(super) fn cancelled() -> ToolChainError {
    ToolChainError::new(ErrorCode::ToolChainFailed, "The operator has cancelled this run")
        .with_cause("CANCELLED", "no further step will run")
        .with_hint("Ask the operator before you start it again.")
}

pub(super) fn unreadable(error: serde_json::Error) -> ToolChainError {
    ToolChainError::new(ErrorCode::StorageError, "The stored steps of this run cannot be read")
        .with_effect(Effect::Unknown)
        .with_source(error)
}

pub(super) fn conflict(chain: &Chain, earlier: &Run, fields: &BTreeSet<String>) -> ToolChainError {
    let names = Vec::from_iter(fields.iter().cloned());
    let message = match earlier.tool == chain.tool.id {
        true => format!("The key belongs to a run with another `{}`", names.join("` and `")),
        false => format!("The key belongs to a run of `{}`", earlier.tool),
    };
    let problem = |name: &String| ValidationError::new(name, "differs from the earlier call");
    let error = ToolChainError::new(ErrorCode::IdempotencyConflict, message)
        .with_detail("session_id", Value::Null)
        .with_detail("fields", names)
        .with_validation_errors(fields.iter().map(problem))
        .with_hint("This call did nothing. Repeat the earlier one exactly, or use a new key for a different job.");
    blame::on_arguments(chain, error)
}

/// `in_doubt` is the run's id, if only the operator can say whether the step ran.
pub(super) fn in_step(
    mut error: ToolChainError,
    chain: &Chain,
    turn: Turn<'_>,
    in_doubt: Option<&String>,
) -> ToolChainError {
    let (origin, id) = (chain.origin(&turn.template.pointer), &chain.tool.id);
    let is_about_arguments = !error.failed_at.validation_errors.is_empty();
    if error.code == ErrorCode::InvalidInput {
        error = with_outer_arguments(error, turn);
    }
    error.message = format!("Step `{turn}` of `{id}` failed: {}", error.message);
    // A line of the policy or of the step's own tool says more than the step's does.
    let at = &error.failed_at;
    let is_builtin = at.config_path.as_ref().is_some_and(|it| it.starts_with("builtin:"));
    if at.line.is_none()
        || is_builtin
        || (is_about_arguments && error.code != ErrorCode::ConfigValidationError)
    {
        error.failed_at.tool_id = Some(id.clone());
        error = error.in_file(origin.link.label(), Some(origin.line));
    }
    let advice = match (error.advice(), in_doubt) {
        (_, Some(run)) => {
            error = error.with_hint(format!(
                "The step may have run, so a repeat does not run it again. Ask the operator to find \
                 out, and to say so with `bursar runs resolve {run}`."
            ));
            Advice::STOP
        }
        // Only the outer tool goes on with the steps after this one.
        (Advice::Call { after, .. }, None) => Advice::Repeat { after },
        (advice, None) => advice,
    };
    let step_file = format!("{}:{}", origin.link.label(), origin.line);
    let error = if advice == error.advice() { error } else { error.with_advice(advice) };
    let error = error.with_detail("step", &*turn.step.id).with_detail("step_at", step_file);
    turn.item.into_iter().fold(error, |error, index| error.with_detail("item", index))
}

/// A step's tool may advise another key or other arguments, which would take the earlier steps again.
pub(super) fn after_effects(error: ToolChainError) -> ToolChainError {
    use ErrorCode::{InsufficientBalance, PolicyViolation};
    if error.retryable || matches!(error.code, PolicyViolation | InsufficientBalance) {
        return error;
    }
    error.with_hint(
        "This run's arguments can no longer change, and a repeat tries only this step again. \
         If that cannot help, tell the operator which steps have finished.",
    )
}

/// A step's argument is the caller's mistake only if the caller's own arguments alone went into it.
fn with_outer_arguments(mut error: ToolChainError, turn: Turn<'_>) -> ToolChainError {
    let (mut problems, mut is_callers) = (Vec::new(), true);
    for problem in std::mem::take(&mut error.failed_at.validation_errors) {
        let name = problem.field.split(['.', '[']).next().unwrap_or_default();
        let given = turn.template.get("with").and_then(|it| it.get(name));
        let given = given.filter(|it| it.references().next().is_none());
        let mut fields =
            Vec::from_iter(given.into_iter().flat_map(|it| it.arguments()).map(str::to_owned));
        if fields.is_empty() {
            is_callers = false;
            fields.push(format!("steps.{}.with.{}", turn.step.id, problem.field));
        }
        problems.extend(fields.into_iter().map(|field| {
            let mut renamed = problem.clone();
            renamed.field = field;
            renamed
        }));
    }
    error.failed_at.validation_errors = problems;
    if is_callers {
        return error;
    }
    (error.code, error.category) =
        (ErrorCode::ToolChainFailed, ErrorCode::ToolChainFailed.explain().category);
    error
        .with_cause(ErrorCode::InvalidInput, "the step's tool refused what the step gave it")
        .with_hint("The values in failed_at.validation_errors come from the tool's file, an earlier step or a budget. If you did not cause them, tell the operator.")
}
