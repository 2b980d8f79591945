//! Folds the links of a chain into one tool.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use super::chain::{Chain, Executor, LazySchema};
use super::{Manifest, Parameters, Recovery};
use crate::template::{Environment, Scope, Shape, Template};
use crate::{Annotations, Draft};

/// `links` starts with `tool`, and ends with the manifest that names `executor`.
pub(super) fn chain(
    tool: &Arc<Manifest>,
    links: Vec<Arc<Manifest>>,
    executor: &Arc<Executor>,
    environment: &Environment,
) -> Chain {
    let mut parameters = Parameters::default();
    links.iter().rev().for_each(|link| parameters.extend(link));

    let compile = |written: &Value| {
        let is_declared = &|name: &str| parameters.by_name.contains_key(name);
        let has_steps = executor.implicit.is_some();
        Template::compile(written, String::new(), &Scope { is_declared, environment, has_steps })
    };
    let mut config = compile(&config(&links));
    let is_closed = links.iter().any(|link| link.is_closed());
    let kept = executor.primitive.narrowed_to(Draft(&config)).or(is_closed.then_some(&[]));
    let withheld = executor.primitive.withheld(Draft(&config));
    if let (true, Shape::Map(entries)) = (kept.is_some() || !withheld.is_empty(), &mut config.shape)
    {
        let files = links.iter().filter(|link| !link.is_builtin);
        let written = Vec::from_iter(files.map(|link| compile(link.config())));
        let is_asked_for = |name: &str| {
            (kept.is_none_or(|kept| kept.contains(&name)) && !withheld.contains(&name))
                || parameters.by_name.get(name).is_some_and(|it| !it.link.is_builtin)
                || written.iter().flat_map(Template::arguments).any(|used| used == name)
        };
        entries.retain(|_, value| value.arguments().all(is_asked_for));
    }

    // This is how a tool narrows another: a value that it fixes can no longer be passed.
    let used: HashSet<&str> = config.arguments().collect();
    parameters.by_name.retain(|name, it| Arc::ptr_eq(&it.link, tool) || used.contains(&**name));

    let declared = links.iter().fold(Annotations::default(), |near, it| near.or(it.annotations));
    let derived = executor.primitive.annotations(Draft(&config));
    let is_idempotent = derived.idempotent.or(declared.idempotent).or(declared.read_only);
    Chain {
        tool: Arc::clone(tool),
        declared,
        annotations: declared.or(derived),
        may_cut_short: is_idempotent == Some(true)
            && declared.idempotent != Some(false)
            && derived.destructive != Some(true),
        credentials: executor.primitive.credentials(Draft(&config)),
        input_schema: LazySchema::new(parameters.schema()),
        listed_schema: OnceLock::new(),
        executor: Arc::clone(executor),
        recovery: Recovery::of(tool, &links),
        plan: None,
        links,
        parameters,
        config,
    }
}

/// The merged config, with its placeholders as they were written.
pub(crate) fn config(links: &[Arc<Manifest>]) -> Value {
    let mut merged = Value::Object(Map::new());
    for config in links.iter().rev().map(|link| link.config()).filter(|it| it.is_object()) {
        overlay(&mut merged, config);
    }
    // It is the engine's, and no primitive or schema sees it.
    merged.as_object_mut().map(|config| config.shift_remove("retry"));
    merged
}

/// Maps merge deeply. Anything else replaces what was there.
fn overlay(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over.clone(),
    }
}
