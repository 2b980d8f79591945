//! Giving trust, and taking it back.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;
use tests::Json;

use super::{BALANCE, Firm, LOOSE, ONE_SOL, refused_by};

#[test]
fn mainnet_spends_nothing_until_the_operator_says_yes() {
    let firm = Firm::on("mainnet");
    for answer in ["", "n\n", "yes please\n"] {
        assert!(firm.answer(answer, 1).contains("+  - {name: budget, max: 1 SOL"));
        let error = refused_by("not_trusted", &firm.pay("1 SOL"));
        assert!(error["hint"].text().contains("`bursar trust`"));
    }
    firm.doctor("trust").assert_has(json!({"status": "failure"}));
    assert!(firm.node.requests().is_empty(), "an untrusted endpoint is never asked");

    firm.answer(" Y\r\n", 0);
    firm.pay("1 SOL").result();
    assert_eq!(firm.paid(), ONE_SOL);
    firm.doctor("trust").assert_has(json!({"status": "ok"}));
    firm.run(&["trust"]).exits(0).says(&["already trusted"]);
}

#[test]
fn shows_the_difference_as_text_and_trusts_only_what_it_showed() {
    let firm = Firm::trusted();
    firm.project.configure("policy.yaml", "limits:\n  - {name: budget, max: 2 SOL, window: 24h}\n");
    firm.project.configure("tools/a\u{1b}[2J.yaml", "# \u{1b}[2K\rhidden \u{202e}\n");
    let mut trust = firm.start_trust();
    let mut lines = BufReader::new(trust.stdout.take().unwrap()).split(b'\n');
    let lines = lines.by_ref().map(|line| String::from_utf8(line.unwrap()).unwrap());
    let shown = lines.take_while(|line| !line.contains("[y/N]")).collect::<Vec<_>>().join("\n");
    for part in ["-  - {name: budget, max: 1 SOL", "+  - {name: budget, max: 2 SOL", "[2K", "[2J"] {
        assert!(shown.contains(part), "{shown}");
    }
    assert!(!shown.contains(['\u{1b}', '\r', '\u{202e}']) && !shown.contains("bursar.yaml"));

    firm.project.configure("policy.yaml", LOOSE);
    trust.stdin.take().unwrap().write_all(b"y\n").unwrap();
    assert!(trust.wait().unwrap().success());
    refused_by("budget", &firm.pay("3 SOL"));
    firm.pay("2 SOL").result();
}

#[test]
fn a_broken_config_or_policy_is_not_trusted() {
    for file in ["bursar.yaml", "policy.yaml"] {
        let firm = Firm::trusted();
        firm.project.configure(file, "[");
        firm.run(&["trust", "--yes"]).exits(1).says(&[file, "Nothing was trusted"]);
        firm.run(&["check"]).exits(1).says(&[file]);
    }
}

#[test]
fn a_running_server_follows_trust_and_logs_each_edit_once() {
    let firm = Firm::on("mainnet");
    let log = firm.project.path("log");
    let mut server = firm.project.bursar().flag("--log-file", &log).serve();
    refused_by("not_trusted", &server.pay(firm.invoice("1 SOL")));
    firm.run(&["trust", "--yes"]).exits(0);
    server.pay(firm.invoice("1 SOL")).result();

    let warnings = || firm.project.read("log").matches("trusted version keeps serving").count();
    for (earlier, (file, text)) in
        [("policy.yaml", LOOSE), ("tools/funds.yaml", BALANCE)].into_iter().enumerate()
    {
        std::fs::create_dir_all(firm.project.path("project/.ai/tools")).unwrap();
        let saved = firm.project.write("draft", text);
        std::fs::rename(saved, firm.project.path(format!("project/.ai/{file}"))).unwrap();
        let is_logged = |_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            warnings() > earlier
        };
        assert!((0..2400).any(is_logged));
    }
    refused_by("budget", &server.pay(firm.invoice("2 SOL")));
    assert!(server.call_missing("funds")["hint"].text().contains("`bursar trust`"));

    firm.run(&["trust", "--yes"]).exits(0);
    server.notification("notifications/tools/list_changed");
    server.pay(firm.invoice("2 SOL")).result();
    assert_eq!((firm.paid(), warnings()), (3 * ONE_SOL, 2));
}

#[test]
fn a_server_that_started_with_another_config_does_not_sign() {
    let firm = Firm::on("mainnet");
    let config = firm.config("mainnet", "key.json");
    firm.project.configure("bursar.yaml", &format!("{config}ledger: fresh.db\n"));
    let mut server = firm.project.serve();
    firm.project.configure("bursar.yaml", &config);
    firm.run(&["trust", "--yes"]).exits(0);

    let error = refused_by("not_trusted", &server.pay(firm.invoice("1 SOL")));
    assert!(error["hint"].text().contains("restart"));
    assert_eq!(firm.paid(), 0);
}

#[test]
fn trust_is_withdrawn_at_once_and_every_act_is_audited() {
    let firm = Firm::on("localnet");
    firm.run(&["trust", "--yes"]).exits(0);
    let mut server = firm.project.serve();
    server.pay(firm.invoice("0.5 SOL")).result();

    firm.run(&["trust", "--revoke"]).exits(0);
    refused_by("not_trusted", &server.pay(firm.invoice("0.25 SOL")));
    firm.pay("0.5 SOL").result().assert_has(json!({"replayed": true}));

    firm.run(&["trust", "--release"]).exits(0);
    firm.project.configure("policy.yaml", LOOSE);
    firm.pay("1.5 SOL").result();
    assert_eq!(firm.paid(), 2 * ONE_SOL);

    let ledger = tests::open_database(&firm.project.files("state/ledgers")[0]);
    let query = "SELECT group_concat(plain(record) ->> 'event') FROM audit
        WHERE plain(record) ->> 'event' LIKE 'trust%'";
    let events: String = ledger.query_row(query, [], |row| row.get(0)).unwrap();
    assert_eq!(events, "trusted,trust_revoked,trust_released");
}

#[test]
fn trust_is_withdrawn_from_a_shell_that_lacks_the_servers_variables() {
    let firm = Firm::on("mainnet");
    let config = firm.config("mainnet", "key.json") + "commitment: ${LEVEL}\n";
    firm.project.configure("bursar.yaml", &config);
    let bursar = firm.project.bursar().env("LEVEL", "confirmed");
    bursar.run(&["trust", "--yes"]).exits(0);

    firm.run(&["trust", "--revoke"]).exits(1).says(&["Trust is withdrawn", "not audited"]);
    refused_by("not_trusted", &bursar.call("x402_pay", firm.invoice("1 SOL")));
}

#[test]
fn another_ledger_comes_with_a_warning() {
    let firm = Firm::trusted();
    firm.project.configure("policy.yaml", LOOSE);
    assert!(!firm.answer("y\n", 0).contains("warning"));
    let config = firm.config("mainnet", "key.json") + "ledger: ../fresh.db\n";
    firm.project.configure("bursar.yaml", &config);
    let shown = firm.answer("n\n", 1);
    assert!(shown.contains("Changed  .ai/bursar.yaml\nwarning: `ledger` changes"), "{shown}");
}

#[test]
fn doctor_shows_a_freeze_and_a_waiting_approval() {
    let firm = Firm::on("localnet");
    let approvals = "approvals: [{above: 1 SOL, approvers: [ops@example.com]}]\n";
    firm.project.configure("policy.yaml", &format!("{LOOSE}{approvals}"));
    firm.pay("2 SOL").result().assert_has(json!({"status": "pending_approval"}));
    firm.run(&["freeze", "--agent", "scout"]).exits(0);

    firm.doctor("approval").assert_has(json!({"status": "warning", "details": {"waiting": 1}}));
    firm.doctor("freeze").assert_has(json!({"status": "warning", "details": {"agent": "scout"}}));
}
