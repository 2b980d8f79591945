//! An operation's parameters, each in its place and its style.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::security::{Requirement, cookies};
use crate::schema::Flat;
use crate::source::{items, resolve};
use crate::tool::{Argument, Tool, is_inert};

/// OpenAPI ignores the first three, and the others belong to the connection.
const OWN_HEADERS: [&str; 7] = [
    "accept",
    "authorization",
    "content-type",
    "connection",
    "content-length",
    "host",
    "transfer-encoding",
];

struct Parameter<'a> {
    name: &'a str,
    place: &'a str,
    written: &'a Value,
    schema: &'a Value,
    kind: Option<&'static str>,
}

/// Sets `url_path`, `query` and `headers`. Of two lists, the later one's parameters win.
pub(super) fn add<'a>(
    tool: &mut Tool<'a>,
    path: &str,
    lists: [&'a Value; 2],
    credentials: &Requirement,
) -> Result<(), String> {
    let mut all = IndexMap::new();
    for written in lists.into_iter().flat_map(items) {
        let parameter = Parameter::read(tool.root, written)?;
        all.insert((parameter.place, parameter.name), parameter);
    }
    let path = in_path(tool, path, &all)?;
    tool.config.insert("url_path".to_owned(), path.into());
    for parameter in
        all.values().filter(|it| it.place != "path" && !credentials.supplies(it.place, it.name))
    {
        match parameter.add_to(tool) {
            Err(why) if parameter.written["required"] == true => return Err(why),
            Err(why) => tool.left_out.push(why),
            Ok(()) => {}
        }
    }
    Ok(())
}

/// `text` as a part of a URL, with nothing in it that could begin a placeholder or a variable.
pub(super) fn literal(text: &str) -> String {
    let text = text.replace('{', "%7B").replace('}', "%7D");
    text.strip_suffix('$').map_or_else(|| text.clone(), |start| format!("{start}%24"))
}

fn in_path<'a>(
    tool: &mut Tool<'a>,
    path: &str,
    all: &IndexMap<(&str, &str), Parameter<'a>>,
) -> Result<String, String> {
    // Descriptions tell apart two operations of one path by a fragment, which is never sent.
    let mut rest = path.split('#').next().unwrap_or_default();
    if let Some((path, query)) = rest.split_once('?') {
        if !is_inert(query) {
            return Err("its path has a query with placeholders in it".to_owned());
        }
        let pairs = url::form_urlencoded::parse(query.as_bytes());
        pairs
            .filter(|it| is_inert(&it.1))
            .for_each(|(name, value)| tool.set("query", &name, value));
        rest = path;
    }
    let (mut written, mut placeholders) = (String::new(), HashMap::new());
    while let Some((before, after)) = rest.split_once('{')
        && let Some((name, after)) = after.split_once('}')
    {
        let declared = all.get(&("path", name));
        let start = match declared
            .map(|it| (it.written["style"].as_str(), it.is_exploded(false), it.kind))
        {
            Some((_, true, Some("object")) | (Some("label" | "matrix"), true, Some("array"))) => {
                return Err(format!("its path parameter `{name}` is an exploded list or map"));
            }
            Some((Some("label"), ..)) => ".".to_owned(),
            Some((Some("matrix"), ..)) => format!(";{}=", literal(name)),
            _ => String::new(),
        };
        let placeholder: &String = placeholders.entry(name).or_insert_with(|| {
            let undeclared = Argument {
                fixed_schema: Some(json!({"type": "string"})),
                ..Argument::new(&Value::Null, true)
            };
            let argument =
                declared.map_or(undeclared, |it| Argument { is_required: true, ..it.argument() });
            tool.argument(name, "path", argument)
        });
        written += &format!("{}{start}{placeholder}", literal(before));
        rest = after;
    }
    Ok(written + &literal(rest))
}

/// The separator of a list that `style` sends as one value. `None` if it sends each item apart.
pub(super) fn separator(style: &Value) -> Option<&'static str> {
    let name = style["style"].as_str().unwrap_or("form");
    match name {
        _ if style["explode"].as_bool().unwrap_or(name == "form") => None,
        "spaceDelimited" => Some(" "),
        "pipeDelimited" => Some("|"),
        "form" => Some(","),
        _ => None,
    }
}

/// The name under which a field of this `style` and `schema` is sent.
pub(super) fn field_name(name: &str, style: &Value, root: &Value, schema: &Value) -> String {
    let may_be_list = Flat::of(root, schema).may_be_list(root);
    let is_deep_list = style["style"] == "deepObject" && may_be_list && !name.ends_with("[]");
    if is_deep_list { format!("{name}[]") } else { name.to_owned() }
}

impl<'a> Parameter<'a> {
    fn read(root: &'a Value, written: &'a Value) -> Result<Self, String> {
        let written = resolve(root, written)?;
        let (name, place) = written["name"]
            .as_str()
            .zip(written["in"].as_str())
            .ok_or("a parameter has no `name` or `in`")?;
        let schema = &written["schema"];
        Ok(Self { name, place, written, schema, kind: Flat::of(root, schema).kind() })
    }

    fn is_exploded(&self, by_default: bool) -> bool {
        self.written["explode"].as_bool().unwrap_or(by_default)
    }

    fn argument(&self) -> Argument<'a> {
        // One that has a media type is sent as the text that the caller writes.
        let fixed_schema = self.written.get("content").map(|_| json!({"type": "string"}));
        let (description, is_required) =
            (&self.written["description"], self.written["required"] == true);
        Argument { schema: self.schema, description, is_required, fixed_schema }
    }

    fn add_to(&self, tool: &mut Tool<'a>) -> Result<(), String> {
        let Self { name, place, written, kind, .. } = *self;
        let is_token = !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let is_plain =
            kind != Some("object") && !Flat::of(tool.root, self.schema).may_be_list(tool.root);
        match place {
            "header" if OWN_HEADERS.contains(&&*name.to_lowercase()) => {}
            "header" if is_token && !(kind == Some("object") && self.is_exploded(false)) => {
                let placeholder = tool.argument(name, place, self.argument());
                tool.set("headers", name, placeholder);
                (!is_plain).then(|| tool.set("join", name, ","));
            }
            // An absent one would be sent empty.
            "cookie" if is_token && is_plain && written["required"] == true => {
                let placeholder = tool.argument(name, place, self.argument());
                tool.set(
                    "headers",
                    "Cookie",
                    cookies(&tool.config, &format!("{name}={placeholder}")),
                );
            }
            "query"
                if kind == Some("object")
                    && written["style"] != "deepObject"
                    && separator(written).is_none() =>
            {
                let flat = Flat::of(tool.root, self.schema);
                let properties = flat.properties(tool.root).filter(|it| !it.is_empty());
                for (key, schema) in properties
                    .ok_or(format!("its query parameter `{name}` is a map of any keys"))?
                {
                    let is_required = written["required"] == true && flat.requires(key);
                    let placeholder = tool.argument(key, place, Argument::new(schema, is_required));
                    tool.set("query", key, placeholder);
                }
            }
            "query" => {
                let (placeholder, name) = (
                    tool.argument(name, place, self.argument()),
                    field_name(name, written, tool.root, self.schema),
                );
                tool.set("query", &name, placeholder);
                separator(written)
                    .filter(|_| !is_plain)
                    .into_iter()
                    .for_each(|it| tool.set("join", &name, it));
            }
            _ => return Err(format!("its {place} parameter `{name}` cannot be sent")),
        }
        Ok(())
    }
}
