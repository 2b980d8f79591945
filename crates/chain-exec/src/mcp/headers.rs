//! The headers in which the stateless revision repeats parts of a request, for gateways to route by.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use config_file::pointer;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

/// For each tool that a server has listed, the arguments that its `x-mcp-header`s name: each one's
/// pointer, and its header.
#[derive(Default)]
pub(super) struct ParameterHeaders(Mutex<HashMap<String, Vec<(String, HeaderName)>>>);

impl ParameterHeaders {
    /// Takes one page of `tools/list`.
    pub(super) fn learn(&self, tools: &Value) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for tool in tools.as_array().into_iter().flatten() {
            let name = tool["name"].as_str().unwrap_or_default();
            known.insert(name.to_owned(), marked(&tool["inputSchema"], ""));
        }
    }

    /// Those of a call with these `params`.
    pub(super) fn of(&self, params: &Value) -> HeaderMap {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let header = |(at, name): &(String, HeaderName)| {
            let value = match params["arguments"].pointer(at)? {
                Value::String(text) => header_value(text),
                plain @ (Value::Bool(_) | Value::Number(_)) => header_value(&plain.to_string()),
                _ => None,
            };
            Some((name.clone(), value?))
        };
        let marked = params["name"].as_str().and_then(|name| known.get(name));
        marked.into_iter().flatten().filter_map(header).collect()
    }
}

pub(super) fn has_any(tool: &Value) -> bool {
    !marked(&tool["inputSchema"], "").is_empty()
}

fn marked(schema: &Value, at: &str) -> Vec<(String, HeaderName)> {
    let header = schema["x-mcp-header"].as_str().map(|name| format!("mcp-param-{name}"));
    let own = header.and_then(|name| Some((at.to_owned(), name.try_into().ok()?)));
    let properties = schema["properties"].as_object().into_iter().flatten();
    own.into_iter()
        .chain(properties.flat_map(|(name, it)| marked(it, &pointer(at, name))))
        .collect()
}

pub(super) fn header_value(text: &str) -> Option<HeaderValue> {
    match text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with("=?") {
        true => text.try_into().ok(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).try_into().ok(),
    }
}
