//! An operation's request body.

use serde_json::{Value, json};

use super::parameters::{field_name, separator};
use crate::schema::Flat;
use crate::source::{members, resolve};
use crate::tool::{Argument, Tool, is_inert};

/// In the order in which they are chosen.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Media {
    Json,
    Form,
    Multipart,
    Text,
}

/// Sets `body`, and the header that says what it is.
pub(super) fn add<'a>(tool: &mut Tool<'a>, written: &'a Value) -> Result<(), String> {
    let written = resolve(tool.root, written)?;
    let is_required = written["required"] == true;
    let known =
        members(&written["content"]).filter_map(|(name, it)| Some((media(name)?, name, it)));
    let Some((media, name, content)) = known.min_by_key(|it| (it.0, it.1 != "application/json"))
    else {
        let first = members(&written["content"]).next();
        return first.map_or(Ok(()), |(name, _)| {
            Err(format!("its body is `{name}`, and a tool sends JSON, a form or text"))
        });
    };
    let (schema, root) = (&content["schema"], tool.root);
    let flat = Flat::of(root, schema);
    let others = flat.get("additionalProperties");
    let is_open = others.is_object() || others == true || !flat.alternatives().is_empty();
    flat.check_references(root)?;
    // Null for an argument means that it is absent, so a null that must be sent goes inside a whole body.
    let needs_null =
        |(key, it): (&&str, &&Value)| flat.requires(key) && Flat::of(root, it).is_nullable();
    let needs_null =
        media == Media::Json && flat.properties(root).is_some_and(|it| it.iter().any(needs_null));
    let properties = flat
        .properties(root)
        .filter(|it| media != Media::Text && !is_open && !needs_null && !it.is_empty());
    if let Some(properties) = properties {
        for (key, property) in properties {
            let (field, style) = (Flat::of(root, property), &content["encoding"][key]);
            let mut argument = Argument::new(property, flat.requires(key));
            if media == Media::Multipart {
                argument.fixed_schema = part_schema(root, &field);
            }
            let placeholder = tool.argument(key, "body", argument);
            let key = if media == Media::Form {
                field_name(key, style, root, property)
            } else {
                key.to_owned()
            };
            tool.set("body", &key, placeholder);
            let separator =
                separator(style).filter(|_| media == Media::Form && field.may_be_list(root));
            separator.into_iter().for_each(|it| tool.set("join", &key, it));
        }
    } else if others != false || !flat.get("properties").as_object().is_some_and(|it| it.is_empty())
    {
        let is_text = media == Media::Json && flat.kind() == Some("string");
        let fixed_schema = match media {
            Media::Text => Some(json!({"type": "string"})),
            _ if needs_null => Some(json!({"type": "object", "required": flat.get("required")}))
                .map(|it| if it["required"].is_array() { it } else { json!({"type": "object"}) }),
            _ if flat.kind().is_none() && flat.alternatives().is_empty() => {
                Some(json!({"type": ["object", "array"]}))
            }
            _ => None,
        };
        let argument = Argument {
            schema,
            description: &written["description"],
            is_required: is_required || is_text,
            fixed_schema,
        };
        let placeholder = tool.argument("body", "request", argument);
        // Text that stands alone is sent as it is, and would not be JSON.
        tool.config.insert(
            "body".to_owned(),
            if is_text { format!("\"{placeholder}\"") } else { placeholder }.into(),
        );
    }
    let is_usual =
        name == "application/json" && tool.config.get("body").is_none_or(Value::is_object);
    if !is_usual && tool.config.contains_key("body") {
        tool.set(
            "headers",
            "Content-Type",
            if name.contains('*') { "application/json" } else { name },
        );
    }
    Ok(())
}

/// For a part of a multipart form that is no plain value.
fn part_schema(root: &Value, field: &Flat<'_>) -> Option<Value> {
    let text = json!({"type": "string"});
    let file = json!({"type": "object", "properties": {"filename": text, "content": text}, "required": ["filename", "content"]});
    match field.kind() {
        _ if field.is_file() => Some(file),
        Some("array") if Flat::of(root, field.get("items")).is_file() => {
            Some(json!({"type": "array", "items": file}))
        }
        // It is one part, of JSON.
        Some("object") => Some(json!({"type": "string", "description": "A JSON object, as text."})),
        _ => None,
    }
}

fn media(name: &str) -> Option<Media> {
    let essence = name.split(';').next().unwrap_or_default().trim().to_lowercase();
    match &*essence {
        _ if !is_inert(name) => None,
        "application/json" | "text/json" | "*/*" => Some(Media::Json),
        _ if essence.ends_with("+json") => Some(Media::Json),
        "application/x-www-form-urlencoded" => Some(Media::Form),
        "multipart/form-data" => Some(Media::Multipart),
        _ if essence.contains('*') => None,
        _ if essence.starts_with("text/")
            || essence.ends_with("xml")
            || essence.ends_with("yaml") =>
        {
            Some(Media::Text)
        }
        _ => None,
    }
}
