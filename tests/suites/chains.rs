//! A chain of three links, whose middle one has a schema.

use serde_json::json;
use tests::{Json, Project, Reply, Upstream};

const MESSAGES: &str = "executor_id: http_client
expose: false
config:
  method: POST
  url: ${MODEL_API}/v1/messages
config_schema:
  type: object
  required: [model]
  properties:
    model: {type: string}
    max_tokens: {type: integer, minimum: 1}
";

const THREAD: &str = "executor_id: anthropic_messages
config:
  model: '{model}'
  max_tokens: '{max_tokens}'
  body: {model: '{model}', max_tokens: '{max_tokens}'}
parameters:
  - {name: model, type: string}
  - {name: max_tokens, type: integer}
";

#[test]
fn a_broken_schema_is_laid_at_its_link_with_every_problem() {
    let (project, api) = (Project::new(), Upstream::new(|_| Reply::With("200 OK", "Hi".into())));
    project.configure("tools/llm/anthropic_messages.yaml", MESSAGES);
    project.configure("tools/threads/anthropic_thread.yaml", THREAD);
    let mut client = project.bursar().env("MODEL_API", api.url()).serve();

    let refused = client.call("anthropic_thread", json!({"max_tokens": 0}));
    refused.error("CONFIG_VALIDATION_ERROR").assert_has(json!({
        "chain": ["anthropic_thread", "anthropic_messages", "http_client"],
        "failed_at": {
            "tool_id": "anthropic_messages",
            "config_path": ".ai/tools/llm/anthropic_messages.yaml",
            "validation_errors": [
                {"field": "config.model", "error": "required", "value": null},
                {"field": "config.max_tokens", "error": "must be >= 1", "value": 0},
            ],
        },
    }));
    assert!(api.requests().is_empty());

    client.call("anthropic_thread", json!({"model": "small", "max_tokens": 1})).result();
    assert_eq!(api.requests()[0].body, r#"{"model":"small","max_tokens":1}"#);
}
