//! Making a fixture: the binary lives through one of everything, on the sandbox.

use std::{env, fs};

use serde_json::{Value, json};
use tests::{Json, Reply, Shop, payment};

use super::*;
use crate::console::browser::Console;

pub(super) const VENDOR: &str = "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM";
pub(super) const FORECAST: &str = "https://seller.sandbox.test/forecast";
/// 2400-01-01. A ledger's time stands still while the clock is behind it, so nothing in a fixture
/// expires, falls due or leaves a window as the calendar moves on.
const START: i64 = 13_569_465_600_000;
const POLICY: &str = "limits:
  - {name: budget, max: 1000 USDC, window: 24h}
  - {name: sol, max: 1 SOL, window: month, each: agent}
approvals:
  - {above: 100 USDC, approvers: [ops, cfo], quorum: 2}
contacts: {vendor: 9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM}
hosts: {allow: [seller.sandbox.test, 127.0.0.1]}
";
const FILES: [(&str, &str); 5] = [
    (
        ".ai/tools/order.yaml",
        "executor_id: steps\nconfig:\n  steps:\n    - {id: hello, tool: greet}\n    \
         - {id: pay, tool: x402_pay, with: {amount: 101 USDC, recipient: vendor}}\n",
    ),
    (".ai/policy.yaml", POLICY),
    // Without the variables, events are queued and never sent.
    (".ai/bursar.yaml", "webhooks: [{url: '${HOOK_URL}', secret: '${HOOK_SECRET}'}]\n"),
    (".ai/tools/greet.yaml", "executor_id: subprocess\nconfig: {command: sh, args: [greet.sh]}\n"),
    ("greet.sh", "echo hello\n"),
];

#[test]
#[ignore = "run by `cargo xtask fixture`"]
fn write_the_fixture() {
    let (site, notes) = live();
    let name = site.formats();
    let folder = fixtures().join(&name);
    assert!(
        !folder.exists() || env::var_os("BURSAR_OVERWRITE_FIXTURE").is_some(),
        "`{name}` already has a fixture. Only if no release has these formats, add `--overwrite`."
    );
    keep(&site, &notes, &folder);
}

/// A project with every kind of row, and its notes.
pub(super) fn live() -> (Site, Value) {
    let site = Site::new();
    for (name, text) in FILES {
        site.project.write(&format!("project/{name}"), text);
    }
    site.bursar.call("x402_query_balance", json!({})).result();
    recover(&site);
    site.database(LEDGER).execute("UPDATE ledger SET clock = ?1", [START]).unwrap();

    fill_the_index(&site);
    end_unpaid(&site);
    let batch = cancel_a_batch_and_a_series(&site);
    site.run(&["trust", "--yes", "--allow-subprocess"]);
    wait_in_a_run(&site);
    let (token, cookie) = issue_tokens(&site);
    let invoice = pay(&site);
    leave_waiting(&site);
    let page = tests::Upstream::new(|_| tests::Reply::of("200 OK", "free ".repeat(5000)));
    site.bursar.call("x402_fetch", json!({"url": page.url(), "idempotency_key": "free"})).result();
    site.run(&["freeze", "--agent", "stopped", "--as", "ops"]);
    rename_the_operator(&site);

    let mut readings = readings::of(&site);
    // The recovered payment leaves these windows as the calendar moves on.
    for budget in &mut readings["balance"]["budgets"].as_array_mut().unwrap()[1..] {
        budget.as_object_mut().unwrap().retain(|name, _| name != "spent" && name != "remaining");
    }
    let notes = json!({
        "wallet": site.project.cluster().wallet().to_string(),
        "origin": site.id(),
        "files": Value::from_iter(FILES),
        "invoice": invoice,
        "batch": batch,
        "transactions": site.project.cluster().transactions(),
        "approver_token": token,
        "cookie": cookie,
        "readings": readings,
    });
    (site, notes)
}

/// A payment that the ledger has lost and read back. It is dated by the cluster, and so by the real clock.
fn recover(site: &Site) {
    let backup = site.project.path("backup");
    site.database(LEDGER).execute("VACUUM INTO ?1", [backup.to_str().unwrap()]).unwrap();
    site.bursar.call("x402_pay", payment("0.1 SOL", VENDOR, "recovered")).result();
    site.database(LEDGER).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    fs::copy(backup, site.path(LEDGER)).unwrap();
    site.run(&["ledger", "recover", "--as", "ops"]);
}

fn wait(site: &Site, minutes: i64) {
    let ledger = site.database(LEDGER);
    ledger.execute("UPDATE ledger SET clock = clock + ?1 * 60000", [minutes]).unwrap();
}

/// Its key says what becomes of it.
fn order(amount: &str, key: &str) -> Value {
    payment(amount, "vendor", key)
}

/// Words are indexed for 32 sessions at once. With these, some sessions are in the index and some are not.
fn fill_the_index(site: &Site) {
    let mut server = site.bursar.serve();
    for number in 0..18 {
        let opened = server.open(order("0.5 USDC", &format!("filler-{number}")));
        server.call("x402_cancel_payment", opened).result();
    }
    server.close().exits(0);
}

fn end_unpaid(site: &Site) {
    let mut server = site.bursar.serve();
    server.open(order("1 USDC", "expired"));
    wait(site, 16);
    let cancelled = server.open(order("2 USDC", "cancelled"));
    server.call("x402_cancel_payment", cancelled).result();
    let rejected = server.pay(order("300 USDC", "rejected")).result();
    site.run(&["reject", rejected["session_id"].text(), "--as", "cfo", "--reason", "Too dear"]);
    server.pay(order("5000 USDC", "refused")).error("POLICY_VIOLATION");
    let failed = server.open(order("3 USDC", "failed"));
    // A server saves its counts of errors as it stops.
    server.close().exits(0);

    site.project.configure("policy.yaml", "limits: [{max: 1 USDC}]");
    site.bursar.call("x402_authorize_transaction", failed).error("POLICY_VIOLATION");
    site.project.configure("policy.yaml", POLICY);
}

/// Gives the batch's arguments.
fn cancel_a_batch_and_a_series(site: &Site) -> Value {
    let link = format!("solana:{VENDOR}?amount=0.1&reference={}", tests::stranger());
    let rows = json!([
        {"amount": "110 USDC", "recipient": "vendor", "memo": "104729"},
        {"recipient": link},
        {"amount": "1 USDC", "recipient": "nobody"},
    ]);
    let batch = json!({"idempotency_key": "batch", "payments": rows, "skip_bad_rows": true});
    let repeat = json!({"every": "month", "until": "2400-03-01"});
    let series = order("6 USDC", "series")
        .with(json!({"execute_at": "2400-02-01T09:00:00Z", "repeat": repeat}));
    for (tool, arguments, id) in
        [("x402_pay_batch", batch.clone(), "batch_id"), ("x402_pay", series, "session_id")]
    {
        let opened = site.bursar.call(tool, arguments).result();
        site.bursar.call("x402_cancel_payment", json!({id: opened[id]})).result();
    }
    batch
}

/// Its payment is under a task budget, which also has a sub-agent's token.
fn wait_in_a_run(site: &Site) {
    let task = json!({"max": "150 USDC", "idempotency_key": "task"});
    let budget = &site.bursar.call("x402_open_budget", task).result()["budget_id"];
    site.bursar.call("x402_issue_token", json!({"budget": budget})).result();
    site.bursar.call("order", json!({"idempotency_key": "run", "budget": budget})).result();
}

/// An approver's token, and the cookie of a sign-in with it.
fn issue_tokens(site: &Site) -> (String, String) {
    site.run(&["token", "issue", "--agent", "buyer", "--as", "ops"]);
    site.run(&["token", "issue", "--agent", "gone", "--as", "ops"]);
    site.run(&["token", "revoke", "--agent", "gone", "--as", "ops"]);
    let token = site.run(&["token", "issue", "--approver", "cfo", "--as", "ops"]);
    let cookie = Console::start(&site.project, &[]).sign_in(&token).cookie;
    (token, cookie)
}

/// Gives the arguments of the first payment.
fn pay(site: &Site) -> Value {
    let invoice = order("4.02 USDC", "settled").with(json!({
        "purpose": "Hosting, März",
        "reference": "INV-1042",
        "metadata": {"order": [7, "b"]},
    }));
    let approved = order("150 USDC", "approved");
    let forecast = json!({"url": FORECAST, "idempotency_key": "bought"});
    let mut server = site.bursar.serve();
    server.pay(invoice.clone()).result();
    wait(site, 1);
    server.pay(payment("0.25 SOL", VENDOR, "in SOL")).result();
    server.call("x402_fetch", forecast).result();
    let waiting = server.open(approved);
    for approver in ["ops", "cfo"] {
        wait(site, 1);
        site.run(&["approve", waiting["session_id"].text(), "--as", approver]);
    }
    server.call("x402_authorize_transaction", waiting).result();
    server.close().exits(0);
    invoice
}

fn leave_waiting(site: &Site) {
    let call = |tool, arguments| site.bursar.call(tool, arguments);
    let pending = call("x402_pay", order("200 USDC", "pending")).result();
    site.run(&["approve", pending["session_id"].text(), "--as", "ops"]);
    let due = json!({"execute_at": "2400-03-01T09:00:00Z"});
    call("x402_pay", order("40 USDC", "scheduled").with(due)).result();
    call("x402_initialize_payment", order("5 USDC", "ready")).result();

    let cluster = site.project.cluster();
    let shop = Shop::new(cluster.sandbox(), |_| Reply::With("503 Unavailable", String::new()));
    call("x402_fetch", shop.order("submitted")).error("PAYMENT_OUTCOME_UNKNOWN");
    // So that it is as dead in a new fixture as in an old one.
    cluster.sandbox().skip_blocks(1000).unwrap();
}

/// The ledger records the OS user, whom a fixture must not name. So the name is replaced, and the
/// log is chained afresh in the documented way.
fn rename_the_operator(site: &Site) {
    let ledger = site.database(LEDGER);
    let user = &texts(&ledger, "SELECT record ->> '$.by.account' FROM freezes")[0];
    rewrite(site, [user, "operator"].map(|name| format!(r#""account":{}"#, json!(name))));
}

/// Makes the payments this project's. A project is known by its folder, which no copy has.
pub(super) fn adopt_the_payments(site: &Site) {
    let origin =
        &texts(&site.database(LEDGER), "SELECT plain(record) ->> '$.origin' FROM sessions")[0];
    rewrite(site, [origin, &site.id()].map(|id| format!(r#""origin":"{id}""#)));
}

/// Replaces one text with another in every record.
pub(super) fn rewrite(site: &Site, names: [String; 2]) {
    let ledger = site.database(LEDGER);
    let guard = "SELECT sql FROM sqlite_schema WHERE name = 'audit_is_never_changed'";
    let guard = &texts(&ledger, guard)[0];
    ledger.execute_batch("BEGIN; DROP TRIGGER audit_is_never_changed").unwrap();
    for table in tables(&ledger) {
        if columns(&ledger, &table).contains(&"record".to_owned()) {
            let sql = format!(
                "UPDATE {table} SET record = replace(plain(record), ?1, ?2) WHERE instr(plain(record), ?1)"
            );
            ledger.execute(&sql, (&names[0], &names[1])).unwrap();
        }
    }
    let mut head = String::new();
    for (seq, record) in
        (1_i64..).zip(texts(&ledger, "SELECT plain(record) FROM audit ORDER BY seq"))
    {
        head = sha256(head + &record);
        ledger.execute("UPDATE audit SET hash = ?1 WHERE seq = ?2", (&head, seq)).unwrap();
    }
    ledger.execute("UPDATE ledger SET audit_hash = ?1", [head]).unwrap();
    ledger.execute_batch(&format!("{guard}; COMMIT")).unwrap();
}

/// Writes a fixture of `site` to `folder`.
pub(super) fn keep(site: &Site, notes: &Value, folder: &Path) -> Fixture {
    let trust = site.project.read(&site.place(TRUST)).replace(&site.root(), PROJECT);
    let mut files = vec![
        (TRUST, trust.into_bytes()),
        (NOTES, format!("{notes:#}\n").into()),
        (SCHEMAS, format!("{:#}\n", pinning::schemas()).into()),
    ];
    for name in [LEDGER, SANDBOX] {
        // The copy has what the write-ahead log holds, and none of what was overwritten.
        let copy = site.project.path(name);
        site.database(name).execute("VACUUM INTO ?1", [copy.to_str().unwrap()]).unwrap();
        files.push((name, fs::read(&copy).unwrap()));
        assert!(!String::from_utf8_lossy(&tests::stored_bytes(copy)).contains(&site.root()));
    }
    let temporary = site.project.path("");
    let temporary = temporary.file_name().unwrap().to_str().unwrap();
    for (name, bytes) in &files {
        assert!(!String::from_utf8_lossy(bytes).contains(temporary), "{name} holds a path");
    }
    fs::create_dir_all(folder).unwrap();
    for (name, bytes) in files {
        fs::write(folder.join(name), bytes).unwrap();
    }
    Fixture(folder.to_owned())
}
