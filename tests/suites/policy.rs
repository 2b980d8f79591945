//! Each rule of the policy, as an agent meets it and as an operator writes it.

mod mistakes;
mod planning;
mod rates;
mod recipients;
mod scopes;
mod windows;

use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use tests::{Answer, Client, Json, Project};

/// A server for the agent with this name.
fn agent(project: &Project, name: &str) -> Client {
    project.bursar().flag("--agent", name).serve()
}

/// The error, which must be a refusal by `rule`, written on `line` of the project's policy.
#[track_caller]
fn refused(answer: Answer, rule: &str, line: u32) -> Value {
    let error = answer.error("POLICY_VIOLATION");
    error.assert_has(json!({
        "details": {"policy_name": rule},
        "failed_at": {"config_path": ".ai/policy.yaml", "line": line},
        "effect": "none",
        "retryable": false,
    }));
    error
}

/// The session, which must wait for approval under `rule` alone.
#[track_caller]
fn waits(answer: Answer, rule: &str) -> Value {
    let session = answer.result();
    session.assert_has(json!({"status": "pending_approval", "paid": false}));
    assert_eq!(session["approval"]["rules"].each("rule"), [rule]);
    session
}

/// Opens the USDC account of `owner`, whose address is another way to name them.
fn token_account(project: &Project, owner: Pubkey) -> Pubkey {
    project.call("x402_query_balance", json!({})).result();
    let cluster = project.cluster();
    cluster.sandbox().fund_token_account(&owner, &cluster.sandbox().usdc_mint(), 0).unwrap()
}
