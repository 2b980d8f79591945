//! Everything that is checked before a primitive runs.

use config_file::{Schema, pointer_keys};
use errors_core::{
    Category, ConfigValidationError, ErrorCode, Redactor, Result, ToolChainError, ValidationError,
    printable,
};
use indexmap::IndexSet;
use serde_json::Value;

use super::arguments::{Arguments, problem, with_help};
use super::blame::{self, Blame, Source};
use super::render::{Gap, render};
use crate::load::chain::{Chain, LazySchema};

pub(super) struct Prepared {
    pub(super) arguments: Arguments,
    pub(super) config: Value,
    /// Why the primitive must not run.
    pub(super) refusal: Option<ToolChainError>,
}

pub(super) fn prepare(chain: &Chain, given: Value, redactor: &Redactor) -> Result<Prepared> {
    let schema = compiled(&chain.input_schema)?;
    let mut arguments = Arguments::check(given, &chain.parameters, schema, redactor);
    let (mut config, mut gaps) = render(chain, &arguments);
    let refused = gaps.iter().filter_map(|gap| match gap {
        Gap::Argument { name, .. } => Some(*name),
        _ => None,
    });
    if arguments.leave_out_empty(refused, &chain.parameters) {
        (config, gaps) = render(chain, &arguments);
    }
    for gap in &gaps {
        if let Gap::Argument { name, why } = gap {
            arguments.refuse(name, why, redactor);
        }
    }
    let refusal = if !arguments.problems.is_empty() {
        let error = ToolChainError::invalid_input(std::mem::take(&mut arguments.problems));
        Some(blame::on_arguments(chain, with_accepted(error, chain, &arguments)))
    } else if let Some(error) = environment_error(chain, &gaps) {
        Some(error)
    } else {
        schema_error(&Blame { chain, arguments: &arguments }, &config, redactor)?
    };
    Ok(Prepared { arguments, config, refusal })
}

/// A caller who made up an argument is told which there are.
fn with_accepted(error: ToolChainError, chain: &Chain, arguments: &Arguments) -> ToolChainError {
    if !arguments.has_unknown {
        return error;
    }
    let names = chain.parameters.by_name.keys().take(crate::limits::PROBLEMS);
    error.with_detail("accepted_arguments", names.map(String::as_str).collect::<Value>())
}

/// The schemas of files compiled at load, so only one of the program's own can fail here.
fn compiled(schema: &LazySchema) -> Result<&Schema> {
    schema.get().map_err(|error| {
        ToolChainError::new(ErrorCode::InternalError, "A built-in schema is not valid")
            .with_source(error.clone())
    })
}

/// A variable's name goes to the log, never to the agent.
fn environment_error(chain: &Chain, gaps: &[Gap<'_>]) -> Option<ToolChainError> {
    let (mut problems, mut names, mut first) = (Vec::new(), Vec::new(), None);
    for gap in gaps {
        let (pointer, why) = match gap {
            Gap::Argument { .. } => continue,
            Gap::Variable { pointer, why } => (pointer, why.as_str()),
            Gap::Unset { pointer, name } => {
                names.push(*name);
                (pointer, "needs an environment variable that is not set")
            }
        };
        let origin = chain.origin(pointer);
        let field =
            config_file::field_name(origin.link.document.value(), &format!("/config{pointer}"));
        problems.push(ValidationError::new(field, why).with_set_at(origin.place()));
        first.get_or_insert(origin);
    }
    let first = first?;
    let error = ToolChainError::from(ConfigValidationError::new(&first.link.id, problems))
        .in_file(first.link.label(), Some(first.line))
        .with_hint("No change of arguments will help. Ask the operator to run `bursar check`.");
    Some(match names.as_slice() {
        [] => error,
        names => error.with_source(format!("not set: {}", names.join(", "))),
    })
}

/// Every violation of every link's schema, laid at the first link whose schema was broken.
fn schema_error(
    blame: &Blame<'_>,
    config: &Value,
    redactor: &Redactor,
) -> Result<Option<ToolChainError>> {
    let chain = blame.chain;
    let (mut failed, mut to_change) = (None, IndexSet::new());
    let mut problems: Vec<ValidationError> = Vec::new();
    for (link, schema) in chain.config_schemas() {
        let earlier = problems.len();
        for violation in compiled(schema)?.check(config) {
            let keys: Vec<String> = pointer_keys(&violation.pointer).collect();
            let (source, private) = blame.source(&keys, violation.in_key);
            let set_at = match source {
                Source::File(origin) => Some(origin),
                Source::Argument(name, _) => {
                    to_change.insert(name);
                    None
                }
                Source::Arguments(names) => {
                    to_change.extend(names);
                    None
                }
                Source::Nothing => None,
            };
            // A primitive has no file, so the one that set the value stands for it.
            let (_, at) = *failed.get_or_insert_with(|| match link {
                Some(link) => (link.id.as_str(), link.origin("/config_schema")),
                None => (chain.primitive().id(), set_at.unwrap_or(chain.tool.origin("/config"))),
            });
            let field = format!("config.{}", violation.field);
            let why = with_help(violation.problem, violation.help);
            let value = if private { Value::Null } else { violation.value };
            let mut found = problem(field.trim_end_matches('.'), &why, value, redactor);
            found.set_at =
                set_at.filter(|it| it.link.label() != at.link.label()).map(|it| it.place());
            if !problems.iter().take(earlier.min(crate::limits::PROBLEMS)).any(|it| *it == found) {
                problems.push(found);
            }
        }
    }
    Ok(failed.map(|(id, at)| {
        ToolChainError::from(ConfigValidationError::new(id, problems))
            .in_file(at.link.label(), Some(at.line))
            .with_hint(schema_hint(&to_change))
            .with_category(if to_change.is_empty() { Category::Runtime } else { Category::Input })
    }))
}

/// The fields are those of the config, so the caller needs to be told which arguments fill them.
fn schema_hint(arguments: &IndexSet<&str>) -> String {
    if arguments.is_empty() {
        return "No argument that you passed caused this. Ask the operator to correct each field \
                in failed_at.validation_errors."
            .to_owned();
    }
    let names: Vec<_> = arguments.iter().map(|name| format!("`{}`", printable(name))).collect();
    format!(
        "Set {} so as to meet failed_at.validation_errors, then call again. Only the operator can \
         correct a field that no argument fills.",
        names.join(", ")
    )
}
