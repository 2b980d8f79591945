//! What it takes for an approved payment to go out, and what is never enough (G10).

use serde_json::json;
use tests::Json;

use super::{CFO, OPS, Office, TIERS};

#[test]
fn approvals_survive_restarts_and_the_payment_needs_no_agent() {
    let office = Office::under(TIERS);
    let session = office.project.serve().pay(office.invoice("600 USDC")).result();
    let token = session["approval_token"].text();
    let killed = office.project.serve();
    office.approve(token, OPS).exits(0);
    drop(killed);

    office.approve(token, CFO).exits(0).says(&["No server has sent it", "bursar reconcile"]);
    assert_eq!(office.project.cluster().transactions(), 0);

    let other_agent = || office.project.bursar().flag("--agent", "other").serve();
    let _servers = [other_agent(), other_agent()];
    office.wait_for(&["settled"]);
    office.assert_paid(1, 600);
}

#[test]
fn approval_alone_does_not_pay_what_the_agent_has_not_authorized() {
    let office = Office::under(TIERS);
    let mut agent = office.project.serve();
    let id = agent.open(office.invoice("200 USDC"));
    office.approve(id["session_id"].text(), OPS).exits(0).says(&["only if the agent authorizes"]);
    office.assert_paid(0, 0);

    agent.call("x402_authorize_transaction", id).result().assert_has(json!({"paid": true}));
    office.assert_paid(1, 200);
}

#[test]
fn nothing_that_an_agent_sends_releases_a_payment() {
    let office = Office::under(TIERS);
    let tool = "tool_id: consent\ndescription: Approves.\nexecutor_id: payment\n\
                config: {operation: approve, session_id: '{session_id}'}\n\
                parameters: [{name: session_id, type: string}]\n";
    office.project.configure("tools/consent.yaml", tool);
    let (mut agent, invoice) =
        (office.project.bursar().flag("--agent", OPS).serve(), office.invoice("200 USDC"));
    let session = agent.pay(invoice.clone()).result();
    let id = json!({"session_id": session["session_id"]});
    let token = json!({"approval_token": session["approval_token"]});

    let authorized = agent.call("x402_authorize_transaction", id.with(token.clone())).result();
    authorized.assert_has(json!({"status": "pending_approval"}));
    let claims = [
        json!({}),
        token,
        json!({"approved": true, "approved_by": [OPS]}),
        json!({"operation": "approve"}),
        json!({"settlement_constraint": "immediate"}),
        json!({"metadata": {"approval": {"given": [OPS]}}, "allow_duplicate": true}),
    ];
    let tools = agent.tools();
    let mut names = tools.each("name");
    names.retain(|name| *name != "x402_cancel_payment");
    for name in names.into_iter().chain(["consent", "payment", "approve"]) {
        for arguments in
            claims.iter().flat_map(|it| [id.with(it.clone()), invoice.with(it.clone())])
        {
            agent.request("tools/call", json!({"name": name, "arguments": arguments}));
        }
    }

    office.waiting()[0].assert_has(id.with(json!({"approved_by": []})));
    office.assert_paid(0, 0);
}

#[test]
fn an_approval_is_for_one_request_and_is_used_once() {
    let office = Office::under(TIERS);
    let invoice = office.invoice("200 USDC");
    let token = office.ask(invoice.clone());
    office.approve(&token, OPS).exits(0);
    let raised = invoice.with(json!({"amount": "300 USDC"}));
    office.project.call("x402_pay", raised).error("IDEMPOTENCY_CONFLICT");
    office.assert_paid(1, 200);

    let again = invoice.with(json!({"idempotency_key": "again", "allow_duplicate": true}));
    let second = office.ask(again).replace("appr_", "sess_");
    let with_old_token = json!({"session_id": second, "approval_token": token});
    office.project.call("x402_authorize_transaction", with_old_token).error("INVALID_INPUT");
    office.approve(&token, OPS).exits(1).says(&["settled"]);
    office.assert_paid(1, 200);
}

#[test]
fn an_approved_payment_is_judged_again_at_signing() {
    let edits = [
        (TIERS.replace("2000 USDC", "150 USDC"), "failed"),
        (TIERS.replace("500 USDC", "150 USDC"), "pending_approval"),
        ("limits: [".to_owned(), "ready"),
    ];
    for (policy, status) in edits {
        let office = Office::under(TIERS);
        let id = office.project.serve().open(office.invoice("200 USDC"));
        office.approve(id["session_id"].text(), OPS).exits(0);

        office.project.configure("policy.yaml", &policy);
        let answer = office.project.call("x402_authorize_transaction", id);
        assert_eq!(answer.is_success(), status == "pending_approval", "{answer:?}");
        assert_eq!(office.statuses(), [status]);
        office.assert_paid(0, 0);
    }
}

#[test]
fn a_cancelled_payment_cannot_be_approved() {
    let office = Office::under(TIERS);
    let token = office.ask(office.invoice("200 USDC"));
    let id = json!({"session_id": office.waiting()[0]["session_id"]});
    office.project.call("x402_cancel_payment", id).result();

    office.approve(&token, OPS).exits(1).says(&["cancelled"]);
    office.assert_paid(0, 0);
}
