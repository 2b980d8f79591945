//! `${NAME}` and `${NAME:-default}` in the config's text.

use std::collections::HashMap;

pub type Environment = HashMap<String, String>;

/// The process's variables, but for those that are not text.
pub fn environment() -> Environment {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// No message names the variable, since an agent may read it. The line and column do.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum ExpandError {
    #[error("uses an environment variable that is not set")]
    Unset,
    #[error("has a `${{` that does not start `${{NAME}}` or `${{NAME:-default}}`")]
    Malformed,
}

/// Replaces each variable in `text`. What it puts in is never expanded again.
pub(super) fn expand(mut text: &str, environment: &Environment) -> Result<String, ExpandError> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        let (inside, after) = rest.split_once('}').ok_or(ExpandError::Malformed)?;
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
        if !is_name(name) || inside.contains('{') {
            return Err(ExpandError::Malformed);
        }
        let value = environment.get(name).filter(|value| default.is_none() || !value.is_empty());
        expanded += before;
        expanded += value.map(String::as_str).or(default).ok_or(ExpandError::Unset)?;
        text = after;
    }
    Ok(expanded + text)
}

/// Whether `text` is `${NAME}` and no more, so that it gives away nothing of its value.
pub(super) fn is_one_variable(text: &str) -> bool {
    text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_name)
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests;
