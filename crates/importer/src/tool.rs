//! One tool on its way to a file.

use serde_json::{Map, Value, json};

use crate::names::{Names, tool_id};
use crate::schema::{Flat, Writer};
use crate::{Manifest, Options, yaml};

/// A file that is longer has less of its nested schemas.
const SHORT_FILE: usize = 6000;
const DEEPEST: usize = 3;
const MOST_SCHEMAS: usize = 300;
const DESCRIPTION_CHARS: usize = 400;
const ARGUMENT_CHARS: usize = 160;

/// The built-in tools that pay have their own meanings for these.
const PAYING_ARGUMENTS: [&str; 12] = [
    "allow_duplicate",
    "arguments",
    "body",
    "budget",
    "headers",
    "idempotency_key",
    "max_amount",
    "method",
    "purpose",
    "timeout",
    "tool",
    "url",
];

pub(crate) struct Tool<'a> {
    /// What its schemas refer to.
    pub(crate) root: &'a Value,
    pub(crate) config: Map<String, Value>,
    pub(crate) annotations: Map<String, Value>,
    /// The primitive, if it does not inherit from the base.
    pub(crate) executor: Option<&'static str>,
    /// The optional parts that it lacks, each with why.
    pub(crate) left_out: Vec<String>,
    arguments: Vec<(String, Argument<'a>)>,
    names: Names,
}

pub(crate) struct Argument<'a> {
    pub(crate) schema: &'a Value,
    /// In place of the schema's own.
    pub(crate) description: &'a Value,
    pub(crate) is_required: bool,
    /// Written in place of `schema`.
    pub(crate) fixed_schema: Option<Value>,
}

impl<'a> Argument<'a> {
    pub(crate) fn new(schema: &'a Value, is_required: bool) -> Self {
        Self { schema, description: &Value::Null, is_required, fixed_schema: None }
    }
}

impl<'a> Tool<'a> {
    pub(crate) fn new(root: &'a Value, options: &Options) -> Self {
        let (mut names, mut config) = (Names::default(), Map::new());
        if let Some(most) = &options.max_amount {
            PAYING_ARGUMENTS.into_iter().for_each(|it| _ = names.take(it));
            config.insert("max_amount".to_owned(), most.as_str().into());
        }
        Self {
            root,
            config,
            annotations: Map::new(),
            executor: None,
            left_out: Vec::new(),
            arguments: Vec::new(),
            names,
        }
    }

    /// Declares an argument, and gives its placeholder. `place` tells apart two of one name.
    pub(crate) fn argument(&mut self, name: &str, place: &str, argument: Argument<'a>) -> String {
        let plain = tool_id(&name.replace('<', " lt ").replace('>', " gt "), usize::MAX);
        let name = self.names.take(&if self.names.has(&plain) {
            format!("{place}_{plain}")
        } else {
            plain
        });
        let placeholder = format!("{{{name}}}");
        self.arguments.push((name, argument));
        placeholder
    }

    /// Sets `name` in the map under the config's `section`.
    pub(crate) fn set(&mut self, section: &str, name: &str, value: impl Into<Value>) {
        self.config.entry(section).or_insert_with(|| json!({}))[name] = value.into();
    }

    pub(crate) fn write(&self, id: &str, description: &str, options: &Options) -> Manifest {
        let mut text = String::new();
        for depth in (0..=DEEPEST).rev() {
            let mut writer = Writer { root: self.root, room: MOST_SCHEMAS };
            let parameters =
                self.arguments.iter().map(|(name, it)| parameter(name, it, &mut writer, depth));
            text = yaml::file(&json!({
                "description": summary(description, DESCRIPTION_CHARS),
                "executor_id": self.executor.map_or_else(|| options.base_id(), str::to_owned),
                "annotations": self.annotations,
                "config": self.config,
                "parameters": Vec::from_iter(parameters),
            }));
            if text.len() <= SHORT_FILE && writer.room > 0 {
                break;
            }
        }
        Manifest { id: id.to_owned(), text }
    }
}

fn parameter<'a>(
    name: &str,
    argument: &Argument<'a>,
    writer: &mut Writer<'a>,
    depth: usize,
) -> Value {
    let (mut entry, flat) = (json!({"name": name}), Flat::of(writer.root, argument.schema));
    let fixed = argument.fixed_schema.as_ref().and_then(Value::as_object).cloned();
    for (keyword, value) in fixed.unwrap_or_else(|| writer.short(argument.schema, depth)) {
        match keyword.as_str() {
            // Here that word says whether the argument itself is required.
            "required" => entry["allOf"] = json!([{"required": value}]),
            _ => entry[keyword] = value,
        }
    }
    if argument.is_required {
        entry["required"] = true.into();
    }
    let words =
        argument.description.as_str().or(flat.get("description").as_str()).unwrap_or_default();
    let mut words = summary(words, ARGUMENT_CHARS);
    if let Some(format @ ("date" | "date-time" | "email" | "uri" | "uuid")) =
        flat.get("format").as_str()
    {
        words = format!("{words} ({format})").trim().to_owned();
    }
    if !words.is_empty() {
        entry["description"] = words.into();
    }
    entry
}

/// The first paragraph on one line, cut after a sentence if it has more than `most` characters.
fn summary(text: &str, most: usize) -> String {
    let lines = text.trim().lines().take_while(|line| !line.trim().is_empty());
    let words = lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || c.is_control()));
    let line = Vec::from_iter(words.filter(|it| !it.is_empty()).take(most)).join(" ");
    let Some((end, _)) = line.char_indices().nth(most) else { return line };
    match line[..end].rfind(". ") {
        Some(stop) => line[..=stop].to_owned(),
        None => format!("{}…", line[..end].rsplit_once(' ').map_or(&line[..end], |it| it.0)),
    }
}

/// Whether `text` can stand in a config, where braces could make a placeholder or a variable.
pub(crate) fn is_inert(text: &str) -> bool {
    !text.contains(['{', '}'])
}
