//! Whether a server lives and is ready, and what answers while its parts do not.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use solana_sdk::signature::Keypair;
use tests::{Project, Reply, Upstream, payment, stranger};

use super::{Watched, eventually};

const POLICY: &str = "limits: [{max: 10 USDC}]\n";

/// Asks until exactly the checks in `failing` fail, each with its code.
#[track_caller]
fn becomes(server: &Watched, failing: &[(&str, &str)]) {
    let mut checks = json!({"ledger": "ok", "policy": "ok", "wallet": "ok", "endpoint": "ok"});
    for (check, code) in failing {
        checks[check] = json!(code);
    }
    let expected = json!({"ready": failing.is_empty(), "checks": checks});
    let status = eventually(|| {
        let (status, body) = server.get("/readyz");
        eprintln!("{body}");
        (serde_json::from_str::<Value>(&body).unwrap() == expected).then_some(status)
    });
    assert_eq!(status, if failing.is_empty() { 200 } else { 503 });
    assert_eq!(server.get("/healthz"), (200, "ok\n".to_owned()));
}

fn on_localnet(project: &Project, node: &Upstream) -> Watched {
    let key = project.write("key.json", json!(Keypair::new().to_bytes()[..]).to_string());
    fs::set_permissions(key, Permissions::from_mode(0o600)).unwrap();
    let rpc = [json!({"name": "main", "url": node.url(), "timeout": "1m"})];
    let config = json!({"network": "localnet", "wallet": "../key.json", "rpc": rpc});
    project.configure("bursar.yaml", &config.to_string());
    Watched::start(project, project.bursar())
}

#[test]
fn a_broken_policy_makes_it_unready_until_it_is_mended_but_a_freeze_does_not() {
    let project = Project::with_policy("limits: [{max: lots}]");
    let server = Watched::start(&project, project.bursar());
    becomes(&server, &[("policy", "CONFIG_VALIDATION_ERROR")]);

    project.bursar().run(&["freeze"]).exits(0);
    project.configure("policy.yaml", POLICY);
    becomes(&server, &[]);
}

#[test]
fn a_ledger_that_takes_no_write_makes_it_unready_and_is_still_counted() {
    let project = Project::with_policy(POLICY);
    let mut server = Watched::start(&project, project.bursar());
    server.agent.pay(payment("1 USDC", stranger(), "invoice")).result();
    let files = project.files("state");
    let ledger = files.iter().find(|file| file.ends_with("ledger.sqlite")).unwrap();
    let rival = rusqlite::Connection::open(ledger).unwrap();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();

    becomes(&server, &[("ledger", "TIMEOUT")]);
    server
        .shows(&[r#"bursar_check_ok{check="ledger"} 0"#, r#"bursar_payments{status="settled"} 1"#]);
    drop(rival);
    becomes(&server, &[]);
}

#[test]
fn a_node_that_hangs_costs_only_the_balance() {
    let (project, node) = (Project::with_policy(POLICY), Upstream::new(|_| Reply::Never));
    let server = on_localnet(&project, &node);

    becomes(&server, &[("endpoint", "TIMEOUT")]);
    let page = server.shows(&[
        r#"bursar_check_ok{check="endpoint"} 0"#,
        r#"bursar_check_ok{check="balances"} 0"#,
        r#"bursar_payments{status="settled"} 0"#,
    ]);
    assert!(page.contains(r#"bursar_rpc_breaker_state{rpc_name="main"}"#), "{page}");
    assert!(!page.contains("bursar_wallet_balance") && !page.contains("127.0.0.1"), "{page}");
}

#[test]
fn each_missing_part_is_named() {
    let (project, node) = (Project::new(), Upstream::new(|_| Reply::Never));
    project.configure("bursar.yaml", "network: localnet\nwallet: missing.json\n");
    let server = Watched::start(&project, project.bursar().flag("--rpc-url", node.url()));
    let failing =
        [("policy", "POLICY_VIOLATION"), ("wallet", "INVALID_WALLET"), ("endpoint", "TIMEOUT")];
    becomes(&server, &failing);
}

#[test]
fn only_the_metrics_mind_the_host() {
    let project = Project::new();
    let server = Watched::start(&project, project.bursar().flag("--allow-host", "bursar.test"));
    becomes(&server, &[]);

    let (status, refusal) = server.get_as("rebound.test", "/metrics");
    assert!(status == 403 && refusal.contains("--allow-host"), "{status} {refusal}");
    assert_eq!(server.get_as("bursar.test:8403", "/metrics").0, 200);
    assert_eq!(server.get_as("rebound.test", "/healthz").0, 200);
    assert!(server.get_as("rebound.test", "/readyz").1.contains("checks"));
}
