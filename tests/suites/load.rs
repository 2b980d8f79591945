//! Many calls at once, under the limits that a container or an MCP host sets.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;
use solana_sdk::pubkey::Pubkey;
use tests::{Client, Json, Project, Reply, Shop, Upstream, payment, stranger};

const POLICY: &str = "limits: [{name: budget, max: 10 SOL, window: 24h}]
duplicate_window: 0s
rate_limits: {payments: unlimited, tool_calls: unlimited, open_sessions: unlimited}
";
const LAMPORTS_EACH: u64 = 1_000_000;
/// The thread stacks of a few hundred waiting calls would not fit in this.
const SMALL_MEMORY: &str = "-d 524288";

fn start_payments(server: &mut Client, vendor: Pubkey, count: usize) -> Vec<u64> {
    let order = |number| payment("0.001 SOL", vendor, &format!("order-{number}"));
    (0..count).map(|number| server.start("x402_pay", order(number))).collect()
}

/// Each call is answered, and no answer says more or less than the cluster shows.
fn assert_answered(project: &Project, server: &mut Client, vendor: Pubkey, calls: Vec<u64>) {
    let (mut paid, mut undecided) = (0, 0);
    for answer in calls.into_iter().map(|id| server.finish(id)) {
        if answer.is_success() {
            *if answer.result()["paid"] == true { &mut paid } else { &mut undecided } += 1;
        } else {
            answer.failure().assert_has(json!({"retryable": true}));
            undecided += u64::from(answer.failure()["effect"] != "none");
        }
    }
    let transfers = project.cluster().lamports(vendor) / LAMPORTS_EACH;
    assert!(paid > 0 && (paid..=paid + undecided).contains(&transfers), "{paid}, {transfers}");
}

#[test]
fn two_thousand_payments_at_once_are_all_answered_in_little_memory() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let mut server = project.bursar().serve_under(SMALL_MEMORY);

    let calls = start_payments(&mut server, vendor, 2000);

    assert_answered(&project, &mut server, vendor, calls);
}

#[test]
fn a_repeat_and_the_balance_are_answered_while_payments_wait_for_a_locked_ledger() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let ledger = project.path("ledger.db");
    let mut server = project.bursar().flag("--ledger", &ledger).serve_under(SMALL_MEMORY);
    let earlier = payment("1 SOL", stranger(), "earlier");
    server.pay(earlier.clone()).result();
    let rival = rusqlite::Connection::open(ledger).unwrap();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();

    let calls = start_payments(&mut server, vendor, 600);

    server.pay(earlier).result().assert_has(json!({"paid": true, "replayed": true}));
    server.budget("budget").assert_has(json!({"spent": "1 SOL", "held": "0 SOL"}));
    drop(rival);
    assert_answered(&project, &mut server, vendor, calls);
}

#[test]
fn payments_at_once_to_a_new_recipient_do_not_each_hold_its_rent() {
    // This is enough for the rent of four accounts.
    let policy =
        "limits: [{max: 9 USDC}]\nfees: {max: 0.01 SOL, window: 24h}\nduplicate_window: 0s";
    let (project, vendor) = (Project::with_policy(policy), stranger());
    let mut server = project.serve();

    let order = |number| payment("1 USDC", vendor, &format!("order-{number}"));
    let calls = Vec::from_iter((0..12).map(|number| server.start("x402_pay", order(number))));

    calls.into_iter().for_each(|id| server.finish(id).result().assert_has(json!({"paid": true})));
    assert_eq!(project.cluster().usdc(vendor), 12_000_000);
}

#[test]
fn sixteen_large_replies_at_once_fit_in_little_memory() {
    const BYTES: usize = 15 << 20;
    let (project, api) =
        (Project::new(), Upstream::new(|_| Reply::of("200 OK", vec![b'a'; BYTES])));
    let config = json!({"url": api.url(), "method": "POST", "timeout": 300});
    project.configure("tools/large.yaml", &format!("executor_id: http_client\nconfig: {config}\n"));
    let mut server = project.bursar().serve_under(SMALL_MEMORY);

    let calls = Vec::from_iter((0..16).map(|_| server.start("large", json!({}))));

    for id in calls {
        assert_eq!(server.finish(id).result()["body"].text().len(), BYTES);
    }
}

#[test]
fn twelve_large_purchases_at_once_fit_in_little_memory_and_none_is_lost() {
    const BYTES: usize = 50_000_000;
    let policy = "limits: [{max: 1 USDC}]\nduplicate_window: 0s\nhosts: {allow: [127.0.0.1]}";
    let project = Project::with_policy(policy);
    let mut server = project.bursar().serve_under(SMALL_MEMORY);
    server.call("x402_query_balance", json!({})).result();
    let cluster = project.cluster();
    let shop = Shop::new(cluster.sandbox(), |sale| {
        sale.settle_and(sale.goods("application/octet-stream", vec![0xff; BYTES]))
    });
    let order = |number| shop.order(&format!("order-{number}")).with(json!({"timeout": 120}));

    let calls = Vec::from_iter((0..12).map(|number| server.start("x402_fetch", order(number))));

    for id in calls {
        let bought = server.finish(id).result();
        bought.assert_has(json!({"total_bytes": BYTES, "payment": {"delivered": true}}));
    }
    assert_eq!(cluster.transactions(), 12);
}

#[test]
fn large_content_that_is_not_stored_by_the_deadline_is_stored_after_it() {
    const BYTES: usize = 3_000_000;
    let project = Project::with_policy("limits: [{max: 1 USDC}]\nhosts: {allow: [127.0.0.1]}");
    let (ledger, (keep, locks)) = (project.path("ledger.db"), std::sync::mpsc::channel());
    let mut server = project.bursar().flag("--ledger", &ledger).serve();
    server.call("x402_query_balance", json!({})).result();
    let cluster = project.cluster();
    let shop = Shop::new(cluster.sandbox(), move |sale| {
        let lock = tests::open_database(&ledger);
        lock.execute_batch("BEGIN IMMEDIATE").unwrap();
        keep.send(lock).unwrap();
        sale.settle_and(sale.goods("text/plain", vec![b'a'; BYTES]))
    });

    let late = server.call("x402_fetch", shop.order("k").with(json!({"timeout": 6})));
    assert!(late.error("TIMEOUT")["hint"].text().contains("The content has arrived"));
    // This outlasts the ledger's wait for its lock, so the first try to store it has failed.
    let early = server.call("x402_fetch", shop.order("k").with(json!({"timeout": 8})));
    assert!(early.error("TIMEOUT")["hint"].text().contains("The content has arrived"));
    drop(locks);
    server.close().exits(0);

    let repeat = project.bursar().flag("--ledger", project.path("ledger.db"));
    let bought = repeat.call("x402_fetch", shop.order("k")).result();
    bought.assert_has(json!({"total_bytes": BYTES, "payment": {"delivered": true}}));
    assert_eq!((shop.payments().len(), cluster.transactions()), (1, 1));
}

#[test]
fn content_that_a_locked_ledger_did_not_take_is_stored_once_it_is_free() {
    let project = Project::with_policy("limits: [{max: 1 USDC}]\nhosts: {allow: [127.0.0.1]}");
    let (ledger, (keep, locks)) = (project.path("ledger.db"), std::sync::mpsc::channel());
    let mut server = project.bursar().flag("--ledger", &ledger).serve();
    server.call("x402_query_balance", json!({})).result();
    let (cluster, watcher) = (project.cluster(), tests::open_database(&ledger));
    let shop = Shop::new(cluster.sandbox(), move |sale| {
        let lock = tests::open_database(&ledger);
        lock.execute_batch("BEGIN IMMEDIATE").unwrap();
        keep.send(lock).unwrap();
        sale.settle_and(sale.goods("text/plain", "clear"))
    });
    server.call("x402_fetch", shop.order("k").with(json!({"timeout": 60}))).result();

    drop(locks);

    let started = Instant::now();
    while watcher.query_row("SELECT count(*) = 0 FROM contents", [], |row| row.get(0)).unwrap() {
        assert!(started.elapsed() < Duration::from_mins(1), "it was never stored");
        sleep(Duration::from_millis(50));
    }
    let repeat = server.call("x402_fetch", shop.order("k")).result();
    repeat.assert_has(json!({"body": "clear", "payment": {"delivered": true}}));
    assert_eq!(shop.payments().len(), 1);
}

#[test]
fn a_flood_of_interim_replies_is_cut_off() {
    let replies = |count| {
        [b"HTTP/1.1 100 Continue\r\n\r\n".repeat(count), b"HTTP/1.1 204 Done\r\n\r\n".into()]
    };
    let api = Upstream::new(move |request| {
        Reply::Raw(replies(request.target()[1..].parse().unwrap()).concat())
    });
    let project = Project::new();
    for count in [1000, 1_000_000] {
        let config = json!({"url": format!("http://{}/{count}", api.address()), "method": "POST"});
        let manifest = format!("executor_id: http_client\nconfig: {config}\n");
        project.configure(&format!("tools/after_{count}.yaml"), &manifest);
    }
    let mut server = project.serve();

    assert_eq!(server.call("after_1000", json!({})).result()["status_code"], 204);
    let flooded = server.call("after_1000000", json!({})).error("NETWORK_ERROR");
    assert!(flooded.to_string().contains("interim (1xx) replies"), "{flooded:#}");
}

/// A server under `ulimit`, once `arrived` of 300 calls wait for an API that never answers.
fn with_slow_calls(project: &Project, ulimit: &str, arrived: usize) -> Client {
    let api = Upstream::new(|_| Reply::Never);
    let config = json!({"url": api.url(), "method": "POST", "timeout": 120});
    project.configure("tools/slow.yaml", &format!("executor_id: http_client\nconfig: {config}\n"));
    let mut server = project.bursar().serve_under(ulimit);
    server.pay(payment("1 SOL", stranger(), "earlier")).result();
    for _ in 0..300 {
        server.start("slow", json!({}));
    }
    let started = Instant::now();
    while api.requests().len() < arrived {
        assert!(started.elapsed() < Duration::from_mins(1), "{} arrived", api.requests().len());
        sleep(Duration::from_millis(20));
    }
    server
}

#[test]
fn a_low_soft_limit_on_open_files_is_raised() {
    let project = Project::with_policy(POLICY);

    let mut server = with_slow_calls(&project, "-S -n 256", 300);

    server.pay(payment("1 SOL", stranger(), "one")).result().assert_has(json!({"paid": true}));
}

#[test]
fn with_no_file_left_to_open_the_tools_stay_and_a_payment_may_be_repeated() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let mut server = with_slow_calls(&project, "-n 256", 200);
    // The server looks at its tools twice a second.
    sleep(Duration::from_millis(1500));

    assert!(server.tools().to_string().contains(r#""name":"slow""#));
    let refusal = server.pay(payment("1 SOL", vendor, "one")).error("STORAGE_ERROR");

    refusal.assert_has(json!({"retryable": true, "effect": "none"}));
    assert_eq!(project.cluster().lamports(vendor), 0);
}
