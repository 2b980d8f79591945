//! Brief words for what a schema expected. They never repeat the value, which may be a secret.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError};
use serde_json::Value;

const IN_QUOTES: &str = "must be written without quotes, which make it text";

/// Help that names the one of `known` that `name` is most likely a misspelling of, if any.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let nearest = errors_core::nearest_names(name, known);
    nearest.first().map(|nearest| format!("did you mean `{nearest}`?"))
}

pub(crate) fn problem(error: &ValidationError<'_>) -> String {
    let unquoted = error.instance().as_str().and_then(|text| text.parse::<Value>().ok());
    let is_meant = |allowed: &Value| unquoted.as_ref() == Some(allowed);
    match error.kind() {
        Kind::Enum { options } if options.as_array().is_some_and(|it| it.iter().any(is_meant)) => {
            IN_QUOTES.into()
        }
        Kind::Constant { expected_value } if is_meant(expected_value) => IN_QUOTES.into(),
        Kind::Type { kind } => must_be(types(kind)),
        Kind::Enum { options } => {
            let options = options.as_array().into_iter().flatten().map(quoted);
            format!("must be one of {}", options.collect::<Vec<_>>().join(", "))
        }
        Kind::Constant { expected_value } => format!("must be {}", quoted(expected_value)),
        Kind::Minimum { limit } => format!("must be >= {limit}"),
        Kind::Maximum { limit } => format!("must be <= {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("must be > {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("must be < {limit}"),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
        Kind::MinLength { limit: 1 }
        | Kind::MinItems { limit: 1 }
        | Kind::MinProperties { limit: 1 } => "must not be empty".into(),
        Kind::MinLength { limit } => format!("must be at least {limit} characters"),
        Kind::MaxLength { limit } => format!("must be at most {}", count(*limit, "character")),
        Kind::MinItems { limit } => format!("must have at least {limit} items"),
        Kind::MaxItems { limit } => format!("must have at most {}", count(*limit, "item")),
        Kind::MinProperties { limit } => format!("must have at least {limit} keys"),
        Kind::MaxProperties { limit } => format!("must have at most {}", count(*limit, "key")),
        Kind::UniqueItems => "must not repeat an item".into(),
        Kind::Pattern { pattern } => format!("must match `{pattern}`"),
        Kind::Format { format } => format!("must be in the format `{format}`"),
        Kind::FalseSchema | Kind::Not { .. } => "not allowed".into(),
        Kind::OneOfMultipleValid { .. } => "must fit only one of the allowed forms".into(),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let here = error.instance_path().as_str();
            let expected: Option<Vec<_>> = context.iter().map(|it| wrong_type(it, here)).collect();
            match expected {
                Some(kinds) => must_be(kinds.into_iter().flat_map(types).collect()),
                None => "must fit one of the allowed forms".into(),
            }
        }
        _ => error.masked_with("the value").to_string(),
    }
}

pub(crate) fn help(error: &ValidationError<'_>) -> Option<String> {
    match (error.kind(), error.instance().as_ref()) {
        (Kind::Enum { options }, Value::String(given)) => {
            did_you_mean(given, options.as_array()?.iter().filter_map(Value::as_str))
        }
        _ => None,
    }
}

/// The type that one alternative of a schema wanted at `pointer`, if the value has another.
pub(crate) fn wrong_type<'a>(
    errors: &'a [ValidationError<'_>],
    pointer: &str,
) -> Option<&'a TypeKind> {
    errors.iter().find_map(|error| match error.kind() {
        Kind::Type { kind } if error.instance_path().as_str() == pointer => Some(kind),
        _ => None,
    })
}

pub(crate) fn types(kind: &TypeKind) -> Vec<JsonType> {
    match kind {
        TypeKind::Single(one) => vec![*one],
        TypeKind::Multiple(set) => set.iter().collect(),
    }
}

fn must_be(mut types: Vec<JsonType>) -> String {
    types.dedup();
    let names = types.into_iter().map(|kind| match kind {
        JsonType::Array => "an array",
        JsonType::Boolean => "a boolean",
        JsonType::Integer => "an integer",
        JsonType::Null => "null",
        JsonType::Number => "a number",
        JsonType::Object => "an object",
        JsonType::String => "a string",
    });
    format!("must be {}", names.collect::<Vec<_>>().join(" or "))
}

fn quoted(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("`{value}`"), |text| format!("`{text}`"))
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
