//! Toolboxes built from real files, over primitives that show what reached them.

mod calling;
mod failing;
mod gating;
mod inspecting;
mod loading;
mod observing;
mod properties;
mod recovering;
mod steps;

use std::sync::Arc;

use errors_core::{ErrorCode, Result, ToolChainError, ValidationError};
use serde_json::{Value, json};

use crate::{CallContext, Caller, Primitive, Toolbox, ToolboxBuilder, async_trait};

/// Answers with its config.
struct Echo;

#[async_trait]
impl Primitive for Echo {
    fn id(&self) -> &str {
        "echo"
    }

    fn starts_program(&self, config: crate::Draft<'_>) -> bool {
        config.text("/command").is_some()
    }

    async fn run(&self, config: Value, _: &CallContext) -> Result<Value> {
        Ok(config)
    }
}

/// Has opinions of its own about its config, as a primitive that pays does.
struct Post;

impl Post {
    fn problems(config: &Value) -> Vec<ValidationError> {
        let problem = |key: &str| match config[key].as_str() {
            None => Some(ValidationError::new(key, "required")),
            Some(text) if text.starts_with("bad") => {
                Some(ValidationError::new(key, "unreadable").with_value(text))
            }
            Some(_) => None,
        };
        ["weight", "address"].into_iter().filter_map(problem).collect()
    }
}

#[async_trait]
impl Primitive for Post {
    fn id(&self) -> &str {
        "post"
    }

    fn config_schema(&self) -> Option<Value> {
        let properties = json!({"weight": {}, "address": {}, "note": {"type": "string"}});
        Some(json!({"properties": properties, "additionalProperties": false}))
    }

    async fn run(&self, config: Value, _: &CallContext) -> Result<Value> {
        let refused = ToolChainError::new(ErrorCode::PolicyViolation, "Refused");
        match (Self::problems(&config), config["weight"].as_str()) {
            (problems, _) if !problems.is_empty() => Err(ToolChainError::invalid_input(problems)),
            (_, Some("heavy")) => Err(refused.in_file(".ai/policy.yaml", Some(4))),
            (_, Some("odd")) => Err(refused.with_source(std::io::Error::other(config.to_string()))),
            _ => Ok(config),
        }
    }

    async fn refuse(
        &self,
        config: Value,
        _: &CallContext,
        error: ToolChainError,
    ) -> ToolChainError {
        let problems = Self::problems(&config);
        // Both ways of adding findings: to the engine's error, and in a new one.
        let error = if config["weight"] == "anew" {
            ToolChainError::invalid_input(
                [error.failed_at.validation_errors.clone(), problems].concat(),
            )
        } else {
            error.with_validation_errors(problems)
        };
        error.with_detail("saw", config)
    }
}

const SEND: &str = "\
description: Sends a parcel
executor_id: post
aliases: [mail.send]
annotations: {destructive: true, idempotent: true}
config: {weight: '{weight}', address: '{address}', note: '{note}'}
parameters:
  - {name: weight, type: string, required: true}
  - {name: address, type: string, required: true}
  - {name: note, type: string, maxLength: 5}
";

const SECRET: &str = "s3cret-t0ken";

fn builder() -> ToolboxBuilder {
    Toolbox::builder()
        .primitive(Arc::new(Echo))
        .primitive(Arc::new(Post))
        .builtin("send.yaml", SEND)
        .environment([("TOKEN", SECRET), ("CITY", "Ouagadougou"), ("EMPTY", ""), ("SLY", "{a}")])
}

/// Loads files, each a path under `.ai/tools` or one that starts with `user:`.
fn load_into(builder: ToolboxBuilder, files: &[(&str, &str)]) -> Toolbox {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = match name.strip_prefix("user:") {
            Some(name) => root.path().join("home").join(name),
            None => root.path().join(".ai/tools").join(name),
        };
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    builder.project(root.path()).user_tools(root.path().join("home")).build()
}

fn load(files: &[(&str, &str)]) -> Toolbox {
    load_into(builder(), files)
}

async fn call(toolbox: &Toolbox, name: &str, arguments: Value) -> Result<Value> {
    toolbox.call(name, arguments, Caller::new("tester")).await
}

/// Calls a tool that must fail, and compares the values at the JSON pointers in `expected`.
async fn fails(toolbox: &Toolbox, name: &str, arguments: Value, expected: Value) -> ToolChainError {
    let error = call(toolbox, name, arguments).await.unwrap_err();
    let actual = json!(error);
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(
            actual.pointer(pointer).unwrap_or(&Value::Null),
            value,
            "{pointer} of {actual:#}"
        );
    }
    assert!(error.request_id.as_ref().unwrap().starts_with("req_"));
    error
}

fn names(toolbox: &Toolbox) -> Vec<String> {
    toolbox.list("tester").into_iter().map(|tool| tool.name).collect()
}
