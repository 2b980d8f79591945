//! A limit's `each`, `when` and `on_exceed`.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::{agent, refused, token_account, waits};

#[test]
fn each_agent_has_its_own_budget_inside_the_shared_one() {
    let project = Project::with_policy(
        "limits:
           - {name: own, max: 6 USDC, window: 24h, each: agent}
           - {name: shared, max: 10 USDC, window: 24h}",
    );
    let ([mut ana, mut ben], vendor) = (["ana", "ben"].map(|it| agent(&project, it)), stranger());
    ana.pay(payment("6 USDC", vendor, "a")).result();

    refused(ana.pay(payment("1 USDC", vendor, "b")), "own", 2);
    refused(ben.pay(payment("5 USDC", vendor, "a")), "shared", 3);
    ben.pay(payment("4 USDC", vendor, "a")).result();
    assert_eq!(project.cluster().usdc(vendor), 10_000_000);
}

#[test]
fn each_recipient_has_one_budget_however_it_is_spelled() {
    let (vendor, other) = (stranger(), stranger());
    let project = Project::with_policy(&format!(
        "limits:\n  - {{name: own, max: 6 USDC, window: 24h, each: recipient}}\n\
         contacts: {{vendor@example.com: {vendor}}}"
    ));
    let account = token_account(&project, vendor);
    let spellings = [vendor.to_string(), "Vendor@Example.com".to_owned(), account.to_string()];
    let mut client = project.serve();
    for (amount, spelling) in ["1 USDC", "2 USDC", "3 USDC"].into_iter().zip(&spellings) {
        client.pay(payment(amount, spelling, amount)).result();
    }

    for spelling in &spellings {
        refused(client.pay(payment("0.5 USDC", spelling, "more")), "own", 2);
    }
    client.pay(payment("6 USDC", other, "other")).result();
    assert_eq!([vendor, other].map(|it| project.cluster().usdc(it)), [6_000_000; 2]);
}

#[test]
fn each_counts_by_the_tool_called_and_when_matches_any_link() {
    let project = Project::with_policy(
        "limits:
           - {name: own, max: 5 USDC, window: 24h, each: tool}
           - {name: tips, max: 7 USDC, window: 24h, when: {tool: tip}}",
    );
    project.configure("tools/tip.yaml", "executor_id: x402_pay\n");
    project.configure("tools/thank.yaml", "executor_id: tip\n");
    let (mut client, vendor) = (project.serve(), stranger());
    client.call("tip", payment("5 USDC", vendor, "a")).result();

    refused(client.call("tip", payment("1 USDC", vendor, "b")), "own", 2);
    refused(client.call("thank", payment("3 USDC", vendor, "b")), "tips", 3);
    client.call("thank", payment("2 USDC", vendor, "b")).result();
    client.pay(payment("4 USDC", vendor, "c")).result();
    // An alias is the same tool.
    refused(client.call("x402.pay", payment("3 USDC", vendor, "d")), "own", 2);
    assert_eq!(project.cluster().usdc(vendor), 11_000_000);
}

#[test]
fn a_limit_applies_only_when_every_condition_holds() {
    let (vendor, other) = (stranger(), stranger());
    let project = Project::with_policy(&format!(
        "limits:
  - {{max: 100 USDC, window: 24h}}
  - {{name: research, max: 2 USDC, window: 24h, when: {{agent: [research-*], recipient: [shop]}}}}
contacts: {{shop: {vendor}}}"
    ));
    let mut researcher = agent(&project, "Research-7");
    agent(&project, "sales").pay(payment("3 USDC", vendor, "a")).result();
    researcher.pay(payment("3 USDC", other, "a")).result();

    let error = refused(researcher.pay(payment("3 USDC", vendor, "b")), "research", 3);
    error["details"].assert_has(json!({"current_spend": "0 USDC", "remaining": "2 USDC"}));
    assert_eq!([vendor, other].map(|it| project.cluster().usdc(it)), [3_000_000; 2]);
}

#[test]
fn a_payment_that_no_limit_applies_to_is_refused() {
    let project = Project::with_policy(
        "limits: [{max: 9 USDC, when: {agent: ana}}, {max: 9 USDC, window: 24h, each: host}]",
    );
    let error = agent(&project, "ben").pay(payment("1 USDC", stranger(), "k"));
    assert_eq!(error.error("POLICY_VIOLATION")["details"]["policy_name"], "no_limit_applies");
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn an_approval_lifts_a_limit_that_asks_and_never_one_that_denies() {
    let project = Project::with_policy(
        "limits:
           - {name: soft, max: 5 USDC, window: 24h, on_exceed: approve}
           - {name: hard, max: 20 USDC, window: 24h}",
    );
    let (mut client, vendor) = (project.serve(), stranger());
    refused(client.pay(payment("21 USDC", vendor, "a")), "hard", 3);

    let session = waits(client.pay(payment("12 USDC", vendor, "a")), "soft");
    client.budget("soft").assert_has(json!({"held": "0 USDC", "on_exceed": "approve"}));
    client.budget("hard").assert_has(json!({"held": "12 USDC", "on_exceed": "deny"}));
    client.pay(payment("4 USDC", vendor, "b")).result().assert_has(json!({"paid": true}));
    refused(client.pay(payment("5 USDC", vendor, "c")), "hard", 3);
    assert_eq!(project.cluster().usdc(vendor), 4_000_000);

    project.bursar().run(&["approve", session["approval_token"].text()]).exits(0);
    client.pay(payment("12 USDC", vendor, "a")).result().assert_has(json!({"paid": true}));
    client.budget("soft").assert_has(json!({"spent": "16 USDC", "remaining": "0 USDC"}));
    assert_eq!(project.cluster().usdc(vendor), 16_000_000);
}
