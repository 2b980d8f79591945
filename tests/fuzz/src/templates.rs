//! A template is expanded once, and an argument cannot change the URL or the JSON around it.
//!
//! An input is `template|a|b|V`: a template, two arguments and an environment variable.

#![no_main]

use std::sync::{Arc, LazyLock};

use chain_exec::errors_core::{ErrorCode, Result};
use chain_exec::{CallContext, Caller, HttpClient, Landing, Primitive, Toolbox, async_trait};
use regex::Regex;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use url::Url;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
/// The table of templates in `docs/reference/tools.md`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\$\{\{(?<escaped_variable>[^{}]*)\}\}",
        r"\{\{(?<escaped_argument>[ab])\}\}",
        r"\{(?<argument>[ab])\}",
        r"\$\{(?<variable>[A-Za-z_][A-Za-z0-9_]*)(?::-(?<default>[^{}]*))?\}",
    ];
    Regex::new(&forms.join("|")).unwrap()
});

/// Encodes as `http_client` does, and answers with the config. It sends nothing.
struct Echo(HttpClient);

#[async_trait]
impl Primitive for Echo {
    fn id(&self) -> &str {
        "echo"
    }

    fn holds_secrets(&self, _: &str) -> bool {
        false
    }

    fn encode(&self, landing: &Landing<'_>) -> Result<Value, String> {
        self.0.encode(landing)
    }

    async fn run(&self, config: Value, _: &CallContext) -> Result<Value> {
        Ok(config)
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut parts = input.splitn(4, '|');
    let [template, a, b, variable] = [(); 4].map(|()| parts.next().unwrap_or_default());

    let body = quoted(&json!([template]).to_string());
    let text = format!("{{text: {}, body: {body}}}", quoted(template));
    let url = format!("{{url: {}}}", quoted(&format!("http://host.test/{template}")));
    let toolbox = Toolbox::builder()
        .primitive(Arc::new(Echo(HttpClient::new("."))))
        .environment([("V", variable)])
        .builtin("text.yaml", manifest(&text))
        .builtin("url.yaml", manifest(&url))
        .build();
    let call = |tool, a, b| {
        RUNTIME.block_on(toolbox.call(tool, json!({"a": a, "b": b}), Caller::new("fuzz")))
    };

    let Some(expected) = expand(template, a, b, variable) else {
        assert_eq!(call("text", a, b).unwrap_err().code, ErrorCode::ConfigValidationError);
        return;
    };
    let config = call("text", a, b).unwrap();
    assert_eq!(config["text"], expected);
    assert_eq!(config["body"].as_str().unwrap().parse::<Value>().unwrap(), json!([expected]));

    match call("url", a, b) {
        Ok(config) => assert_eq!(outline(&config), outline(&call("url", "x", "x").unwrap())),
        Err(error) => assert_eq!(error.code, ErrorCode::InvalidInput),
    }
});

fn manifest(config: &str) -> String {
    format!("{{executor: echo, config: {config}, parameters: [{{name: a}}, {{name: b}}]}}")
}

/// A YAML string with every character escaped.
fn quoted(text: &str) -> String {
    format!("\"{}\"", String::from_iter(text.chars().map(|it| format!("\\U{:08x}", it as u32))))
}

/// One pass of a regular expression. `None` if a variable is not set.
fn expand(template: &str, a: &str, b: &str, variable: &str) -> Option<String> {
    let mut is_whole = true;
    let expanded = PLACEHOLDER.replace_all(template, |found: &regex::Captures<'_>| {
        let part = |name| found.name(name).map(|it| it.as_str());
        match (part("argument"), part("variable"), part("default")) {
            (Some(name), ..) => if name == "a" { a } else { b }.to_owned(),
            (_, Some("V"), default) if default.is_none() || !variable.is_empty() => variable.into(),
            (_, Some(_), default) => {
                is_whole &= default.is_some();
                default.unwrap_or_default().to_owned()
            }
            _ => found[0].replace("{{", "{").replace("}}", "}"),
        }
    });
    is_whole.then(|| expanded.into_owned())
}

/// What no argument may change: the host, and how many segments, pairs and fragments there are.
fn outline(config: &Value) -> (String, usize, Option<usize>, bool) {
    let url = Url::parse(config["url"].as_str().unwrap()).unwrap();
    let (segments, pairs) = (url.path().split('/'), url.query().map(|it| it.split('&').count()));
    (url.authority().to_owned(), segments.count(), pairs, url.fragment().is_some())
}
