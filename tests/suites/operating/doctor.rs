//! `bursar doctor`, and the lines that mistakes found on the cluster are traced to.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use sandbox::Sandbox;
use serde_json::json;
use solana_sdk::signature::Keypair;
use tests::{ClosedPort, Json, Project, payment, stranger};

use super::{Node, Shop};

/// Every check that is not `ok`, as `check status`. Each must say how it is fixed.
#[track_caller]
fn complaints(shop: &Shop, status: i32) -> Vec<String> {
    let report = shop.json(&["doctor"], status);
    let checks = report["checks"].items().iter().filter(|check| check["status"] != "ok");
    let complaint = |check: &serde_json::Value| {
        assert!(check["status"] == "skipped" || check["fix"].is_string(), "{check:#}");
        format!("{} {}", check["check"].text(), check["status"].text())
    };
    checks.map(complaint).collect()
}

#[test]
fn finds_nothing_wrong_with_a_sound_project() {
    Project::new().bursar().run(&["doctor"]).exits(0).says(&["0 failures, 0 warnings", "100 SOL"]);
    let report = Shop::new().json(&["doctor"], 0);
    let checks = ["files", "wallet", "rpc", "ledger", "clock", "payments", "history", "balance"];
    assert_eq!(report["checks"].each("check"), checks);
    assert_eq!(report["checks"].each("status"), ["ok"; 8]);
}

#[test]
fn warnings_do_not_fail_it() {
    let shop = Shop::new();
    shop.lose_payment();
    fs::set_permissions(shop.project.path("key.json"), Permissions::from_mode(0o644)).unwrap();
    assert_eq!(complaints(&shop, 0), ["wallet warning", "payments warning"]);
    assert_eq!(shop.paid(), (0, 0), "it sends nothing");
}

#[test]
fn one_failure_does_not_hide_another() {
    let (shop, down) = (Shop::new(), ClosedPort::reserve());
    shop.configure("localnet", &[down.url(), shop.node.url()]);
    shop.project.configure("policy.yaml", "limits: [");
    shop.project.write("key.json", json!(Keypair::new().to_bytes()[..]).to_string());
    assert_eq!(complaints(&shop, 1), ["files failure", "rpc failure", "balance failure"]);

    fs::remove_file(shop.project.path("key.json")).unwrap();
    fs::remove_file(shop.project.path("project/.ai/policy.yaml")).unwrap();
    let expected = ["files failure", "wallet failure", "rpc failure", "balance skipped"];
    assert_eq!(complaints(&shop, 1), expected);
}

#[test]
fn says_that_the_sandbox_ignores_the_wallet_that_was_given() {
    let shop = Shop::new();
    shop.configure("sandbox", &[shop.node.url()]);
    assert_eq!(complaints(&shop, 0), ["wallet warning"]);
}

#[test]
fn finds_an_endpoint_that_lags() {
    let twin = || Node::serving(Sandbox::options().seed(7).clock(|| 0).in_memory().unwrap());
    let (shop, ahead, behind) = (Shop::new(), twin(), twin());
    ahead.sandbox().skip_blocks(500).unwrap();
    shop.configure("localnet", &[ahead.url(), behind.url()]);
    let lagging = json!({"status": "failure", "details": {"rpc_name": "rpc-2", "lag": 500}});
    shop.json(&["doctor"], 1)["checks"][3].assert_has(lagging);
}

#[test]
fn finds_an_edited_ledger_and_a_clock_that_is_behind_it() {
    let edits = [
        ("UPDATE ledger SET clock = clock + 3600000", "clock failure"),
        ("DROP TRIGGER audit_is_never_removed; DELETE FROM audit WHERE seq = 2", "ledger failure"),
    ];
    for (edit, expected) in edits {
        let shop = Shop::new();
        shop.bursar().call("x402_pay", shop.invoice()).result();
        tests::open_database(shop.ledger()).execute_batch(edit).unwrap();
        assert_eq!(complaints(&shop, 1), [expected]);
    }
}

#[test]
fn finds_a_payment_that_has_not_moved_for_long() {
    let shop = Shop::new();
    let session = shop.lose_payment();
    let backdate = "UPDATE sessions SET record = json_set(plain(record), '$.signed_at', 0)";
    tests::open_database(shop.ledger()).execute_batch(backdate).unwrap();
    shop.run(&["doctor"]).exits(1).says(&[&format!("FAIL  payments  Stuck {session}")]);
}

#[test]
fn a_wrong_network_or_mint_is_traced_to_its_line() {
    let shop = Shop::new();
    let at_line = |line| json!({"failed_at": {"config_path": ".ai/bursar.yaml", "line": line}});
    let refusal = |amount| {
        let answer = shop.bursar().call("x402_pay", payment(amount, shop.vendor, "k"));
        answer.error("CONFIG_VALIDATION_ERROR")
    };
    shop.configure("devnet", &[shop.node.url()]);
    refusal("1 SOL").assert_has(at_line(4));
    shop.run(&["doctor"]).exits(1).says(&[".ai/bursar.yaml:4"]);

    shop.configure("localnet", &[shop.node.url()]);
    let config = shop.project.read("project/.ai/bursar.yaml");
    let (sandbox, missing, has_six) = (shop.node.sandbox(), stranger(), stranger());
    sandbox
        .set_account(&has_six, &sandbox.account(&sandbox.usdc_mint()).unwrap().unwrap())
        .unwrap();
    shop.project.configure("policy.yaml", "limits: [{max: 5 PTS}]");
    for mint in [missing, has_six] {
        let assets = format!("assets:\n  PTS: {{mint: {mint}, decimals: 2}}\n");
        shop.project.configure("bursar.yaml", &format!("{config}{assets}"));
        refusal("1 PTS").assert_has(at_line(6));
    }
}
