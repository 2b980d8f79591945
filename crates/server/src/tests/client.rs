//! Through rmcp's client.

use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::{RoleClient, ServiceError};

use super::*;

async fn connect(era: Era) -> RunningService<RoleClient, ()> {
    let lifecycle = match era {
        Era::Handshake => ClientLifecycleMode::Initialize,
        Era::Stateless => ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        },
    };
    let (_, from_server, to_server) = start();
    ().serve_with_lifecycle((from_server, to_server), lifecycle).await.unwrap()
}

#[tokio::test]
async fn the_list_has_each_tool_once_with_its_manifests_annotations() {
    for era in ERAS {
        let tools = json!(connect(era).await.list_all_tools().await.unwrap());

        assert_eq!(tools.as_array().unwrap().len(), 1, "an alias is not listed");
        assert_eq!(tools[0]["name"], "work");
        assert_eq!(tools[0]["description"], "Works for a while");
        assert_eq!(tools[0]["inputSchema"]["properties"]["seconds"]["type"], "integer");
        assert_eq!(tools[0]["annotations"], json!({"readOnlyHint": false, "idempotentHint": true}));
    }
}

#[tokio::test]
async fn every_outcome_is_one_envelope_as_text_and_as_structure() {
    let cases = [
        ("work", Value::Null, "/result/agent", json!("ada")),
        ("do.work", json!({}), "/result/agent", json!("ada")),
        ("work", json!({"then": "refuse"}), "/error/code", json!("POLICY_VIOLATION")),
        ("work", json!({"then": "refuse"}), "/error/chain", json!(["work", "worker"])),
        ("work", json!({"then": "panic"}), "/error/code", json!("INTERNAL_ERROR")),
        ("work", json!({"then": "panic"}), "/error/effect", json!("unknown")),
        ("work", json!({"seconds": -1}), "/error/code", json!("INVALID_INPUT")),
        ("work", json!({"x": 1}), "/error/failed_at/validation_errors/0/field", json!("x")),
    ];
    for era in ERAS {
        let client = connect(era).await;
        for (name, arguments, pointer, expected) in &cases {
            let mut request = CallToolRequestParams::new(*name);
            request.arguments = arguments.as_object().cloned();

            let result = json!(client.call_tool(request).await.unwrap());

            let (envelope, failed) = (&result["structuredContent"], pointer.starts_with("/error"));
            assert_eq!(envelope.pointer(pointer), Some(expected), "{envelope}");
            assert_eq!(result["content"], json!([{"type": "text", "text": envelope.to_string()}]));
            assert_eq!(
                (&result["isError"], &envelope["success"]),
                (&json!(failed), &json!(!failed))
            );
            assert!(envelope["timestamp"].as_i64().unwrap() > 1_700_000_000_000);
        }
    }
}

#[tokio::test]
async fn an_unknown_tool_is_a_protocol_error_with_the_nearest_names() {
    for era in ERAS {
        let called = connect(era).await.call_tool(CallToolRequestParams::new("worc")).await;

        let Err(ServiceError::McpError(error)) = called else { panic!("{called:?}") };
        assert_eq!(error.code.0, -32602);
        let data: ToolChainError = serde_json::from_value(error.data.unwrap()).unwrap();
        assert_eq!(
            (data.code, &data.details["nearest"]),
            (ErrorCode::ToolNotFound, &json!(["work"]))
        );
    }
}
