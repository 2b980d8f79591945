//! `policy replay`.

use serde_json::json;
use tests::Json;

use super::Firm;

const REPLAY: &[&str] = &["policy", "replay", "draft.yaml"];

#[test]
fn a_draft_shows_what_it_would_change_and_changes_nothing() {
    let firm = Firm::new();
    let paid = ["10 USDC", "60 USDC", "0.5 SOL"].map(|amount| firm.pay(amount));
    firm.project.call("x402_pay", firm.invoice("600 USDC")).error("POLICY_VIOLATION");
    let draft = "limits: [{max: 1000 USDC, window: 24h}, {name: tight, max: 0.1 SOL}]
approvals: [{above: 50 USDC, approvers: [cfo]}]";
    firm.project.write("project/draft.yaml", draft);
    let head = firm.head();

    let replay = firm.json(REPLAY, 0);

    let expected = [
        (&paid[1]["session_id"], "60 USDC", "allow", "approve"),
        (&paid[2]["session_id"], "0.5 SOL", "allow", "deny"),
        (&json!(null), "600 USDC", "deny", "approve"),
    ];
    assert_eq!((&replay["judged"], replay["differences"].items().len()), (&json!(4), 3));
    for (found, (id, amount, was, draft)) in replay["differences"].items().iter().zip(expected) {
        found.assert_has(json!({"session_id": id, "amount": amount}));
        found.assert_has(json!({"was": {"decision": was}, "draft": {"decision": draft}}));
    }
    firm.run(REPLAY).exits(0).says(&["1 of cfo", "deny (tight)", "deny (budget)"]);
    firm.json(&["policy", "replay", ".ai/policy.yaml"], 0).assert_has(json!({"differences": []}));
    assert_eq!(firm.head(), head);
}

#[test]
fn a_draft_that_is_missing_or_wrong_is_an_error_with_its_line() {
    let firm = Firm::new();
    firm.run(REPLAY).exits(1).says(&["draft.yaml", "no such file"]);

    firm.project.write("project/draft.yaml", "limits:\n  - {max: 1 USDC, windw: 24h}\n");

    firm.run(REPLAY).exits(1).says(&["draft.yaml:2", "`window`"]);
    firm.json(REPLAY, 1)["error"].assert_has(json!({"code": "CONFIG_VALIDATION_ERROR"}));
}
