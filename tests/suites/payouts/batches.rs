//! `x402_pay_batch`.

use super::*;

impl Company {
    #[track_caller]
    pub(super) fn batch(&self, key: &str, rows: &[Value], more: Value) -> Answer {
        self.project
            .call("x402_pay_batch", json!({"idempotency_key": key, "payments": rows}).with(more))
    }

    fn held(&self) -> Value {
        self.project.serve().budget("budget")["held"].clone()
    }
}

#[test]
fn each_row_is_paid_once_however_often_the_batch_is_repeated() {
    let (company, [ann, bo]) = (Company::under(POLICY), [stranger(), stranger()]);
    let rows = [
        row("10 USDC", ann, "A"),
        row("20 USDC", ann, "B").with(json!({"metadata": {"team": "ops"}})),
        row("0.1 SOL", bo, "C"),
    ];
    let paid = company.batch("run", &rows, json!({"purpose": "December"})).result();
    let totals = json!({"USDC": "30 USDC", "SOL": "0.1 SOL"});
    paid.assert_has(json!({"status": "settled", "paid": true, "replayed": false, "attention": []}));
    paid.assert_has(json!({"counts": {"rows": 3, "settled": 3}, "totals": {"requested": totals, "paid": totals}}));

    let again = company.batch("run", &rows, json!({"purpose": "December"})).result();
    again.assert_has(json!({"batch_id": paid["batch_id"], "status": "settled", "replayed": true}));
    let changed = [rows[0].clone(), row("21 USDC", ann, "B"), rows[2].clone()];
    let conflict = company
        .batch("run", &changed, json!({"purpose": "December"}))
        .error("IDEMPOTENCY_CONFLICT");
    conflict.assert_has(json!({"effect": "applied", "details": {"row": 2}}));
    company.pay(payment("1 USDC", ann, "run")).error("IDEMPOTENCY_CONFLICT");
    company
        .pay(payment("20 USDC", ann, "other").with(json!({"reference": "b"})))
        .error("DUPLICATE_PAYMENT");

    assert_eq!((company.transactions(), company.usdc(ann)), (3, 30 * USDC));
    let listed =
        company.project.call("x402_list_payments", json!({"batch_id": paid["batch_id"]})).result();
    assert_eq!(listed["payments"].each("purpose"), ["December"; 3]);
    company.run(&["audit", "verify", "--cluster"]).exits(0);
}

#[test]
fn every_mistake_is_told_by_row_and_nothing_is_paid_unless_they_are_skipped() {
    let company = Company::under(POLICY);
    let ann = company.payee();
    let rows = [
        row("1 USDC", ann, "A"),
        row("2", "nobody", "B"),
        row("201 USDC", ann, "C"),
        row("3 USDC", ann, " a"),
        row("4 USDC", company.sandbox.usdc_mint(), "D"),
        row("1 USDC", ann, ""),
        row("5 USDC", ann, "E"),
    ];
    let error = company.batch("run", &rows, json!({})).error("INVALID_INPUT");
    let found = error["details"]["rows"]
        .items()
        .iter()
        .map(|it| format!("{} {}", it["row"], it["code"].text()));
    let expected = [
        "2 INVALID_INPUT",
        "2 INVALID_INPUT",
        "3 POLICY_VIOLATION",
        "4 DUPLICATE_PAYMENT",
        "5 INVALID_RECIPIENT",
        "6 DUPLICATE_PAYMENT",
    ];
    assert_eq!(Vec::from_iter(found), expected);
    let trial =
        company.batch("run", &rows, json!({"skip_bad_rows": true, "dry_run": true})).result();
    trial.assert_has(json!({"decision": "allow", "counts": {"new": 2, "skipped": 5}}));
    assert_eq!(
        (error["effect"].text(), company.transactions(), company.held()),
        ("none", 0, json!("0 USDC"))
    );

    let paid = company.batch("run", &rows, json!({"skip_bad_rows": true})).result();
    paid.assert_has(
        json!({"status": "partly_paid", "paid": false, "counts": {"settled": 2, "skipped": 5}}),
    );
    assert_eq!((paid["attention"].items().len(), company.usdc(ann)), (6, 6 * USDC));
}

#[test]
fn a_batch_that_does_not_fit_as_a_whole_holds_nothing() {
    let company = Company::under(
        "limits: [{name: budget, max: 50 USDC, window: 24h, when: {tool: x402_pay}}, {max: 5000 USDC}]",
    );
    let rows = |amount| ["A", "B", "C"].map(|it| row(amount, company.payee(), it));
    let error = company
        .batch("run", &rows("20 USDC"), json!({"skip_bad_rows": true}))
        .error("POLICY_VIOLATION");
    error.assert_has(json!({"effect": "none", "retryable": false, "details": {"row": 3, "batch_total": "60 USDC"}}));
    assert_eq!(company.held(), "0 USDC");

    company
        .project
        .configure("policy.yaml", "limits: [{max: 5000 USDC}]\nrate_limits: {payments: 2/h}");
    company.batch("run", &rows("1 USDC"), json!({})).error("RATE_LIMIT_EXCEEDED");
    company.project.configure("policy.yaml", "limits: [{max: 5000 USDC}]");
    let error = company.batch("run", &rows("400 USDC"), json!({})).error("INSUFFICIENT_BALANCE");
    error["details"].assert_has(json!({"required": "1200 USDC", "available": "1000 USDC"}));
    let trial = company.batch("run", &rows("400 USDC"), json!({"dry_run": true})).result();
    assert_eq!(trial["shortfall"], "200 USDC");
    let too_many = vec![row("1 USDC", stranger(), ""); 2001];
    company
        .project
        .serve()
        .call("x402_pay_batch", json!({"idempotency_key": "run", "payments": too_many}))
        .error("INVALID_INPUT");
    assert_eq!(company.transactions(), 0);
}

#[test]
fn the_total_needs_one_approval_and_the_approver_sees_what_is_missing() {
    let company = Company::under(
        "limits: [{name: budget, max: 5000 USDC, window: 24h}]\napprovals: [{above: 700 USDC, approvers: [ops]}]",
    );
    let [ann, bo] = [company.payee(), company.payee()];
    let rows = [row("600 USDC", ann, "A"), row("600 USDC", bo, "B")];
    let waiting = company.batch("run", &rows, json!({})).result();
    let token = waiting["approval_token"].text();
    assert_eq!(
        (waiting["status"].text(), company.held()),
        ("pending_approval", json!("1200 USDC"))
    );
    let seen = [
        "the total is above 700 USDC",
        "2 recipients never paid before",
        "lacks 200 USDC",
        &ann.to_string(),
        &bo.to_string(),
    ];
    company.run(&["approvals"]).exits(0).says(&seen);
    let listed = company.json(&["approvals"]);
    assert_eq!(
        (listed["approvals"].each("approval_token"), &listed["totals"]),
        (vec![token], &json!(["1200 USDC"]))
    );
    company.run(&["approve", token, "--as", "intern"]).exits(1);
    company.run(&["approve", token, "--as", "ops"]).exits(0);

    // Both may be signed before either lands, so the one that lacks funds may fail on the cluster.
    let part = company.batch("run", &rows, json!({})).result();
    part.assert_has(json!({"status": "partly_paid", "counts": {"settled": 1, "failed": 1}}));
    company.fund(company.wallet, 200 * USDC);
    company.batch("run", &rows, json!({})).result().assert_has(json!({"status": "settled"}));
    assert_eq!([ann, bo].map(|it| company.usdc(it)), [600 * USDC; 2]);
}

#[test]
fn a_limit_that_asks_judges_the_rows_together_and_is_asked_once() {
    let company =
        Company::under("limits: [{name: budget, max: 25 USDC, window: 24h, on_exceed: approve}]");
    let rows = ["A", "B", "C"].map(|it| row("10 USDC", company.payee(), it));
    let token = company.batch("run", &rows, json!({})).result()["approval_token"].clone();
    company.run(&["approve", token.text()]).exits(0);
    company.run(&["reconcile"]).exits(0);
    assert_eq!(company.transactions(), 3);
}

#[test]
fn a_rejected_or_cancelled_batch_pays_nothing_and_is_not_another_agents() {
    let company = Company::under(POLICY);
    let rows = ["A", "B"].map(|it| row("60 USDC", company.payee(), it));
    let first = company.batch("one", &rows, json!({})).result();
    company
        .run(&["reject", first["approval_token"].text(), "--as", "ops", "--reason", "Too dear"])
        .exits(0);
    let rejected = company.batch("one", &rows, json!({})).result();
    assert_eq!(
        (rejected["status"].text(), rejected["attention"].each("code")),
        ("rejected", vec!["APPROVAL_REJECTED"; 2])
    );

    let id = json!({"batch_id": company.batch("two", &rows, json!({})).result()["batch_id"]});
    company
        .project
        .bursar()
        .flag("--agent", "other")
        .call("x402_cancel_payment", id.clone())
        .error("SESSION_NOT_FOUND");
    assert_eq!(
        company.project.call("x402_cancel_payment", id.clone()).result()["status"],
        "cancelled"
    );
    assert_eq!(
        company.project.call("x402_verify_settlement", id).result()["counts"]["cancelled"],
        2
    );
    let third = company.batch("three", &rows, json!({})).result();
    company
        .run(&["payments", "cancel", third["batch_id"].text()])
        .exits(0)
        .says(&["2 payments", "120 USDC"]);
    assert_eq!((company.transactions(), company.held()), (0, json!("0 USDC")));
}

#[test]
fn a_batch_is_not_paid_again_by_a_ledger_that_was_lost() {
    let company = Company::under(POLICY);
    let rows = [1, 2, 3].map(|it| row(&format!("{it} USDC"), company.payee(), ""));
    company.batch("run", &rows, json!({})).result();
    company.lose_state();
    company.batch("run", &rows, json!({})).error("STORAGE_ERROR");
    company.run(&["ledger", "recover"]).exits(0);
    let again = company.batch("run", &rows, json!({})).result();
    again.assert_has(json!({"status": "settled", "counts": {"paid_earlier": 3}}));
    assert_eq!(company.transactions(), 3);
}
