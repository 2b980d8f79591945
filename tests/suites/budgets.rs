//! A task's budget narrows what the policy allows, and a sub-agent cannot leave it.

mod confining;

use serde_json::{Value, json};
use tests::{Client, Json, Project, payment, stranger};

const POLICY: &str = "limits: [{max: 20 USDC, window: 24h}, {max: 1 SOL}]
approvals: [{above: 8 USDC}]
hosts: {allow: [seller.sandbox.test]}
duplicate_window: 0s
";

fn open(server: &mut Client, max: &str, key: &str, parent: &Value) -> Value {
    let asked = json!({"max": max, "idempotency_key": key, "parent": parent});
    server.call("x402_open_budget", asked).result()["budget_id"].take()
}

fn under(budget: &Value, payment: Value) -> Value {
    payment.with(json!({"budget": budget}))
}

fn totals(server: &mut Client, budget: &Value) -> Value {
    server.call("x402_query_balance", json!({"budget": budget})).result()["task_budget"].take()
}

#[test]
fn a_payment_must_fit_its_budget_each_parent_and_the_policy() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let server = &mut project.serve();
    let task = open(server, "5 USDC", "task", &Value::Null);
    let [one, other] = ["one", "other"].map(|key| open(server, "4 USDC", key, &task));
    let roomy = open(server, "100 USDC", "roomy", &Value::Null);

    server
        .pay(under(&one, payment("3 USDC", vendor, "a")))
        .result()
        .assert_has(json!({"budget_id": one}));
    for (budget, amount, full) in
        [(&one, "1.5 USDC", &one), (&other, "2.5 USDC", &task), (&other, "0.1 SOL", &other)]
    {
        let error =
            server.pay(under(budget, payment(amount, vendor, "b"))).error("POLICY_VIOLATION");
        error.assert_has(json!({"effect": "none", "details": {"policy_name": "task_budget_exceeded", "budget_id": full}}));
    }
    let error =
        server.pay(under(&roomy, payment("18 USDC", vendor, "b"))).error("POLICY_VIOLATION");
    assert_eq!(error["failed_at"]["config_path"], ".ai/policy.yaml");
    let forecast = json!({"url": "https://seller.sandbox.test/forecast", "idempotency_key": "f"});
    server.call("x402_fetch", under(&other, forecast)).result();

    totals(server, &task)
        .assert_has(json!({"spent": "3.01 USDC", "held": "0 USDC", "remaining": "1.99 USDC"}));
    totals(server, &other).assert_has(json!({"spent": "0.01 USDC", "remaining": "1.99 USDC"}));
    let listed = server.call("x402_list_payments", json!({"budget": task})).result();
    assert_eq!(listed["payments"].each("amount"), ["0.01 USDC", "3 USDC"]);
    assert_eq!(listed["task_budget"]["children"].items().len(), 2);
    assert_eq!(project.cluster().usdc(vendor), 3_000_000);
    project.bursar().run(&["audit", "verify"]).exits(0);
}

#[test]
fn servers_that_race_never_pass_a_budget() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let mut servers = [(); 3].map(|()| project.serve());
    let task = open(&mut servers[0], "7 USDC", "task", &Value::Null);
    let parts = ["a", "b"].map(|key| open(&mut servers[0], "5 USDC", key, &task));

    let calls = Vec::from_iter((0..30).map(|at| {
        let asked = under(&parts[at % 2], payment("1 USDC", vendor, &format!("k{at}")));
        servers[at % 3].start("x402_pay", asked)
    }));
    let paid = (0..30).filter(|&at| servers[at % 3].finish(calls[at]).is_success()).count();

    assert_eq!((paid, project.cluster().usdc(vendor)), (7, 7_000_000));
    totals(&mut servers[1], &task).assert_has(json!({"spent": "7 USDC", "remaining": "0 USDC"}));
}

#[test]
fn what_waits_holds_its_amount_and_goes_out_though_the_budget_has_closed() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let server = &mut project.serve();
    let task = open(server, "12 USDC", "task", &Value::Null);
    let part = open(server, "1 USDC", "part", &task);
    let waiting = server.pay(under(&task, payment("9 USDC", vendor, "a"))).result();
    let tomorrow = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24)).to_string();
    let later = server
        .pay(under(&task, payment("2 USDC", vendor, "b")).with(json!({"execute_at": tomorrow})))
        .result();
    let rows = json!([{"amount": "0.6 USDC", "recipient": vendor.to_string()}, {"amount": "0.7 USDC", "recipient": vendor.to_string()}]);
    let batch = json!({"idempotency_key": "c", "payments": rows});
    server.call("x402_pay_batch", under(&task, batch)).error("POLICY_VIOLATION");

    let closed = server.call("x402_close_budget", json!({"budget": task})).result();
    closed.assert_has(json!({"status": "closed", "held": "11 USDC"}));
    let error =
        server.pay(under(&part, payment("0.1 USDC", vendor, "d"))).error("POLICY_VIOLATION");
    assert_eq!(error["details"]["policy_name"], "task_budget_ended");
    server.call("x402_cancel_payment", json!({"session_id": later["session_id"]})).result();
    project.bursar().run(&["approve", waiting["approval_token"].text()]).exits(0);

    server
        .pay(under(&task, payment("9 USDC", vendor, "a")))
        .result()
        .assert_has(json!({"paid": true}));
    totals(server, &task).assert_has(json!({"spent": "9 USDC", "held": "0 USDC"}));
    assert_eq!(project.cluster().usdc(vendor), 9_000_000);
}

#[test]
fn a_budget_is_opened_once_for_its_key_and_is_its_agents_alone() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let server = &mut project.serve();
    let task = open(server, "2 USDC", "task", &Value::Null);
    assert_eq!(open(server, "2.0 USDC", "task", &Value::Null), task);
    let asked = json!({"max": "3 USDC", "idempotency_key": "task"});
    assert_eq!(
        server.call("x402_open_budget", asked.clone()).faulty_fields("IDEMPOTENCY_CONFLICT"),
        ["max"]
    );
    for (wrong, field) in [
        (json!({"parent": task}), "max"),
        (json!({"parent": "budget_0"}), "parent"),
        (json!({"max": "3"}), "max"),
        (json!({"expires_in": "soon"}), "expires_in"),
    ] {
        let asked = asked.with(json!({"idempotency_key": "new"})).with(wrong);
        assert_eq!(server.call("x402_open_budget", asked).faulty_fields("INVALID_INPUT"), [field]);
    }

    let other = project.bursar().flag("--agent", "other");
    let theirs = other.call("x402_pay", under(&task, payment("1 USDC", vendor, "a")));
    assert_eq!(theirs.faulty_fields("INVALID_INPUT"), ["budget"]);
    server.pay(payment("1 USDC", vendor, "outside")).result();
    let error = server
        .pay(under(&task, payment("1 USDC", vendor, "outside")))
        .error("IDEMPOTENCY_CONFLICT");
    error.assert_has(json!({"effect": "applied", "details": {"fields": ["budget"]}}));
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);
}

#[test]
fn a_budget_that_has_expired_takes_no_payment() {
    let project = Project::with_policy(POLICY);
    let asked = json!({"max": "2 USDC", "idempotency_key": "task", "expires_in": "1ms"});
    let task = project.call("x402_open_budget", asked).result()["budget_id"].take();
    let error = project
        .call("x402_pay", under(&task, payment("1 USDC", stranger(), "a")))
        .error("POLICY_VIOLATION");
    assert!(error["message"].text().ends_with("is expired"), "{error:#}");
}

#[test]
fn every_step_pays_under_a_runs_budget_and_the_rest_can_go_on_under_another() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let pay = |id: &str, purpose: &str| json!({"id": id, "tool": "x402_pay", "with": {"amount": "3 USDC", "recipient": vendor.to_string(), "purpose": purpose}});
    let steps = [pay("first", "under {budget}"), pay("second", "the rest")];
    let parameters = json!([{"name": "budget", "type": "string"}]);
    let tool =
        json!({"executor_id": "steps", "config": {"steps": steps}, "parameters": parameters});
    project.configure("tools/twice.yaml", &tool.to_string());
    let server = &mut project.serve();
    let [small, other] = ["small", "other"].map(|key| open(server, "4 USDC", key, &Value::Null));

    let error = server
        .call("twice", under(&small, json!({"idempotency_key": "k"})))
        .error("POLICY_VIOLATION");
    error.assert_has(json!({"effect": "applied", "details": {"finished_steps": ["first"]}}));
    server.call("twice", under(&other, json!({"idempotency_key": "k"}))).result();
    assert_eq!([&small, &other].map(|it| totals(server, it)["spent"].take()), ["3 USDC", "3 USDC"]);
    assert_eq!(project.cluster().usdc(vendor), 6_000_000);
}

#[test]
fn a_key_from_outside_a_budget_tells_nothing_and_no_step_gets_a_token() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let step = json!({"id": "token", "tool": "x402_issue_token", "with": {"budget": "{task}"}});
    let tool = json!({"executor_id": "steps", "config": {"steps": [step]}, "parameters": [{"name": "task", "type": "string", "required": true}]});
    project.configure("tools/delegate.yaml", &tool.to_string());
    let server = &mut project.serve();
    let task = open(server, "4 USDC", "task", &Value::Null);
    server.pay(payment("1.25 USDC", vendor, "outer")).result();

    let error = server
        .pay(under(&task, payment("2 USDC", stranger(), "outer")))
        .error("IDEMPOTENCY_CONFLICT")
        .to_string();
    assert!(!["1.25", "sess_", &vendor.to_string()].iter().any(|it| error.contains(it)), "{error}");
    server
        .call("delegate", json!({"task": task, "idempotency_key": "k"}))
        .error("PERMISSION_DENIED");
}
