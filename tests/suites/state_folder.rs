//! One user, project and wallet have one ledger, whatever the environment says.

#![cfg(target_os = "linux")]

use serde_json::json;
use tests::{Bursar, Project, payment, stranger};

const USUAL: &str = "home/.local/share/bursar";

/// The binary as a terminal runs it, and as an MCP host does.
fn terminal_and_host(project: &Project) -> (Bursar, Bursar) {
    (project.unconfigured().env("XDG_DATA_HOME", project.path("data")), project.unconfigured())
}

#[test]
fn a_freeze_in_the_terminal_stops_the_hosts_server_whichever_came_first() {
    for has_paid in [false, true] {
        let project = Project::new();
        let (terminal, host) = terminal_and_host(&project);
        let mut client = host.serve();
        if has_paid {
            client.pay(payment("1 USDC", stranger(), "before")).result();
        }
        terminal.run(&["freeze"]).exits(0);
        let error = client.pay(payment("1 USDC", stranger(), "after")).failure();
        assert_eq!(error["details"]["policy_name"], "frozen");
    }
}

#[test]
fn a_ledger_under_the_variable_is_found_without_it() {
    for has_usual_folder in [false, true] {
        let (project, order) = (Project::new(), payment("1 USDC", stranger(), "key"));
        let (terminal, host) = terminal_and_host(&project);
        project
            .unconfigured()
            .flag("--state-dir", project.path("data/bursar"))
            .call("x402_pay", order.clone())
            .result();
        if has_usual_folder {
            project.write(&format!("{USUAL}/wallets/other"), "");
        }
        for bursar in [terminal, host] {
            assert_eq!(bursar.call("x402_pay", order.clone()).result()["replayed"], true);
        }
    }
}

#[test]
fn two_ledgers_pay_nothing_until_one_is_moved_away() {
    let project = Project::new();
    let (terminal, host) = terminal_and_host(&project);
    let mut client = host.serve();
    client.pay(payment("1 USDC", stranger(), "before")).result();
    project
        .unconfigured()
        .flag("--state-dir", project.path("data/bursar"))
        .run(&["freeze"])
        .exits(0);

    terminal.run(&["freeze"]).exits(1).says(&["a second one", "Nothing is frozen"]);
    let order = payment("1 USDC", stranger(), "after");
    client.pay(order.clone()).error("STORAGE_ERROR");
    std::fs::rename(project.path("data/bursar/sandboxes"), project.path("aside")).unwrap();
    client.pay(order).result();
}

#[test]
fn no_second_ledger_is_started_beside_one_that_is_in_use() {
    let (project, order) = (Project::new(), payment("1 USDC", stranger(), "key"));
    let named = project.bursar().flag("--ledger", project.path("books.sqlite"));
    named.call("x402_pay", order.clone()).result();
    let error = project.call("x402_pay", order).error("STORAGE_ERROR");
    assert_eq!(error["effect"], json!("unknown"));
    project.bursar().run(&["freeze"]).exits(1).says(&["books.sqlite", "Nothing is frozen"]);
    assert_eq!(project.cluster().transactions(), 1);
}
