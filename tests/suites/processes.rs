//! Several processes on one state folder, and what survives their death.

use std::fs;

use serde_json::{Value, json};
use tests::{Answer, Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

/// Deals the payments out to two new servers, and sends them all before reading any answer.
fn race(project: &Project, payments: impl Iterator<Item = Value>) -> Vec<Answer> {
    let mut servers = [project.serve(), project.serve()];
    let calls: Vec<_> = payments
        .enumerate()
        .map(|(n, arguments)| (n % 2, servers[n % 2].start("x402_pay", arguments)))
        .collect();
    calls.into_iter().map(|(server, id)| servers[server].finish(id)).collect()
}

#[test]
fn two_processes_racing_with_one_key_pay_once() {
    let (project, vendor) = (Project::new(), stranger());
    let answers = race(&project, (0..20).map(|_| payment("1 USDC", vendor, "k")));
    let sessions: Vec<_> = answers.iter().map(Answer::result).collect();
    assert!(sessions.iter().all(|session| session["session_id"] == sessions[0]["session_id"]));
    assert_eq!(sessions.iter().filter(|session| session["replayed"] == false).count(), 1);
    assert_eq!((project.cluster().usdc(vendor), project.cluster().transactions()), (1_000_000, 1));
}

#[test]
fn two_processes_racing_with_new_keys_meet_the_duplicate_rule() {
    let (project, vendor) = (Project::new(), stranger());
    let answers = race(&project, (0..10).map(|n| payment("1 USDC", vendor, &n.to_string())));
    for refusal in answers.iter().filter(|answer| !answer.is_success()) {
        refusal.error("DUPLICATE_PAYMENT");
    }
    assert_eq!((project.cluster().usdc(vendor), project.cluster().transactions()), (1_000_000, 1));
}

#[test]
fn two_processes_racing_for_a_budget_spend_exactly_that() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let answers = race(&project, (0..30).map(|n| payment("1 USDC", stranger(), &n.to_string())));
    for refusal in answers.iter().filter(|answer| !answer.is_success()) {
        refusal.error("POLICY_VIOLATION");
    }
    let cluster = project.cluster();
    assert_eq!((cluster.usdc(cluster.wallet()), cluster.transactions()), (49_990_000_000, 10));
}

#[test]
fn keys_holds_spending_and_balances_survive_a_kill() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let paid = payment("4 USDC", stranger(), "paid");
    let mut before = project.serve();
    let signature = before.pay(paid.clone()).result()["tx_signature"].take();
    let open = before.open(payment("5 USDC", stranger(), "open"));
    drop(before);

    let mut after = project.serve();
    after.pay(paid).result().assert_has(json!({"replayed": true, "tx_signature": signature}));
    after.budget("budget").assert_has(json!({"spent": "4 USDC", "held": "5 USDC"}));
    after.call("x402_authorize_transaction", open).result();
    let cluster = project.cluster();
    assert_eq!((cluster.usdc(cluster.wallet()), cluster.transactions()), (49_991_000_000, 2));
}

#[test]
fn each_project_has_its_own_sandbox_in_a_shared_state_folder() {
    let project = Project::new();
    project.call("x402_pay", payment("1 USDC", stranger(), "k")).result();

    fs::create_dir(project.path("other")).unwrap();
    let other = project.unconfigured().flag("--project", project.path("other"));
    let other = other.flag("--state-dir", project.path("state"));
    let balance = other.call("x402_query_balance", json!({})).result();
    assert_eq!(balance["balances"]["USDC"], "50000 USDC");
    other.call("x402_list_payments", json!({})).result().assert_has(json!({"payments": []}));
}

#[test]
fn a_state_folder_that_cannot_be_used_is_a_storage_error() {
    let project = Project::new();
    project.write("state", "a file where the folder should be");
    let mut client = project.serve();
    assert!(!client.tools().items().is_empty());
    client.pay(payment("1 USDC", stranger(), "k")).error("STORAGE_ERROR");
}
