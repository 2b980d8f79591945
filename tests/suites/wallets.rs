//! Key files and endpoints, on a local network whose node is down.

use serde_json::json;
use solana_sdk::signature::Keypair;
use tests::{Bursar, ClosedPort, Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

fn on_localnet(project: &Project, rpc_url: &str) -> Bursar {
    let bursar = project.bursar().flag("--network", "localnet").flag("--rpc-url", rpc_url);
    bursar.flag("--wallet", project.path("keys/agent.json"))
}

fn key_file(bytes: &[u8]) -> String {
    json!(bytes).to_string()
}

#[test]
fn a_missing_or_corrupt_wallet_is_named_and_the_server_stays_up() {
    let (project, port) = (Project::with_policy(TEN_USDC_A_DAY), ClosedPort::reserve());
    let key = Keypair::new().to_bytes();
    let mismatched = [&key[..32], &Keypair::new().to_bytes()[32..]].concat();
    let cut_short = key_file(&key)[..100].to_owned();
    let contents = [String::new(), cut_short, key_file(&key[..63]), key_file(&mismatched)];
    for content in [None].into_iter().chain(contents.map(Some)) {
        if let Some(content) = content {
            project.write("keys/agent.json", content);
        }
        let mut client = on_localnet(&project, &port.url()).serve();
        let error = client.pay(payment("1 USDC", stranger(), "k")).error("INVALID_WALLET");
        error.assert_has(json!({"retryable": false, "details": {"wallet_path": "agent.json"}}));
        assert!(!error["details"]["reason"].text().is_empty());
        client.call("x402_query_balance", json!({})).error("INVALID_WALLET");
        assert!(client.tools().each("name").contains(&"x402_pay"));

        let output = client.close().exits(0);
        let secret = &key_file(&key)[1..30];
        assert!(!output.stdout.contains(secret) && !output.stderr.contains(secret));
    }
}

#[test]
fn a_node_that_is_down_is_named_without_its_api_key() {
    let (project, port) = (Project::with_policy(TEN_USDC_A_DAY), ClosedPort::reserve());
    project.write("keys/agent.json", key_file(&Keypair::new().to_bytes()));
    let url = format!("primary={}/path-secret?api-key=query-secret", port.url());
    let mut client = on_localnet(&project, &url).flag("--log-level", "trace").serve();

    client.pay(payment("1 USDC", stranger(), "k")).error("NETWORK_ERROR").assert_has(json!({
        "retryable": true, "effect": "none",
        "details": {"error_type": "connect", "rpc_endpoint": port.url(), "rpc_name": "primary"},
    }));
    let output = client.close();
    assert!(!output.stdout.contains("-secret") && !output.stderr.contains("-secret"), "{output:?}");
}

#[test]
fn a_real_network_without_a_policy_spends_nothing() {
    let (project, port) = (Project::new(), ClosedPort::reserve());
    project.write("keys/agent.json", key_file(&Keypair::new().to_bytes()));
    let answer =
        on_localnet(&project, &port.url()).call("x402_pay", payment("1 USDC", stranger(), "k"));
    answer.error("POLICY_VIOLATION").assert_has(json!({"details": {"policy_name": "no_policy"}}));
}

#[cfg(unix)]
#[test]
fn warns_when_others_can_read_the_key() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    let (project, port) = (Project::with_policy(TEN_USDC_A_DAY), ClosedPort::reserve());
    let path = project.write("keys/agent.json", key_file(&Keypair::new().to_bytes()));
    for (mode, warns) in [(0o644, true), (0o600, false)] {
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        let output =
            on_localnet(&project, &port.url()).run(&["call", "x402_list_payments"]).exits(0);
        assert_eq!(output.stderr.contains("chmod"), warns, "{}", output.stderr);
    }
}
