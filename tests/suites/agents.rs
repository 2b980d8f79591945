//! Agents share the wallet and its limits, and nothing else.

use serde_json::json;
use tests::{Client, Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

fn two_agents(project: &Project) -> [Client; 2] {
    ["ana", "ben"].map(|name| project.bursar().flag("--agent", name).serve())
}

#[test]
fn another_agents_session_does_not_exist() {
    let project = Project::new();
    let [mut ana, mut ben] = two_agents(&project);
    let id = ana.open(payment("1 USDC", stranger(), "k"));
    for tool in ["x402_authorize_transaction", "x402_cancel_payment", "x402_verify_settlement"] {
        ben.call(tool, id.clone()).error("SESSION_NOT_FOUND");
    }
    ben.call("x402_list_payments", json!({})).result().assert_has(json!({"payments": []}));
    assert_eq!(project.cluster().transactions(), 0);

    // A signature is public. The session behind it is not.
    let session = ana.call("x402_authorize_transaction", id).result();
    let question = json!({"tx_signature": session["tx_signature"]});
    let seen = ben.call("x402_verify_settlement", question).result();
    assert!(["confirmed", "finalized"].contains(&seen["settlement_state"].text()));
    assert!(!seen.to_string().contains(session["session_id"].text()), "{seen:#}");
}

#[test]
fn each_agent_has_its_own_keys() {
    let (project, vendor) = (Project::new(), stranger());
    for mut agent in two_agents(&project) {
        agent.pay(payment("1 USDC", vendor, "k")).result().assert_has(json!({"replayed": false}));
    }
    assert_eq!(project.cluster().usdc(vendor), 2_000_000);
}

#[test]
fn a_limit_covers_all_agents_together() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let [mut ana, mut ben] = two_agents(&project);
    ana.pay(payment("6 USDC", stranger(), "k")).result();
    ben.pay(payment("6 USDC", stranger(), "k")).error("POLICY_VIOLATION");
    assert_eq!(project.cluster().transactions(), 1);
}
