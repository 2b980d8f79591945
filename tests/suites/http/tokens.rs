//! The token decides the agent.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::{Server, issue};

#[test]
fn a_token_works_on_every_server_from_its_issue_to_its_revocation() {
    let (project, vendor) = (Project::new(), stranger());
    let bursar = project.bursar();
    let servers = [(); 2].map(|()| Server::start(&bursar, &["--log-level", "trace"]));
    assert_eq!(servers[0].ask("made-up", "ping", json!({})).status(), 401);
    let (ana, ben) = (issue(&bursar, "ana"), issue(&bursar, "ben"));

    for (server, replayed) in servers.iter().zip([false, true]) {
        let paid = server.call(&ana, "x402_pay", payment("1 USDC", vendor, "k")).envelope();
        paid.assert_has(json!({"result": {"paid": true, "replayed": replayed}}));
    }
    bursar.run(&["token", "revoke", "--agent", "ana"]).exits(0);
    for server in &servers {
        assert_eq!(server.call(&ana, "x402_pay", payment("2 USDC", vendor, "l")).status(), 401);
        assert_eq!(server.ask(&ben, "ping", json!({})).status(), 200);
        assert!(!server.log().contains(&ana) && !server.log().contains(&ben));
    }
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);
}

#[test]
fn an_approver_is_no_agent() {
    let project = Project::new();
    let issued = project.bursar().run(&["token", "issue", "--approver", "ops"]).exits(0);
    let server = Server::start(&project.bursar(), &[]);
    assert_eq!(server.ask(issued.stdout.trim(), "tools/list", json!({})).status(), 401);
}

#[test]
fn an_agent_sees_only_its_own_sessions() {
    let project = Project::new();
    let [ana, ben] = ["ana", "ben"].map(|agent| issue(&project.bursar(), agent));
    let server = Server::start(&project.bursar(), &["--agent", "ana"]);
    let mut invoice = payment("1 USDC", stranger(), "k");
    invoice["reference"] = json!("invoice-7");
    let opened = server.call(&ana, "x402_initialize_payment", invoice.clone());
    let id = json!({"session_id": opened.envelope()["result"]["session_id"].text()});

    for tool in ["authorize_transaction", "cancel_payment", "verify_settlement", "read_content"] {
        let answer = server.call(&ben, &format!("x402_{tool}"), id.clone()).envelope();
        answer.assert_has(json!({"error": {"code": "SESSION_NOT_FOUND"}}));
    }
    let refusal = server.call(&ben, "x402_pay", invoice).envelope();
    refusal.assert_has(
        json!({"error": {"code": "DUPLICATE_PAYMENT", "details": {"session_id": null}}}),
    );
    for (token, count) in [(&ana, 1), (&ben, 0)] {
        let page = server.call(token, "x402_list_payments", json!({})).envelope();
        assert_eq!(page["result"]["payments"].items().len(), count);
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_ledger_that_cannot_be_read_is_503_until_it_is_repaired() {
    let project = Project::new();
    let bursar = project.bursar().flag("--ledger", project.path("ledger.sqlite"));
    let token = issue(&bursar, "ana");
    let sound = std::fs::read(project.path("ledger.sqlite")).unwrap();
    project.write("ledger.sqlite", "not a database, but long enough to be taken for one");

    let server = Server::start(&bursar, &[]);
    assert_eq!(server.ask(&token, "ping", json!({})).status(), 503);
    project.write("ledger.sqlite", sound);
    assert_eq!(server.ask(&token, "ping", json!({})).status(), 200);
}
