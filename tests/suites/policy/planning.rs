//! What an agent can learn before it tries.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::agent;

#[test]
fn the_balance_shows_an_agent_the_budgets_that_bind_it() {
    let project = Project::with_policy(
        "limits:
  - {name: own, max: 10 USDC, window: 24h, each: agent}
  - {name: shared, max: 30 USDC, window: total}
  - {name: bens, max: 9 USDC, when: {agent: ben}}
approvals: [{above: 8 USDC}]",
    );
    let [mut ana, mut ben] = ["ana", "ben"].map(|name| agent(&project, name));
    ana.pay(payment("1 USDC", stranger(), "a")).result();
    ana.open(payment("2 USDC", stranger(), "b"));
    ben.pay(payment("4 USDC", stranger(), "a")).result();

    let balance = ana.call("x402_query_balance", json!({})).result();
    balance.assert_has(json!({"approval_above": ["8 USDC"], "frozen": false}));
    assert_eq!(balance["budgets"].each("name"), ["own", "shared", "fee_limit_exceeded"]);
    balance["budgets"][0].assert_has(json!({
        "limit": "10 USDC", "window": "in 24 hours for each agent",
        "spent": "1 USDC", "held": "2 USDC", "remaining": "7 USDC",
    }));
    balance["budgets"][1].assert_has(json!({"spent": "5 USDC", "remaining": "23 USDC"}));
    ben.budget("own").assert_has(json!({"spent": "4 USDC", "held": "0 USDC"}));
    ben.budget("bens").assert_has(json!({"window": "for one payment", "remaining": "9 USDC"}));
}

#[test]
fn an_estimate_foretells_what_paying_then_does() {
    let (vendor, barred) = (stranger(), stranger());
    let project = Project::with_policy(&format!(
        "limits: [{{name: budget, max: 20 USDC, window: 24h, when: {{tool: x402_pay}}}}]
approvals: [{{above: 8 USDC, approvers: [ops@example.com]}}]
recipients: {{deny: [{barred}], new: approve}}
contacts: {{vendor: {vendor}}}"
    ));
    let mut client = project.serve();
    for (amount, recipient, decision, rule) in [
        ("8 USDC", vendor, "allow", None),
        ("13 USDC", vendor, "deny", Some("budget")),
        ("9 USDC", vendor, "approve", Some("approval_threshold")),
        ("1 USDC", stranger(), "approve", Some("new_recipient")),
        ("2 USDC", barred, "deny", Some("recipient_denied")),
        ("1 SOL", vendor, "deny", Some("no_limit_applies")),
    ] {
        let question = json!({"amount": amount, "recipient": recipient.to_string()});
        let estimate = client.call("x402_estimate_fees", question).result();
        estimate.assert_has(json!({"decision": decision, "rule": rule}));

        let answer = client.pay(payment(amount, recipient, amount));
        match decision {
            "allow" => assert_eq!(answer.result()["account_rent"], estimate["account_rent"]),
            "approve" => assert_eq!(answer.result()["approval"]["rules"][0]["rule"], json!(rule)),
            _ => {
                let details = &answer.error("POLICY_VIOLATION")["details"];
                estimate.assert_has(json!({
                    "rule": details["policy_name"],
                    "remaining": details["remaining"],
                    "fits_at": details["fits_at"],
                }));
            }
        }
    }
    assert_eq!((project.cluster().usdc(vendor), project.cluster().transactions()), (8_000_000, 1));
}
