//! Where an argument may land, so that it stays data and never decides what runs.

use std::path::{Component, Path};

use config_file::pointer_keys;
use serde_json::Value;

use super::plan::is_relative_path;
use crate::Landing;
use crate::template::{Piece, Shape, Template};
use crate::value::spread;

const CHOOSES_THE_COMMAND: &str = "must not choose the command; the tool's file has to fix it";

/// Says briefly why the value may not go where it lands.
pub(super) fn check(landing: &Landing<'_>) -> Result<(), String> {
    let keys: Vec<String> = pointer_keys(landing.pointer).collect();
    let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
    let refusal = match keys.as_slice() {
        ["input_data", ..] => None,
        _ if has_nul(landing.value) => Some("must not contain a NUL character"),
        _ if !landing.is_argument => None,
        ["command", ..] | ["env"] => Some(CHOOSES_THE_COMMAND),
        ["env", name, ..] if chooses_code(name) => Some(CHOOSES_THE_COMMAND),
        ["cwd"] => in_folder(landing),
        ["args", place @ ..] => in_args(landing, place),
        _ => None,
    };
    refusal.map_or(Ok(()), |why| Err(why.to_owned()))
}

/// Deeper strings are written as JSON, which escapes it.
fn has_nul(value: &Value) -> bool {
    spread(value).iter().flat_map(spread).filter_map(Value::as_str).any(|it| it.contains('\0'))
}

/// Whether the system reads this variable to find a program or its libraries.
pub(super) fn chooses_code(name: &str) -> bool {
    name.eq_ignore_ascii_case("PATH") || name.starts_with("LD_") || name.starts_with("DYLD_")
}

fn in_folder(landing: &Landing<'_>) -> Option<&'static str> {
    if child(landing.config, "command").is_some_and(|it| is_relative_path(&fixed_text(it))) {
        return Some(CHOOSES_THE_COMMAND);
    }
    let text = landing.value.as_str()?;
    // Only the parts that touch this value can join with it to make a `..`.
    let (_, joined) = landing.before.rsplit_once('/').unwrap_or(("", landing.before));
    let following = landing.after.split('/').next().unwrap_or_default();
    let path = format!("{joined}{text}{following}");
    let climbs = Path::new(&path).components().any(|part| part == Component::ParentDir);
    let starts_at_root = Path::new(text).has_root() || (text.is_empty() && !landing.alone);
    (climbs || (landing.before.is_empty() && starts_at_root))
        .then_some("must be a relative path without `..`")
}

/// `place` is the way from `args` to the string that holds the placeholder.
fn in_args(landing: &Landing<'_>, place: &[&str]) -> Option<&'static str> {
    if !landing.before.is_empty() {
        return None;
    }
    let args = child(landing.config, "args")?;
    let items = args_of(args);
    let here = items.iter().position(|item| item.pointer == landing.pointer);
    // Anything deeper is inside a JSON text.
    let (earlier, rest) = items.split_at(here.or(place.is_empty().then_some(0))?);
    if earlier.iter().any(|item| is_end_of_options(item)) {
        return None;
    }
    let is_option = |value: &Value| value.as_str().is_some_and(|text| text.starts_with('-'));
    if spread(landing.value).iter().flat_map(spread).any(is_option) {
        return Some("must not start with `-`, which the command would read as an option");
    }
    let bares_a_dash = rest.first().is_some_and(|item| fixed_text(item).starts_with('-'));
    (*landing.value == "" && bares_a_dash)
        .then_some("must not be empty, or the command would read what follows it as an option")
}

/// The templates that each become at least one argument of the command.
fn args_of(args: &Template) -> Vec<&Template> {
    fn items(template: &Template) -> &[Template] {
        match &template.shape {
            Shape::List(items) => items,
            _ => std::slice::from_ref(template),
        }
    }
    items(args).iter().flat_map(items).collect()
}

fn is_end_of_options(item: &Template) -> bool {
    let Shape::Text(pieces) = &item.shape else { return false };
    matches!(pieces.as_slice(), [Piece::Literal(text)] if text == "--")
}

fn child<'a>(config: &'a Template, key: &str) -> Option<&'a Template> {
    let Shape::Map(map) = &config.shape else { return None };
    map.get(key)
}

/// A string as it would be if every argument in it were empty.
fn fixed_text(template: &Template) -> String {
    let pieces = template.pieces().into_iter();
    pieces
        .filter_map(|(_, piece)| match piece {
            Piece::Literal(text) | Piece::Variable(text) => Some(text.as_str()),
            _ => None,
        })
        .collect()
}
