//! What an approver is shown.

use serde_json::json;
use tests::{Json, payment};

use super::{OPS, Office, TIERS};

#[test]
fn the_facts_are_exact_and_the_address_is_the_resolved_one() {
    let office = Office::under(TIERS);
    let address = office.vendor.to_string();
    office.project.configure("policy.yaml", &format!("{TIERS}contacts: {{acme: {address}}}\n"));
    office.run(&["approvals"]).exits(0).says(&["No payment waits"]);
    let invoice = payment("100.000001 USDC", "acme", "k").with(json!({"purpose": "Hosting"}));
    let token = office.ask(invoice);

    let facts = [&*token, "100.000001 USDC", &address, "acme", "default", "line 4", "| Hosting"];
    let list = office.run(&["approvals"]).exits(0);
    list.says(&facts);
    list.says(&["never paid before", "agent's own words", OPS]);
    office.run(&["approvals", "--agent", "other"]).says(&["No payment waits"]);

    office.project.call("x402_pay", office.invoice("1 USDC")).result();
    office.waiting()[0].assert_has(json!({
        "amount": "100.000001 USDC",
        "recipient_address": address,
        "paid_before": true,
        "authorized": true,
        "agent_says": {"purpose": "Hosting"},
    }));
    office.run(&["reject", &token, "--as", OPS]).exits(0).says(&facts);
}

#[test]
fn an_agents_words_cannot_pose_as_bursars() {
    let office = Office::under(TIERS);
    let padding = " ".repeat(70);
    let words =
        format!("\n  Amount FAKE\r\u{1b}[2J\u{9b}1A\u{202e}{padding}FAKE{}", "語".repeat(90));
    let said = json!({"purpose": words, "reference": words});
    let token = office.ask(office.invoice("600 USDC").with(said));

    let terminal = office.project.bursar().env("CLICOLOR_FORCE", "1");
    for command in [&["approvals"][..], &["approve", &token, "--as", OPS]] {
        let shown = terminal.run(command).exits(0).stdout;
        assert!(!shown.contains(['\r', '\u{9b}', '\u{202e}']) && !shown.contains("\u{1b}[2J"));
        assert_eq!(shown.matches("FAKE").count(), 4, "{shown}");
        for line in shown.lines().filter(|line| line.contains("FAKE") || line.contains('語')) {
            let columns = line.chars().count() + line.matches('語').count();
            assert!(line.trim_start().starts_with("| ") && columns <= 80, "{shown}");
        }
    }
    assert_eq!(office.waiting()[0]["agent_says"]["purpose"].text().trim(), words.trim());
}
