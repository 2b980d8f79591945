//! Traces a bad config value back to the argument or the line of a file that supplied it.

use std::collections::HashSet;

use errors_core::{ErrorCode, ToolChainError, ValidationError};
use indexmap::IndexSet;
use serde_json::Value;

use super::arguments::Arguments;
use super::render::is_left_out;
use crate::load::chain::{Chain, Origin};
use crate::template::{Piece, Shape, Template};

pub(super) struct Blame<'a> {
    pub(super) chain: &'a Chain,
    pub(super) arguments: &'a Arguments,
}

/// What supplied a value of the rendered config.
pub(super) enum Source<'a> {
    /// It is this argument, or lies inside it: the first so many keys lead to the argument.
    Argument(&'a str, usize),
    /// These arguments went into it.
    Arguments(IndexSet<&'a str>),
    File(Origin<'a>),
    /// No link sets it.
    Nothing,
}

impl<'a> Blame<'a> {
    /// The source of the value, or with `of_key` of the key, that `keys` lead to. Also whether the
    /// environment went into the value, so that it must not be shown.
    pub(super) fn source(&self, keys: &[String], of_key: bool) -> (Source<'a>, bool) {
        let (mut template, mut depth) = (&self.chain.config, 0);
        for key in keys {
            let child = match &template.shape {
                Shape::Map(map) => map.get(key),
                Shape::List(items) => key.parse().ok().and_then(|index| {
                    items.iter().filter(|item| !is_left_out(item, self.arguments)).nth(index)
                }),
                Shape::Fixed(_) | Shape::Text(_) => break,
            };
            let Some(child) = child else { return (Source::Nothing, false) };
            (template, depth) = (child, depth + 1);
        }
        let private = template.pieces().iter().any(|(_, it)| matches!(it, Piece::Variable(_)));
        let source = if of_key && depth == keys.len() {
            Source::File(self.chain.origin(&template.pointer))
        } else {
            self.source_of(template, depth)
        };
        (source, private)
    }

    fn source_of(&self, template: &'a Template, depth: usize) -> Source<'a> {
        let passed = template.arguments().filter(|name| !self.arguments.is_defaulted(name));
        let passed: IndexSet<&str> = passed.collect();
        match (template.lone_argument(), passed.is_empty()) {
            (Some(name), false) => Source::Argument(name, depth),
            (None, false) => Source::Arguments(passed),
            (lone, true) => {
                Source::File(match lone.and_then(|name| self.chain.parameters.by_name.get(name)) {
                    Some(defaulted) => defaulted.link.origin(&defaulted.pointer),
                    None => self.chain.origin(&template.pointer),
                })
            }
        }
    }

    /// Restates a primitive's error in terms of arguments and files. `refusal` is what the engine
    /// had found by itself, if the error comes from `refuse`.
    pub(super) fn assign(
        &self,
        mut error: ToolChainError,
        refusal: Option<&ToolChainError>,
    ) -> ToolChainError {
        let engine = refusal.map_or(&[][..], |it| &it.failed_at.validation_errors);
        let path = &error.failed_at.config_path;
        let unamended = refusal.is_some_and(|it| it.failed_at == error.failed_at);
        if unamended
            || (path.is_some() && refusal.is_none_or(|it| it.failed_at.config_path != *path))
        {
            return error;
        }

        // What the engine found stands, and comes first. The primitive never saw the values that
        // the engine refused, so all it could add about them is that they are missing.
        let reported = std::mem::take(&mut error.failed_at.validation_errors);
        let known: HashSet<&str> = engine.iter().map(|problem| problem.field.as_str()).collect();
        let is_news = |problem: &ValidationError| {
            !known.contains(&*problem.field) && !self.arguments.is_refused(&problem.field)
        };
        let verbatim: HashSet<_> = engine.iter().map(|it| (&it.field, &it.error)).collect();
        let (mut problems, mut only_files, mut first_file) =
            (engine.to_vec(), engine.is_empty(), None);
        for problem in reported.iter().filter(|it| !verbatim.contains(&(&it.field, &it.error))) {
            let (renamed, file) = self.rename(problem.clone());
            only_files &= file.is_some();
            first_file = first_file.or(file);
            problems.extend(renamed.into_iter().filter(is_news));
        }
        // No change of arguments can cure a config that the engine refused.
        if let Some(refusal) = refusal.filter(|_| error.code == ErrorCode::InvalidInput) {
            (error.code, error.category) = (refusal.code, refusal.category);
            if refusal.code != ErrorCode::InvalidInput {
                error.message.clone_from(&refusal.message);
                error.hint.clone_from(&refusal.hint);
            }
        }
        if error.code == ErrorCode::InvalidInput && (problems != reported || refusal.is_some()) {
            error.message = ToolChainError::invalid_input(problems.clone()).message.clone();
        }
        error.failed_at.validation_errors = problems;
        match (first_file.filter(|_| only_files), refusal) {
            (Some(origin), _) => on_file(error, origin),
            (None, Some(refusal)) if refusal.code == error.code => {
                let at = &refusal.failed_at;
                error.failed_at.tool_id.clone_from(&at.tool_id);
                error.failed_at.config_path.clone_from(&at.config_path);
                error.failed_at.line = at.line;
                error
            }
            (None, _) if error.code == ErrorCode::InvalidInput => on_arguments(self.chain, error),
            (None, _) => error,
        }
    }

    /// A problem with a config key as problems with arguments, or as one with a line of a file.
    fn rename(&self, mut problem: ValidationError) -> (Vec<ValidationError>, Option<Origin<'a>>) {
        let field = problem.field.clone();
        let keys = field.split(['.', '[']).map(|key| key.trim_end_matches(']').to_owned());
        let keys: Vec<String> = keys.collect();
        let (source, private) = self.source(&keys, false);
        if private {
            problem.value = Value::Null;
        }
        let named = |field: String| {
            let mut renamed = problem.clone();
            renamed.field = field;
            renamed
        };
        let origin = match source {
            Source::Argument(name, depth) => {
                let inside = field.match_indices(['.', '[']).nth(depth.saturating_sub(1));
                let inside = inside.and_then(|(at, _)| field.get(at..)).unwrap_or_default();
                return (vec![named(format!("{name}{inside}"))], None);
            }
            Source::Arguments(names) => {
                return (names.into_iter().map(|name| named(name.into())).collect(), None);
            }
            // A built-in sets every key that its primitive needs, so this is not the name of one.
            Source::Nothing if self.chain.links.iter().any(|link| link.is_builtin) => {
                return (vec![problem], None);
            }
            Source::Nothing => self.chain.tool.origin("/config"),
            Source::File(origin) => origin,
        };
        (vec![named(format!("config.{field}")).with_set_at(origin.place())], Some(origin))
    }
}

/// The caller can do nothing about a value that a file set, so it is no longer their mistake.
fn on_file(mut error: ToolChainError, origin: Origin<'_>) -> ToolChainError {
    let (id, label) = (&origin.link.id, origin.link.label());
    if error.code == ErrorCode::InvalidInput {
        let summary = ValidationError::summary(&error.failed_at.validation_errors);
        error.code = ErrorCode::ConfigValidationError;
        error.category = error.code.explain().category;
        error.message = format!("The config of `{id}` is not valid: {summary}");
        error.hint = format!("The value is set in `{label}`. Ask the operator to correct it.");
    }
    error.failed_at.tool_id = Some(id.clone());
    error.in_file(label, Some(origin.line))
}

/// Lays bad arguments at the called tool, whose merged parameters decided what it accepts.
pub(super) fn on_arguments(chain: &Chain, mut error: ToolChainError) -> ToolChainError {
    let first = error.failed_at.validation_errors.first();
    let parameter = first.and_then(|problem| chain.parameters.by_name.get(&problem.field));
    let own = parameter.filter(|parameter| parameter.link.label() == chain.tool.label());
    let line = own.map(|parameter| parameter.link.document.line(&parameter.pointer));
    error.failed_at.tool_id = Some(chain.tool.id.clone());
    error.in_file(chain.tool.label(), line)
}

/// Whatever has not been laid elsewhere failed in the primitive, under the called tool's file.
pub(super) fn on_primitive(chain: &Chain, mut error: ToolChainError) -> ToolChainError {
    let at = &mut error.failed_at;
    at.tool_id.get_or_insert_with(|| chain.primitive().id().to_owned());
    at.config_path.get_or_insert_with(|| chain.tool.label().to_owned());
    error
}
