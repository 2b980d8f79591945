use serde_json::json;

use super::*;

#[test]
fn a_tool_call_is_read_as_rmcp_reads_it() {
    let params = json!({"name": "a", "arguments": {"n": 1.5}, "_meta": {"progressToken": 7}});
    let call = json!({"jsonrpc": "2.0", "id": "x", "method": "tools/call", "params": params});
    let text = call.to_string();
    let theirs: ClientJsonRpcMessage = serde_json::from_str(&text).unwrap();
    assert_eq!(json!(tool_call(text.as_bytes()).unwrap()), json!(theirs));

    for (key, value) in [
        ("jsonrpc", json!("1.0")),
        ("id", json!(null)),
        ("method", json!("prompts/get")),
        ("params", json!({"name": 5})),
        ("result", json!({})),
    ] {
        let mut other = call.clone();
        other[key] = value;
        assert!(tool_call(other.to_string().as_bytes()).is_none(), "{other}");
    }
}
