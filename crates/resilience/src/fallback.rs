//! Handing failed work to alternatives.

use errors_core::{Effect, Result};
use serde_json::Value;

use crate::{Deadline, Failure};

/// Tries `alternatives` in order after `first` failed, for as long as each failure may be repeated
/// and had no effect, and there is time. Returns the name and answer of the one that succeeded.
///
/// `work` gets a name and the number of alternatives after it. If none succeeds, the error is the
/// first failure's, unless an alternative may have had an effect, which matters more. Either way
/// `details.fallbacks` lists those that were tried.
pub async fn fall_back<'a, T, F>(
    first: Failure,
    alternatives: &'a [impl AsRef<str>],
    deadline: Deadline,
    mut work: impl FnMut(&'a str, usize) -> F,
) -> Result<(&'a str, T)>
where
    F: Future<Output = Result<T, Failure>>,
{
    let (mut error, mut may_go_on) = (first.error, first.may_repeat);
    let mut tried: Vec<Value> = Vec::new();
    for (index, name) in alternatives.iter().map(AsRef::as_ref).enumerate() {
        if !may_go_on
            || error.effect != Effect::None
            || !deadline.outlasts(std::time::Duration::ZERO)
        {
            break;
        }
        let mut failure = match work(name, alternatives.len() - index - 1).await {
            Ok(answer) => return Ok((name, answer)),
            Err(failure) => failure,
        };
        tried.push(failure.record("tool", name));
        may_go_on = failure.may_repeat;
        if failure.error.effect != Effect::None {
            failure.error.details.extend(error.details.remove_entry("attempts"));
            error = failure.error.with_cause(error.code, &error.message);
        }
    }
    Err(if tried.is_empty() { error } else { error.with_detail("fallbacks", tried) })
}

#[cfg(test)]
mod tests;
