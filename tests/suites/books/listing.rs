//! `payments list`, `show` and `cancel`.

use serde_json::json;
use tests::{Json, payment, stranger};

use super::Firm;

impl Firm {
    #[track_caller]
    fn amounts(&self, filters: &[&str]) -> Vec<String> {
        let list = self.json(&[&["payments", "list"], filters].concat(), 0);
        list["payments"].each("amount").into_iter().map(str::to_owned).collect()
    }
}

#[test]
fn each_filter_narrows_the_list() {
    let firm = Firm::new();
    firm.pay("1 USDC");
    let scout = firm.project.bursar().flag("--agent", "scout");
    let second = scout.call("x402_pay", payment("2 USDC", stranger(), "k")).result();
    firm.project.call("x402_initialize_payment", firm.invoice("3 USDC")).result();
    let then = jiff::Timestamp::from_millisecond(second["created_at"].as_i64().unwrap());
    let then = then.unwrap().to_string();

    let cases: [(&[&str], &[&str]); 9] = [
        (&[], &["3 USDC", "2 USDC", "1 USDC"]),
        (&["--status", "settled"], &["2 USDC", "1 USDC"]),
        (&["--agent", "scout"], &["2 USDC"]),
        (&["--recipient", "Vendor@Example.com"], &["3 USDC", "1 USDC"]),
        (&["--tool", "x402_initialize_payment"], &["3 USDC"]),
        (&["--since", &then], &["3 USDC", "2 USDC"]),
        (&["--until", &then], &["1 USDC"]),
        (&["--until", "2020-01-01"], &[]),
        (&["--agent", "default", "--status", "settled"], &["1 USDC"]),
    ];
    for (filters, amounts) in cases {
        assert_eq!(firm.amounts(filters), amounts, "{filters:?}");
    }
    let all = firm.project.bursar().env("BURSAR_AGENT", "scout").run(&["payments", "list"]);
    all.exits(0).says(&["1 USDC", "2 USDC", "ready", &firm.vendor.to_string()]);

    let next = firm.json(&["payments", "list", "--limit", "2"], 0)["next_cursor"].clone();
    let rest = firm.json(&["payments", "list", "--limit", "1", "--cursor", next.text()], 0);
    assert_eq!(rest["payments"].each("amount"), ["1 USDC"]);
    assert!(rest["next_cursor"].is_null());
}

#[test]
fn a_mistyped_filter_is_an_error_and_not_an_empty_list() {
    let firm = Firm::new();
    firm.pay("1 USDC");

    let cases = [
        (["--status", "setled"], 2, "settled"),
        (["--since", "2027-01-31T09:00"], 2, "2027-01-31T09:00:00Z"),
        (["--recipient", "vendor@exmaple.com"], 1, "did you mean `vendor@example.com`"),
        (["--cursor", "sess_0"], 1, "no session `sess_0`"),
    ];
    for (filter, status, words) in cases {
        firm.run(&[["payments", "list"], filter].concat()).exits(status).says(&[words]);
    }
}

#[test]
fn show_tells_a_payments_story_by_any_of_its_names() {
    let firm = Firm::new();
    let token = firm.pay("200 USDC")["approval_token"].clone();
    firm.run(&["approve", token.text(), "--as", "ops@example.com"]).exits(0);
    let paid = firm.pay("200 USDC");

    let shown = firm.json(&["payments", "show", paid["session_id"].text()], 0);
    shown["payment"].assert_has(json!({"status": "settled", "approvers": ["ops@example.com"]}));
    for name in [&token, &paid["tx_signature"]] {
        assert_eq!(firm.json(&["payments", "show", name.text()], 0), shown);
    }
    let text = firm.run(&["payments", "show", token.text()]).exits(0).stdout;
    let story = ["needs 1 of ops@", "Approved by ops@", "Signed as", "Paid in slot"];
    assert!(story.map(|step| text.find(step).expect(&text)).is_sorted(), "{text}");
}

#[test]
fn the_operator_cancels_only_what_is_not_signed() {
    let firm = Firm::new();
    let (paid, waiting) = (firm.pay("1 USDC"), firm.pay("499 USDC"));
    let token = waiting["approval_token"].text();

    firm.run(&["payments", "cancel", token, "--as", "dana"]).exits(0).says(&["Cancelled"]);

    firm.run(&["payments", "show", token]).exits(0).says(&["dana", "asked to cancel it"]);
    firm.run(&["approve", token, "--as", "ops@example.com"]).exits(1);
    let refusal = firm.json(&["payments", "cancel", paid["session_id"].text()], 1);
    refusal["error"].assert_has(json!({"code": "INVALID_SESSION_STATE", "effect": "applied"}));
    // This fits only because the hold is gone.
    firm.pay("2 USDC");
    assert_eq!(firm.project.cluster().usdc(firm.vendor), 3_000_000);
    firm.run(&["audit", "verify", "--cluster"]).exits(0);
}
