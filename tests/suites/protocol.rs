//! The tool list, and what the server does with its stdio.

use serde_json::{Value, json};
use tests::{Json, Project, payment, stranger};

const READERS: [&str; 6] = [
    "x402_estimate_fees",
    "x402_list_payments",
    "x402_query_balance",
    "x402_read_content",
    "x402_discover",
    "x402_verify_settlement",
];
const WRITERS: [&str; 11] = [
    "x402_open_budget",
    "x402_close_budget",
    "x402_issue_token",
    "x402_call",
    "x402_authorize_transaction",
    "x402_cancel_payment",
    "x402_fetch",
    "x402_initialize_payment",
    "x402_pay",
    "x402_pay_batch",
    "x402_quote",
];

#[test]
fn lists_the_payment_tools_and_nothing_else() {
    let tools = Project::new().serve().tools();
    let (mut listed, mut expected) = (tools.each("name"), [&READERS[..], &WRITERS].concat());
    listed.sort_unstable();
    expected.sort_unstable();
    assert_eq!(listed, expected);
    for tool in tools.items() {
        let reads = READERS.contains(&tool["name"].text());
        assert_eq!(tool["annotations"]["readOnlyHint"] == true, reads, "{tool:#}");
        assert!(!tool["description"].text().is_empty());
    }
}

#[test]
fn schemas_avoid_what_breaks_real_clients() {
    fn check(schema: &Value) {
        assert!(schema.is_object(), "{schema} as a schema");
        assert!(schema.get("$ref").is_none() && !schema["type"].is_array(), "{schema:#}");
        let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
        properties.chain(schema.get("items")).for_each(check);
    }
    for tool in Project::new().serve().tools().items() {
        for schema in [&tool["inputSchema"]].into_iter().chain(tool.get("outputSchema")) {
            assert_eq!(schema["type"], "object", "{tool:#}");
            assert!(["oneOf", "anyOf", "allOf"].iter().all(|key| schema.get(key).is_none()));
            check(schema);
        }
    }
}

#[test]
fn every_dotted_alias_reaches_its_tool() {
    let (project, vendor) = (Project::new(), stranger());
    let mut client = project.serve();
    for tool in [&READERS[..], &WRITERS].concat() {
        let answer = client.call(&tool.replacen('_', ".", 1), json!({"no_such_argument": 1}));
        let chain = answer.error("INVALID_INPUT")["chain"].take();
        assert_eq!((&chain[0], chain.items().last()), (&json!(tool), Some(&json!("payment"))));
    }

    client.call("x402.pay", payment("1 USDC", vendor, "k")).result();
    client.pay(payment("1 USDC", vendor, "k")).result().assert_has(json!({"replayed": true}));
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);
}

#[test]
fn an_unknown_tool_or_a_bare_primitive_is_a_protocol_error() {
    let project = Project::new();
    let mut client = project.serve();
    for name in ["x402_pya", "payment"] {
        let response = client.request("tools/call", json!({"name": name, "arguments": {}}));
        response["error"].assert_has(json!({"code": -32602, "data": {"code": "TOOL_NOT_FOUND"}}));
    }
    let error = project.call("x402_pya", json!({})).error("TOOL_NOT_FOUND");
    assert_eq!(error["details"]["nearest"][0], "x402_pay");
}

#[test]
fn the_sandbox_starts_only_when_a_call_needs_it() {
    let project = Project::new();
    let mut client = project.serve();
    client.tools();
    assert!(project.files("state/sandboxes").is_empty(), "{:?}", project.files("state"));

    client.call("x402_query_balance", json!({})).result();
    assert!(!project.files("state/sandboxes").is_empty());
}

#[test]
fn stdout_holds_only_responses_even_at_the_loudest_log_level() {
    let project = Project::new();
    let mut client = project.bursar().flag("--log-level", "trace").serve();
    client.pay(payment("1 USDC", stranger(), "k")).result();
    client.pay(json!({})).error("INVALID_INPUT");

    let output = client.close().exits(0);
    assert_eq!(output.stdout.lines().count(), 3, "{}", output.stdout);
    assert!(!output.stderr.is_empty());
}

#[test]
fn the_server_outlives_requests_that_make_no_sense() {
    let project = Project::new();
    let mut client = project.serve();
    client.write_line("this is not JSON");
    assert_eq!(client.request("no/such/method", json!({}))["error"]["code"], -32601);
    assert!(client.request("tools/call", json!({"name": 7}))["error"].is_object());
    client.call("x402_list_payments", json!({})).result();
}
