//! A resolved chain, for the operator to read.

use config_file::{field_name, pointer};
use errors_core::Result;
use serde::Serialize;
use serde_json::Value;

use crate::call::not_found;
use crate::load::chain::Chain;
use crate::load::merged_config;
use crate::{Annotations, Toolbox};

/// What a tool inherits, and from where. It quotes the files, so it is not for agents. It never
/// holds the value of an environment variable.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ChainView {
    /// The tool's id.
    pub name: String,
    /// The tool, then each manifest that it inherits from.
    pub links: Vec<LinkView>,
    /// The id of the primitive that the chain ends in.
    pub primitive: String,
    /// Whether it starts a program.
    #[serde(skip)]
    pub starts_program: bool,
    /// How it behaves.
    pub annotations: Annotations,
    /// The arguments that it takes.
    pub parameters: Vec<ParameterView>,
    /// Each value of the merged config. Maps are opened; a list is one value.
    pub config: Vec<SettingView>,
    /// The ids of the tools that are tried in its place, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fallback: Vec<String>,
}

/// One manifest of a chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LinkView {
    /// Its id.
    pub tool_id: String,
    /// Its file: relative to the project, or starting with `user:` or `builtin:`.
    pub config_path: String,
}

/// One argument that a tool takes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ParameterView {
    /// Its name.
    pub name: String,
    /// Whether a call must give it.
    pub required: bool,
    /// Its JSON Schema, merged over the links.
    pub schema: Value,
    /// The nearest declaration, as `path:line`.
    pub set_at: String,
}

/// One value of a merged config.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SettingView {
    /// Its dotted name, such as `headers.Accept`.
    pub field: String,
    /// The value as it is written, placeholders and all.
    pub value: Value,
    /// Where it is written, as `path:line`.
    pub set_at: String,
}

impl Toolbox {
    /// The chain of a tool or a base, by its id or an alias, or else the error that a call to it
    /// would get.
    pub fn inspect(&self, name: &str) -> Result<ChainView> {
        let snapshot = self.snapshot();
        match (snapshot.chains.get(name), snapshot.callable.get(name)) {
            (Some(chain), _) | (None, Some(Ok(chain))) => Ok(ChainView::of(chain)),
            (None, Some(Err(error))) => Err(error.clone()),
            (None, None) => Err(not_found(&snapshot, name, snapshot.listed.iter())),
        }
    }

    /// Every chain that loads, listed or not, by id.
    pub fn inspect_all(&self) -> Vec<ChainView> {
        let mut chains: Vec<_> =
            self.snapshot().chains.values().map(|it| ChainView::of(it)).collect();
        chains.sort_by(|one, other| one.name.cmp(&other.name));
        chains
    }
}

impl ChainView {
    fn of(chain: &Chain) -> Self {
        let links = chain.links.iter().map(|link| LinkView {
            tool_id: link.id.clone(),
            config_path: link.label().to_owned(),
        });
        let parameters = chain.parameters.by_name.iter().map(|(name, parameter)| ParameterView {
            name: name.clone(),
            required: parameter.is_required(),
            schema: chain.input_schema.source["properties"][name].clone(),
            set_at: parameter.link.origin(&parameter.pointer).place(),
        });
        let merged = merged_config(&chain.links);
        let config = leaves(&merged, "").into_iter().map(|(at, value)| SettingView {
            field: field_name(&merged, &at),
            value: value.clone(),
            set_at: chain.origin(&at).place(),
        });
        Self {
            name: chain.tool.id.clone(),
            links: links.collect(),
            primitive: chain.primitive().id().to_owned(),
            starts_program: chain.primitive().starts_program(crate::Draft(&chain.config)),
            annotations: chain.annotations,
            parameters: parameters.collect(),
            config: config.collect(),
            fallback: chain.recovery.fallback.clone(),
        }
    }
}

/// The values that merge whole, each with its pointer.
fn leaves<'a>(value: &'a Value, at: &str) -> Vec<(String, &'a Value)> {
    match value {
        Value::Object(map) if !map.is_empty() || at.is_empty() => {
            map.iter().flat_map(|(key, it)| leaves(it, &pointer(at, key))).collect()
        }
        _ => vec![(at.to_owned(), value)],
    }
}
