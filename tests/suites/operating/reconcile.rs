//! Payments that outlive their call, and those that only the operator can end.

use serde_json::json;
use tests::{Json, Project};

use super::{Mood, ONE_SOL, PAST_EXPIRY, POLICY, Shop, eventually};

#[test]
fn with_nothing_to_do_it_says_one_line_and_creates_nothing() {
    let (sandboxed, shop) = (Project::new(), Shop::new());
    for (project, network) in [(&sandboxed, "sandbox"), (&shop.project, "localnet")] {
        let output = project.bursar().run(&["reconcile"]).exits(0);
        assert_eq!((output.stdout.lines().count(), &*output.stderr), (1, ""));
        output.says(&["no ledger", network]);
        assert!(!project.path("state").exists());
    }
    let nothing = json!({"network": "localnet", "has_ledger": false, "ended": [], "remaining": []});
    shop.json(&["reconcile"], 0).assert_has(nothing);

    shop.bursar().call("x402_pay", shop.invoice()).result();
    assert_eq!(shop.run(&["reconcile"]).exits(0).stdout, "No payment is under way on localnet.\n");
}

#[test]
fn another_wallets_ledger_does_not_make_it_start_one() {
    let (first, second) = (Shop::new(), Shop::new());
    first.bursar().call("x402_pay", first.invoice()).result();
    let before = first.project.files("state");
    let bursar = first.bursar().flag("--wallet", second.project.path("key.json"));
    bursar.run(&["reconcile"]).exits(0);
    assert_eq!(first.project.files("state"), before);

    // Without a key there is no telling whose that ledger is.
    let bursar = first.bursar().flag("--wallet", "missing.json");
    bursar.run(&["reconcile"]).exits(1).says(&["missing.json"]);
    assert!(!bursar.serve().close().exits(0).stderr.contains("WARN"));
}

#[test]
fn resends_a_lost_transaction_or_replaces_one_that_is_dead() {
    for (blocks, attempts) in [(0, 1), (PAST_EXPIRY, 2), (10_000, 2)] {
        let shop = Shop::new();
        let session = shop.lose_payment();
        shop.node.sandbox().skip_blocks(blocks).unwrap();
        let ended = json!({"session_id": session, "status": "settled", "attempts": attempts});
        shop.json(&["reconcile"], 0)["ended"][0].assert_has(ended);
        assert_eq!(shop.paid(), (ONE_SOL, 1));
    }
}

#[test]
fn says_what_remains_and_why() {
    let shop = Shop::new();
    let session = shop.lose_payment();
    shop.node.set(Mood::LosesTransactions);
    let once = shop.run(&["reconcile", "--once"]).exits(1);
    once.says(&[&session, "1 SOL", "503", "bursar reconcile --project"]);
    let timed_out = shop.json(&["reconcile", "--timeout", "1s"], 1);
    assert_eq!(timed_out["remaining"].each("session_id"), [&session]);
    assert_eq!(shop.paid(), (0, 0));
}

#[test]
fn a_server_finishes_a_payment_in_a_ledger_that_was_started_after_it() {
    let shop = Shop::new();
    let server = shop.project.serve();
    assert!(!shop.project.path("state").exists());
    shop.lose_payment();
    eventually(|| shop.paid() == (ONE_SOL, 1));
    server.close().exits(0);
}

#[test]
fn only_the_project_that_opened_a_payment_signs_it_again() {
    let shop = Shop::new();
    shop.lose_payment();
    shop.node.sandbox().skip_blocks(PAST_EXPIRY).unwrap();
    shop.project.write("other/.ai/policy.yaml", POLICY);
    shop.project.write("other/.ai/bursar.yaml", shop.project.read("project/.ai/bursar.yaml"));
    let other = shop.project.unconfigured().inside(shop.project.path("other"));
    let other = other.flag("--state-dir", shop.project.path("state"));

    other.run(&["reconcile", "--once"]).exits(1).says(&["Another project"]);
    assert_eq!(shop.paid(), (0, 0));
    shop.run(&["reconcile"]).exits(0).says(&["settled"]);
    assert_eq!(shop.paid(), (ONE_SOL, 1));
}

#[test]
fn the_operator_resolves_what_a_reset_node_cannot() {
    for (resolution, status, spent) in
        [("--paid", "settled", "1 SOL"), ("--not-paid", "expired", "0 SOL")]
    {
        let shop = Shop::new();
        let session = shop.lose_payment();
        shop.node.reset();
        let command = format!("bursar payments resolve {session} {resolution} --reason TEXT");
        shop.run(&["reconcile"]).exits(1).says(&["reset", &command]);
        shop.run(&["doctor"]).exits(1).says(&["Undecidable", "1 SOL", "Its signature", &command]);

        let resolve =
            ["payments", "resolve", &session, resolution, "--reason", "an explorer says so"];
        let output = shop.bursar().flag("--as", "ada").run(&resolve).exits(0);
        assert_eq!(output.stderr.contains("pay again"), status == "expired");
        let books = tests::stored_bytes(shop.ledger());
        assert!(String::from_utf8_lossy(&books).contains(r#"{"name":"ada","account":""#));

        let mut agent = shop.project.serve();
        assert_eq!(agent.budget("budget")["spent"], spent);
        let listed = agent.call("x402_list_payments", json!({})).result();
        assert_eq!(listed["payments"].each("status"), [status]);
        shop.run(&resolve).exits(1).says(&["not in doubt"]);
        shop.run(&["reconcile"]).exits(0);
    }
}

#[test]
fn a_manual_resolution_needs_a_reason_and_never_overrides_the_cluster() {
    let shop = Shop::new();
    let session = shop.lose_payment();
    let cases: [(&[&str], i32); 6] = [
        (&[&session, "--reason", "why"], 2),
        (&[&session, "--paid", "--not-paid", "--reason", "why"], 2),
        (&[&session, "--paid"], 2),
        (&[&session, "--paid", "--reason", " "], 2),
        (&["no_such_session", "--paid", "--reason", "why"], 1),
        (&[&session, "--not-paid", "--reason", "why"], 1),
    ];
    for (arguments, status) in cases {
        shop.run(&[&["payments", "resolve"], arguments].concat()).exits(status);
    }
    shop.run(&["reconcile"]).exits(0);
    assert_eq!(shop.paid(), (ONE_SOL, 1));
}
