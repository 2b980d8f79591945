//! What can be seen to be wrong with a file once its chain is known, without calling it.

use std::collections::HashSet;
use std::sync::Arc;

use config_file::{
    Document, Mistake, SuggestionBudget, Violation, did_you_mean, field_name, pointer, pointer_keys,
};
use serde_json::Value;

use super::chain::Chain;
use super::parameters::idle_keywords;
use super::{keys, merge};
use crate::misspelling::misspelling;
use crate::template::{Piece, is_identifier};
use crate::{Draft, Finding};

const IDLE_KEYWORD: &str = "has no effect on a value of this `type`";
const CAP: &str = "remove it; an amount is capped with `config: {max_amount: 1 USDC}`";

/// Mistakes that stop the file from loading.
pub(super) fn errors(chain: &Chain) -> Vec<Mistake> {
    let document = &chain.tool.document;
    let schema = match chain.input_schema.get() {
        Ok(schema) => schema,
        Err(error) => return vec![document.mistake("", format!("its parameters are {error}"))],
    };
    let parameters = &chain.parameters.by_name;
    let defaults =
        parameters.iter().filter_map(|(name, it)| Some((&**name, it.default()?.clone())));
    let defaults: Value = defaults.collect();
    let unfit = schema.check(&defaults).into_iter().filter_map(|violation| {
        let name = pointer_keys(&violation.pointer).next()?;
        defaults.get(&name)?;
        let own = parameters.get(&name).filter(|it| Arc::ptr_eq(&it.link, &chain.tool));
        let at = own.map(|it| pointer(&it.pointer, "default")).unwrap_or_default();
        Some(document.mistake(&at, format!("the default of `{name}` {}", violation.problem)))
    });
    let findings = reviewed(chain).chain(doubtful_text(chain)).filter(|it| !it.is_warning());
    unfit.chain(findings).chain(lost_restrictions(chain)).collect()
}

/// What the file says that reads as a restriction, and would be none. Its heirs fail with it.
pub(super) fn lost_restrictions(chain: &Chain) -> Vec<Mistake> {
    let document = &chain.tool.document;
    let own = chain.parameters.by_name.values().filter(|it| Arc::ptr_eq(&it.link, &chain.tool));
    let idle = own.flat_map(|parameter| {
        parameter.idle_keywords().into_iter().map(|keyword| {
            let help = match chain.primitive().spends() {
                true => CAP,
                false => "remove it, or correct `type`",
            };
            let at = pointer(&parameter.pointer, keyword);
            document.key_mistake(&at, IDLE_KEYWORD).help(help)
        })
    });
    let mut mistakes = Vec::from_iter(idle);
    if chain.primitive().spends() {
        let schema = chain.executor.config_schema.as_ref();
        let config_keys = schema.map_or(&Value::Null, |schema| &schema.source["properties"]);
        mistakes.extend(keys::check_for_spending(document, config_keys));
        mistakes.extend(idle_config_rules(document, config_keys));
    }
    // A host may run a read-only tool without asking.
    if chain.tool.annotations.read_only == Some(true) && chain.pays() {
        let mistake = document.mistake("/annotations/read_only", "is not true of a tool that pays");
        mistakes.push(mistake.help("remove it"));
    }
    mistakes.extend(unused_parameters(chain).into_iter().filter(|it| !it.is_warning()));
    mistakes
}

/// The rules of a `config_schema` that no config can break. `known` describes the config's keys.
fn idle_config_rules(document: &Document, known: &Value) -> Vec<Mistake> {
    let (Some(rules), Some(known)) =
        (document.value()["config_schema"]["properties"].as_object(), known.as_object())
    else {
        return Vec::new();
    };
    let mut mistakes = Vec::new();
    for (key, rule) in rules {
        let at = pointer("/config_schema/properties", key);
        let Some(described) = known.get(key) else {
            let help = did_you_mean(key, known.keys().map(String::as_str));
            mistakes.push(document.key_mistake(&at, "is no key of the config").help_if_any(help));
            continue;
        };
        let idle = rule
            .as_object()
            .zip(described.get("type"))
            .map(|(rule, types)| idle_keywords(rule, types));
        mistakes.extend(
            idle.into_iter().flatten().map(|keyword| {
                document.key_mistake(&pointer(&at, keyword), IDLE_KEYWORD).help(CAP)
            }),
        );
    }
    mistakes
}

/// Mistakes for the operator alone. The file loads, and a call that meets one gets its own error.
pub(super) fn advice(chain: &Chain) -> Vec<Mistake> {
    let doubts = [unused_parameters(chain), doubtful_text(chain)].concat().into_iter();
    let warnings = doubts.chain(reviewed(chain)).filter(Mistake::is_warning);
    warnings.chain(broken_schemas(chain)).collect()
}

/// What the primitive finds wrong with the config.
fn reviewed(chain: &Chain) -> impl Iterator<Item = Mistake> {
    let (tool, config) = (&chain.tool, merge::config(&chain.links));
    let findings = chain.primitive().review(Draft(&chain.config)).into_iter();
    findings.filter_map(move |Finding { at, problem, help, is_warning, in_key }| {
        let (written, place) = (config.pointer(&at), format!("/config{at}"));
        // A base may leave keys out, and use placeholders that only its heirs declare.
        let is_unfinished = |it: &Value| !in_key && it.as_str().is_some_and(|it| it.contains('{'));
        if !tool.expose && written.is_none_or(is_unfinished) {
            return None;
        }
        let mistake = if written.is_some() && tool.config().pointer(&at).is_none() {
            if is_warning {
                return None;
            }
            let (field, origin) = (field_name(&config, &at), chain.origin(&at).place());
            let problem = format!("inherits `config.{field}` from `{origin}`, which {problem}");
            tool.document.mistake(tool.executor().1, problem)
        } else if in_key {
            tool.document.key_mistake(&place, problem)
        } else {
            tool.document.mistake(&place, problem)
        };
        let mistake = mistake.help_if_any(help);
        Some(if is_warning { mistake.warning() } else { mistake })
    })
}

fn unused_parameters(chain: &Chain) -> Vec<Mistake> {
    let implicit = chain.executor.implicit.iter().flat_map(|it| it.parameter_names());
    let used: HashSet<&str> = chain.config.arguments().chain(implicit).collect();
    let unused = chain.parameters.by_name.iter().filter(|(name, _)| !used.contains(name.as_str()));
    let suggestions = SuggestionBudget::default();
    let mistakes = unused.filter_map(|(name, parameter)| {
        let problem = format!("the config never uses `{{{name}}}`, so the argument is ignored");
        let mistake = chain.tool.document.mistake(&parameter.pointer, problem);
        let near = misspelling(
            name,
            suggestions.of(chain
                .parameters
                .by_name
                .keys()
                .map(String::as_str)
                .filter(|it| used.contains(it))),
        );
        match (chain.primitive().spends(), near) {
            (true, Some(near)) => Some(mistake.help(near)),
            // A base may declare parameters for its heirs to use.
            _ if !chain.tool.expose => None,
            (true, None) => Some(mistake.help("use it under `config`, or remove it")),
            (false, near) => Some(mistake.help_if_any(near).warning()),
        }
    });
    mistakes.collect()
}

fn doubtful_text(chain: &Chain) -> Vec<Mistake> {
    let (declared, suggestions) = (&chain.parameters.by_name, SuggestionBudget::default());
    let mut warnings = Vec::new();
    for (at, piece) in chain.config.pieces() {
        let Some(written) = chain.tool.config().pointer(at).and_then(Value::as_str) else {
            continue;
        };
        let error = |problem| chain.tool.document.mistake(&format!("/config{at}"), problem);
        let warning = |problem| error(problem).warning();
        match piece {
            Piece::Unset(name) => warnings.push(
                warning(format!("the environment variable `{name}` is not set"))
                    .help(format!("set it, or give a default: `${{{name}:-value}}`")),
            ),
            Piece::Literal(text) if has_unread_default(text) => {
                warnings
                    .push(warning("a default cannot hold braces, so this stays as text".into()));
            }
            Piece::Literal(text) if chain.tool.expose => {
                let braced = text.split('{').skip(1).filter_map(|it| Some(it.split_once('}')?.0));
                for name in braced.filter(|it| is_identifier(it) && !declared.contains_key(*it)) {
                    // No other language puts braces in these places.
                    let is_meant = written == format!("{{{name}}}")
                        || (matches!(
                            at,
                            "/url" | "/url_template" | "/idempotency_key" | "/reference"
                        ) && !text.contains('$'));
                    let help =
                        misspelling(name, suggestions.of(declared.keys().map(String::as_str)))
                            .or_else(|| {
                                is_meant.then(|| "declare it under `parameters`".to_owned())
                            });
                    let problem = format!("`{{{name}}}` is not a parameter, so it stays as text");
                    // In a payment's key, it would make all payments one.
                    let mistake =
                        if chain.primitive().spends() { error(problem) } else { warning(problem) };
                    warnings.extend(help.map(|help| mistake.help(help)));
                }
            }
            _ => {}
        }
    }
    warnings
}

fn has_unread_default(text: &str) -> bool {
    let mut names = text.split("${").skip(1).filter_map(|rest| rest.split_once(":-"));
    names.any(|(name, _)| is_identifier(name))
}

/// Where the file's own keys and fixed values break a schema, whatever the arguments.
fn broken_schemas(chain: &Chain) -> Vec<Mistake> {
    let config = merge::config(&chain.links);
    let pieces = chain.config.pieces();
    let varies = |at: &str| {
        let inside =
            |it: &str| it.strip_prefix(at).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        pieces.iter().any(|(it, piece)| !matches!(piece, Piece::Literal(_)) && inside(it))
    };
    let as_mistake = |violation: Violation| {
        let (document, at) = (&chain.tool.document, format!("/config{}", violation.pointer));
        let own = chain.tool.config().pointer(&violation.pointer).is_some();
        let mistake = if config.pointer(&violation.pointer).is_none() && chain.tool.expose {
            // Not an error: the tool may be meant only as a base, whose heirs supply the key.
            document.mistake(&at, violation.problem).warning()
        } else if own && violation.in_key {
            document.key_mistake(&at, violation.problem)
        } else if own
            && !varies(&violation.pointer)
            && (chain.tool.expose || !violation.value.is_string())
        {
            document.mistake(&at, violation.problem)
        } else {
            return None;
        };
        Some(mistake.help_if_any(violation.help))
    };
    let schemas = chain.config_schemas().flat_map(|(_, schema)| schema.get());
    schemas.flat_map(|schema| schema.check(&config)).filter_map(as_mistake).collect()
}
