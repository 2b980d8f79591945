//! What the audit log keeps, and what `audit verify` notices.

use serde_json::{Value, json};
use tests::Json;

use super::{Firm, POLICY, link};

#[test]
fn the_export_has_every_decision_and_can_be_checked_alone() {
    let firm = Firm::new();
    let token = firm.pay("200 USDC")["approval_token"].clone();
    firm.run(&["approve", token.text(), "--as", "eve"]).exits(1);
    firm.run(&["approve", token.text(), "--as", "ops@example.com"]).exits(0);
    let signature = firm.pay("200 USDC")["tx_signature"].clone();
    firm.project.configure("policy.yaml", &POLICY.replace("500 USDC", "250 USDC"));
    let refused = firm.invoice("60 USDC").with(json!({"purpose": "é\u{9b}2J"}));
    firm.project.call("x402_pay", refused).error("POLICY_VIOLATION");

    let lines = firm.lines(&["audit", "export"]);
    let head = lines.iter().fold(String::new(), |previous, line| {
        assert_eq!(line["hash"], link(&previous, line["record"].text()));
        line["hash"].text().to_owned()
    });
    assert_eq!(head, firm.head());
    assert_eq!(firm.lines(&["audit", "export", "--after", "3"]), lines[3..]);
    assert!(!firm.run(&["audit", "export"]).stdout.contains('\u{9b}'));

    let records = lines.iter().map(|line| serde_json::from_str(line["record"].text()).unwrap());
    let mut records = records.collect::<Vec<Value>>().into_iter();
    let story = [
        ("policy", json!({"path": ".ai/policy.yaml"})),
        ("opened", json!({"state": {"is": "pending_approval"}})),
        ("vote_refused", json!({"by": {"name": "eve"}})),
        ("approval", json!({"by": {"name": "ops@example.com"}})),
        ("signed", json!({"state": {"attempt": {"signature": signature}}})),
        ("settled", json!({"state": {"is": "settled"}})),
        ("policy", json!({"policy": {}})),
        ("refused", json!({"because": {"rule": "budget"}, "asked": {"key": "60 USDC"}})),
    ];
    for (event, facts) in story {
        records.find(|record| record["event"] == event).expect(event)["facts"].assert_has(facts);
    }
}

#[test]
fn verify_names_what_was_altered() {
    let cases = [
        (
            "UPDATE audit SET record = replace(plain(record), 'x402', 'y402') WHERE seq = 2",
            "2 was edited",
        ),
        ("DELETE FROM audit WHERE seq = 3", "record 3 is missing"),
        (
            "UPDATE audit SET seq = -seq WHERE seq IN (2, 3);
             UPDATE audit SET seq = 5 + seq WHERE seq < 0",
            "record 3 was moved to place 2",
        ),
        ("DELETE FROM audit WHERE seq > 3", "cut after record 3"),
        ("DELETE FROM audit", "cut after record 0"),
        ("DELETE FROM sessions", "was removed from the payments"),
        (
            "UPDATE sessions SET record = replace(plain(record), 'x402', 'y402')",
            "differs from its audit",
        ),
        ("UPDATE sessions SET key = 'another'", "differs from its audit"),
        ("DELETE FROM attempts", "the transactions of"),
        ("UPDATE journal SET at = 0 WHERE kind = 'spend'", "the journal and the payments differ"),
        ("UPDATE tallies SET held = '0', spent = '1'", "the running totals of `budget` differ"),
        ("UPDATE tallies SET held = 'none'", "the running totals of `budget` differ"),
        ("DELETE FROM tallies", "the running totals of `fee_limit_exceeded` differ"),
        ("INSERT INTO tallies SELECT budget, 'x', '1', '0' FROM cursors", "the running totals"),
        ("UPDATE cursors SET head = 1000", "the running totals"),
        ("DELETE FROM freezes", "the freezes in force differ"),
    ];
    let firm = Firm::new();
    firm.pay("1 USDC");
    firm.run(&["freeze"]).exits(0);
    let (head, file) = (firm.head(), firm.ledger_file());
    firm.alter("PRAGMA wal_checkpoint(TRUNCATE)");
    let sound = std::fs::read(&file).unwrap();

    for (sql, problem) in cases {
        firm.alter(sql);
        let output = firm.run(&["audit", "verify"]).exits(1);
        output.says(&[problem]);
        assert!(!output.stdout.contains("Head:"), "{sql}");
        std::fs::write(&file, &sound).unwrap();
    }
    firm.run(&["audit", "verify"]).exits(0).says(&["intact", "1 payment", &head]);
    firm.project.configure("policy.yaml", "limits: [");
    firm.run(&["audit", "verify"]).exits(0).says(&["intact", "were not checked"]);
}

#[test]
fn a_loop_against_a_rate_limit_is_recorded_once() {
    let firm = Firm::new();
    let rates = "rate_limits: {payments: 1/h, tool_calls: 4/h}";
    firm.project.configure("policy.yaml", &format!("{POLICY}{rates}"));
    let mut server = firm.project.serve();
    let paid = server.pay(firm.invoice("1 USDC")).result();
    for amount in 2..9 {
        server.pay(firm.invoice(&format!("{amount} USDC"))).error("RATE_LIMIT_EXCEEDED");
    }
    firm.project.call("x402_pay", firm.invoice("9 USDC")).error("RATE_LIMIT_EXCEEDED");

    let facts_of = |event: &str| -> Vec<Value> {
        let lines = firm.lines(&["audit", "export"]).into_iter();
        let records = lines.map(|it| serde_json::from_str::<Value>(it["record"].text()).unwrap());
        records.filter(|it| it["event"] == event).map(|it| it["facts"].clone()).collect()
    };
    // The server writes this one after it has answered.
    let calls = (0..200).map(|_| facts_of("calls_limited")).find(|it| !it.is_empty()).unwrap();
    let payments = facts_of("rate_limited");
    assert_eq!((calls.len(), payments.len()), (1, 1));
    calls[0].assert_has(json!({"noted": {"agent": "default"}}));
    payments[0].assert_has(json!({"asked": {"agent": "default", "key": "2 USDC"}}));
    firm.run(&["payments", "show", paid["session_id"].text()]).says(&["next payment was refused"]);
    firm.run(&["audit", "verify"]).exits(0);
    firm.json(&["policy", "replay", ".ai/policy.yaml"], 0).assert_has(json!({"judged": 1}));
}

#[test]
fn a_head_kept_elsewhere_shows_a_rewrite_that_the_chain_alone_cannot() {
    let firm = Firm::new();
    let invoice = firm.invoice("1 USDC").with(json!({"purpose": "a yacht"}));
    firm.project.call("x402_pay", invoice).result();
    let kept = firm.head();
    firm.pay("2 USDC");
    firm.run(&["audit", "verify", "--head", &kept.to_uppercase()]).exits(0).says(&["you kept"]);

    firm.rewrite("a yacht", "paper");

    firm.run(&["audit", "verify"]).exits(0);
    firm.run(&["audit", "verify", "--head", &kept]).exits(1).says(&["rewritten or cut"]);
    firm.run(&["audit", "verify", "--head", &kept[..60]]).exits(2).says(&["64 hex digits"]);
}
