//! Every fixture opens whole, and life goes on from it.

use serde_json::{Value, json};
use tests::{Json, Reply, Upstream, payment, stranger};

use super::making::{FORECAST, VENDOR};
use super::*;
use crate::console::browser::Console;

const USDC: u64 = 1_000_000;

fn on_each_fixture(check: fn(&Site, &Value)) {
    for fixture in Fixture::all() {
        check(&fixture.restore(), &fixture.json(NOTES));
    }
}

#[test]
fn every_payment_and_field_reads_back_and_the_books_verify() {
    on_each_fixture(reads_back);
}

#[test]
fn old_keys_references_and_budgets_still_hold() {
    on_each_fixture(remembers);
}

#[test]
fn what_was_under_way_is_finished_and_a_new_payment_is_made() {
    on_each_fixture(|site, notes| {
        making::adopt_the_payments(site);
        goes_on(site, notes);
    });
}

pub(super) fn reads_back(site: &Site, notes: &Value) {
    let mut then = notes["readings"].clone();
    // A migration may add to the log, so the old head is looked for in the chain.
    let head = then.as_object_mut().unwrap().remove("audit_head").unwrap();
    let now = readings::of(site);

    readings::assert_kept(&now, &then, "readings");
    let mut statuses = now["payments"].each("status");
    statuses.sort_unstable();
    statuses.dedup();
    let all =
        "cancelled expired failed pending_approval ready rejected scheduled settled submitted";
    assert_eq!(statuses.join(" "), all);
    assert!(now["content"]["content"].text().contains("Sandbox Bay"));
    site.run(&["audit", "verify", "--cluster", "--head", head.text()]);
    site.run(&["policy", "replay", ".ai/policy.yaml"]);
}

pub(super) fn remembers(site: &Site, notes: &Value) {
    let (cluster, invoice) = (site.project.cluster(), &notes["invoice"]);
    let pay = |arguments| site.bursar.call("x402_pay", arguments);
    assert_eq!(
        (cluster.transactions(), cluster.usdc(VENDOR.parse().unwrap())),
        (landed(notes), 154_020_000)
    );

    pay(invoice.clone()).result().assert_has(json!({"status": "settled", "replayed": true}));
    pay(invoice.with(json!({"amount": "5 USDC"}))).error("IDEMPOTENCY_CONFLICT");
    let again = json!({"idempotency_key": "new", "allow_duplicate": true});
    pay(invoice.with(again)).error("DUPLICATE_PAYMENT");
    pay(payment("0.25 SOL", VENDOR, "new")).error("DUPLICATE_PAYMENT");
    let rejection = pay(payment("300 USDC", "vendor", "rejected")).error("APPROVAL_REJECTED");
    rejection.assert_has(json!({"details": {"rejected_by": "cfo", "reason": "Too dear"}}));
    let order = json!({"url": FORECAST, "idempotency_key": "bought"});
    let bought = site.bursar.call("x402_fetch", order).result();
    bought.assert_has(json!({"body": {"place": "Sandbox Bay"}, "payment": {"replayed": true}}));

    if let Some(batch) = notes.get("batch") {
        let repeat = site.bursar.call("x402_pay_batch", batch.clone()).result();
        repeat.assert_has(json!({"replayed": true, "counts": {"cancelled": 2, "skipped": 1}}));
    }

    // 154.03 USDC are spent and 205.01 are held, and 101 more where a run waits.
    let has_run = site.project.path("project/.ai/tools/order.yaml").exists();
    let remaining = if has_run { "539.96 USDC" } else { "640.96 USDC" };
    let refusal = pay(payment("641 USDC", stranger(), "new")).error("POLICY_VIOLATION");
    refusal.assert_has(json!({"details": {"policy_name": "budget", "remaining": remaining}}));
    let stopped = site.bursar.clone().flag("--agent", "stopped");
    let refusal = stopped.call("x402_pay", payment("1 USDC", stranger(), "new"));
    assert_eq!(refusal.error("POLICY_VIOLATION")["details"]["policy_name"], "frozen");
    assert_eq!(cluster.transactions(), landed(notes));
}

/// How many transactions the fixture's cluster has. The notes of the first do not say.
fn landed(notes: &Value) -> u64 {
    notes["transactions"].as_u64().unwrap_or(4)
}

pub(super) fn goes_on(site: &Site, notes: &Value) {
    let (cluster, newcomer) = (site.project.cluster(), stranger());
    let sessions = notes["readings"]["sessions"].items();
    let session =
        |key: &str| &sessions.iter().find(|it| it["idempotency_key"] == key).unwrap()["session_id"];
    let call = |tool, key| site.bursar.call(tool, json!({"session_id": session(key)})).result();

    // The vote of `ops` is in the fixture.
    site.run(&["approve", session("pending").text(), "--as", "cfo"]);
    for key in ["pending", "ready"] {
        assert_eq!(call("x402_authorize_transaction", key)["status"], "settled");
    }
    assert_eq!(call("x402_verify_settlement", "submitted")["status"], "expired");
    assert_eq!(call("x402_cancel_payment", "scheduled")["status"], "cancelled");
    site.bursar.call("x402_pay", payment("7 USDC", newcomer, "new")).result();

    assert_eq!(cluster.usdc(VENDOR.parse().unwrap()), 154_020_000 + 205 * USDC);
    assert_eq!((cluster.usdc(newcomer), cluster.transactions()), (7 * USDC, landed(notes) + 3));
    site.run(&["audit", "verify", "--cluster"]);
}

#[test]
fn a_hold_that_waits_to_exceed_a_budget_of_format_1_keeps_waiting_under_its_new_key() {
    let fixture = Fixture(fixtures().join("ledger1-sandbox1-trust1"));
    let (site, usdc) = (fixture.restore(), "4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU");
    making::adopt_the_payments(&site);
    let all = json!({"each": null, "agents": [], "recipients": [], "hosts": [], "tools": []});
    let keys = json!([json!([usdc, "in 24 hours", all, 300 * USDC]).to_string()]);
    making::rewrite(&site, [json!([]), keys.clone()].map(|it| format!(r#""exceeding":{it}"#)));
    let waits = "UPDATE journal SET subject = json_set(subject, '$.exceeding', json(?1))
        WHERE session_id = (SELECT id FROM sessions WHERE key = 'pending')";
    site.database(LEDGER).execute(waits, [keys.to_string()]).unwrap();
    let policy = "limits: [{name: soft, max: 300 USDC, window: 24h, on_exceed: approve}]";
    site.project.configure("policy.yaml", policy);
    site.run(&["trust", "--yes", "--allow-subprocess"]);

    // Without the 200 USDC that wait.
    site.bursar.serve().budget("soft").assert_has(json!({"held": "5.01 USDC"}));

    let stored = "SELECT plain(record) FROM sessions UNION ALL SELECT subject FROM journal WHERE subject <> ''";
    let stored = texts(&site.database(LEDGER), stored).concat();
    assert!(stored.contains("86400000") && !stored.contains("in 24 hours"));
    let pending =
        &texts(&site.database(LEDGER), "SELECT id FROM sessions WHERE key = 'pending'")[0];
    site.bursar.call("x402_cancel_payment", json!({"session_id": pending})).result();
    site.bursar.serve().budget("soft").assert_has(json!({"held": "5.01 USDC"}));
    site.run(&["audit", "verify"]);
}

#[test]
fn a_token_a_sign_in_and_the_words_of_a_search_still_work() {
    on_each_fixture(|site, notes| {
        let console = Console::start(&site.project, &[]);

        let found = console.send("GET /payments?q=inv-1042", &[notes["cookie"].text()], "");
        assert!(found.status == 200 && found.body.contains("Hosting, März"), "{}", found.body);
        assert_eq!(console.sign_in(notes["approver_token"].text()).get("/").status, 200);
    });
}

#[test]
fn the_events_in_the_outbox_are_delivered() {
    on_each_fixture(|site, notes| {
        // A receiver belongs to a project's folder, and this copy lies in another.
        let (ledger, origin, id) = (site.database(LEDGER), notes["origin"].text(), site.id());
        let moving = format!(
            "PRAGMA foreign_keys = OFF;
             UPDATE receivers SET id = replace(id, '{origin}', '{id}'),
                 record = replace(record, '{origin}', '{id}');
             UPDATE deliveries SET receiver = replace(receiver, '{origin}', '{id}')"
        );
        ledger.execute_batch(&moving).unwrap();
        let queued = texts(&ledger, "SELECT id FROM deliveries ORDER BY number");
        let receiver = Upstream::new(|_| Reply::With("200 OK", String::new()));
        let secret = "whsec_YW4gZXhhbXBsZSwgYW5kIG5vIHNlY3JldA==";
        let sender = site.bursar.clone().env("HOOK_URL", receiver.url()).env("HOOK_SECRET", secret);

        sender.run(&["reconcile"]).exits(0);

        let requests = receiver.requests();
        let ids = Vec::from_iter(requests.iter().map(|it| it.header("webhook-id").unwrap()));
        assert_eq!(ids[..queued.len()], queued);
        for topic in ["approval.requested", "payment.failed", "payment.settled", "wallet.frozen"] {
            assert!(requests.iter().any(|it| it.body.contains(topic)), "{topic}");
        }
    });
}

#[test]
fn what_was_trusted_is_still_what_is_in_force() {
    on_each_fixture(|site, _| {
        site.project.configure("policy.yaml", "limits: [{max: 9000 USDC}]");
        let large = site.bursar.call("x402_pay", payment("2000 USDC", stranger(), "new"));
        assert_eq!(large.error("POLICY_VIOLATION")["details"]["policy_name"], "budget");

        assert_eq!(site.bursar.call("greet", json!({})).result()["stdout"].text().trim(), "hello");
        site.project.write("project/greet.sh", "echo changed\n");
        site.bursar.call("greet", json!({})).error("PERMISSION_DENIED");
    });
}
