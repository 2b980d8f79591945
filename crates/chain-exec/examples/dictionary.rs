//! Adds a primitive of its own, and declares two tools over it: a base, and one that narrows it.
//!
//! Run it with `cargo run --package chain-exec --example dictionary`.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use std::sync::Arc;

use chain_exec::errors_core::{Result, ValidationError};
use chain_exec::{CallContext, Caller, Primitive, Toolbox, async_trait};
use serde_json::{Value, json};

const WORDS: [(&str, &str, &str); 3] =
    [("de", "coin", "Münze"), ("de", "purse", "Geldbeutel"), ("fr", "coin", "pièce")];

const TRANSLATE: &str = r#"
description: Translates an English word
executor_id: dictionary
config: {language: "{into}", entry: "{word}"}
parameters:
  - {name: word, type: string, required: true}
  - {name: into, type: string, required: true}
"#;

/// It fixes the language, so `into` is no longer one of its arguments.
const TO_GERMAN: &str = "
description: Translates an English word into German
executor_id: translate
config: {language: de}
";

struct Dictionary;

#[async_trait]
impl Primitive for Dictionary {
    fn id(&self) -> &str {
        "dictionary"
    }

    fn config_schema(&self) -> Option<Value> {
        Some(json!({
            "required": ["language", "entry"],
            "properties": {"language": {"enum": ["de", "fr"]}, "entry": {"type": "string"}},
        }))
    }

    async fn run(&self, config: Value, _: &CallContext) -> Result<Value> {
        let (language, entry) = (&config["language"], &config["entry"]);
        let found = WORDS.iter().find(|word| language == word.0 && entry == word.1);
        // A primitive names its config key. The caller is told of the argument that filled it.
        let unknown = || ValidationError::new("entry", "is not known").with_value(entry.clone());
        Ok(json!({"translation": found.ok_or_else(unknown)?.2}))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    // `.project(folder)` would also read the manifests in that folder's `.ai/tools`.
    let toolbox = Toolbox::builder()
        .primitive(Arc::new(Dictionary))
        .builtin("translate.yaml", TRANSLATE)
        .builtin("to_german.yaml", TO_GERMAN)
        .build();

    for tool in toolbox.list("ada") {
        println!("{} needs {}", tool.name, tool.input_schema["required"]);
    }
    for word in ["coin", "ledger"] {
        match toolbox.call("to_german", json!({"word": word}), Caller::new("ada")).await {
            Ok(result) => println!("{result}"),
            Err(error) => println!("{error}\n  Chain: {}", error.chain.join(" > ")),
        }
    }
}
