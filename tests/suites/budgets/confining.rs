//! Leaving out the argument does not help a sub-agent.

use super::*;
use crate::http::{Server, issue};

#[test]
fn a_confined_server_pays_and_sees_only_inside_its_budget() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let parent = &mut project.serve();
    let [task, other] = ["task", "other"].map(|key| open(parent, "2 USDC", key, &Value::Null));
    let outside = parent.open(payment("5 USDC", vendor, "outside"));
    let helper = &mut project.bursar().flag("--budget", task.text()).serve();

    helper.pay(payment("1 USDC", vendor, "a")).result().assert_has(json!({"budget_id": task}));
    helper.pay(payment("1.5 USDC", vendor, "b")).error("POLICY_VIOLATION");
    helper.pay(under(&other, payment("1.5 USDC", vendor, "b"))).error("INVALID_INPUT");
    helper.pay(payment("5 USDC", vendor, "outside")).error("IDEMPOTENCY_CONFLICT");
    let invoice = |amount, key| payment(amount, vendor, key).with(json!({"reference": "INV-1"}));
    parent.open(invoice("7.77 USDC", "invoice"));
    let repeat = helper.pay(invoice("0.5 USDC", "again")).error("DUPLICATE_PAYMENT");
    assert!(
        repeat["details"]["session_id"].is_null() && !repeat.to_string().contains("7.77"),
        "{repeat}"
    );
    helper.call("x402_authorize_transaction", outside).error("SESSION_NOT_FOUND");
    helper.call("x402_close_budget", json!({"budget": other})).error("INVALID_INPUT");
    let own = open(helper, "2 USDC", "own", &Value::Null);
    helper.pay(under(&own, payment("1.5 USDC", vendor, "b"))).error("POLICY_VIOLATION");
    let estimate = json!({"amount": "1.5 USDC", "recipient": vendor.to_string()});
    assert_eq!(helper.call("x402_estimate_fees", estimate).result()["decision"], "deny");

    assert_eq!(
        helper.call("x402_list_payments", json!({})).result()["payments"].each("amount"),
        ["1 USDC"]
    );
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);
    project.bursar().run(&["serve", "--budget", "budget_0"]).exits(2).says(&["no open budget"]);
}

#[test]
fn steps_and_programs_stay_inside_their_callers_budget() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let asked = payment("3 USDC", vendor, "by-program").to_string();
    let program = project.bursar().command(&[]).get_program().to_str().unwrap().to_owned();
    let config =
        json!({"command": program, "args": ["call", "x402_pay", asked], "success_codes": [0, 1]});
    project.configure(
        "tools/program.yaml",
        &json!({"executor_id": "subprocess", "config": config}).to_string(),
    );
    let step = json!({"id": "pay", "tool": "x402_pay", "with": {"amount": "3 USDC", "recipient": vendor.to_string()}});
    project.configure(
        "tools/order.yaml",
        &json!({"executor_id": "steps", "config": {"steps": [step]}}).to_string(),
    );
    let parent = &mut project.serve();
    let task = open(parent, "2 USDC", "task", &Value::Null);
    let helper = &mut project.bursar().flag("--budget", task.text()).serve();

    let output = helper.call("program", json!({})).result();
    assert!(output["stdout"].text().contains("task_budget_exceeded"), "{output:#}");
    helper.call("order", json!({"idempotency_key": "a"})).error("POLICY_VIOLATION");
    parent.call("order", json!({"idempotency_key": "b", "budget": task})).error("POLICY_VIOLATION");
    parent.call("order", json!({"idempotency_key": "c"})).result();
    helper.call("order", json!({"idempotency_key": "c"})).error("IDEMPOTENCY_CONFLICT");
    assert_eq!(project.cluster().usdc(vendor), 3_000_000);
}

#[test]
fn a_sub_agents_token_ends_with_the_budget_the_parents_token_or_a_freeze() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    project.configure(
        "bursar.yaml",
        "agents: {ana: {tools: ['x402_*_budget', x402_issue_token, x402_pay]}}",
    );
    let bursar = project.bursar();
    let server = Server::start(&bursar, &[]);
    let result = |token: &str, tool: &str, asked: Value| {
        server.call(token, tool, asked).envelope()["result"].take()
    };
    let delegate = |token: &str, key: &str| {
        let budget = result(
            token,
            "x402_open_budget",
            json!({"max": "2 USDC", "idempotency_key": key}),
        )["budget_id"]
            .take();
        (
            result(token, "x402_issue_token", json!({"budget": budget}))["token"].text().to_owned(),
            budget,
        )
    };
    let is_valid = |token: &str| server.ask(token, "ping", json!({})).status() == 200;
    let [first, second] = [(); 2].map(|()| issue(&bursar, "ana"));

    let (helper, budget) = delegate(&first, "a");
    let tools =
        |token: &str| server.ask(token, "tools/list", json!({})).json()["result"]["tools"].take();
    assert_eq!((tools(&helper).items().len(), tools(&helper)), (4, tools(&first)));
    assert_eq!(result(&helper, "x402_pay", payment("2 USDC", vendor, "a"))["budget_id"], budget);
    let refused = server.call(&helper, "x402_pay", payment("1 USDC", vendor, "b")).envelope();
    assert_eq!(refused["error"]["code"], "POLICY_VIOLATION");
    result(&first, "x402_close_budget", json!({"budget": budget}));
    assert!(!is_valid(&helper));

    let (child, _) = delegate(&first, "b");
    let [(grandchild, _), (cousin, _)] = [delegate(&child, "c"), delegate(&second, "d")];
    bursar.run(&["token", "revoke", &first]).exits(0);
    assert_eq!([&child, &grandchild, &cousin].map(|it| is_valid(it)), [false, false, true]);

    bursar.run(&["freeze", "--agent", "ana"]).exits(0);
    bursar.run(&["unfreeze", "--agent", "ana"]).exits(0);
    assert_eq!([&cousin, &second].map(|it| is_valid(it)), [false, true]);
    assert_eq!(project.cluster().usdc(vendor), 2_000_000);
    bursar.run(&["audit", "verify"]).exits(0);
}
