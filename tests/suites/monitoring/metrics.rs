//! What `/metrics` counts, and what it keeps to itself.

use serde_json::json;
use tests::{ClosedPort, Json, Project, payment, stranger};

use super::Watched;

const POLICY: &str = "limits: [{max: 10 USDC}]\napprovals: [{above: 5 USDC}]\n";

#[test]
fn calls_payments_and_funds_are_counted_and_nobody_is_named() {
    let (project, vendor) = (Project::with_policy(POLICY), stranger());
    let mut server = Watched::start(&project, project.bursar().flag("--agent", "anastasia"));
    let paid = server.agent.pay(payment("1.000001 USDC", vendor, "invoice-1")).result();
    server.agent.pay(payment("20 USDC", vendor, "invoice-2")).error("POLICY_VIOLATION");
    server.agent.open(payment("6 USDC", vendor, "invoice-3"));
    server.agent.call_missing("made_up");
    project.bursar().run(&["freeze"]).exits(0);

    let cluster = project.cluster();
    let (usdc, sol) = (cluster.usdc(cluster.wallet()), cluster.lamports(cluster.wallet()));
    let page = server.shows(&[
        r#"bursar_calls_total{tool="x402_pay",outcome="success"} 1"#,
        r#"bursar_calls_total{tool="x402_pay",outcome="error"} 1"#,
        r#"bursar_calls_total{tool="(unknown)",outcome="error"} 1"#,
        r#"bursar_call_duration_seconds_count{tool="x402_pay"} 2"#,
        r#"bursar_errors_total{error_code="POLICY_VIOLATION",retryable="false"} 1"#,
        r#"bursar_errors_total{error_code="TOOL_NOT_FOUND",retryable="false"} 1"#,
        r#"bursar_errors_total{error_code="TIMEOUT",retryable="true"} 0"#,
        r#"bursar_payments{status="settled"} 1"#,
        r#"bursar_payments{status="pending_approval"} 1"#,
        r#"bursar_payments{status="submitted"} 0"#,
        "bursar_oldest_unresolved_payment_age_seconds 0",
        "bursar_payments_in_doubt 0",
        "bursar_frozen 1",
        &format!(r#"bursar_wallet_balance_base_units{{asset="USDC"}} {usdc}"#),
        &format!(r#"bursar_wallet_balance_base_units{{asset="SOL"}} {sol}"#),
        r#"bursar_asset_decimals{asset="USDC"} 6"#,
        r#"bursar_rpc_breaker_state{rpc_name="sandbox"} 0"#,
    ]);

    let (vendor, wallet) = (vendor.to_string(), cluster.wallet().to_string());
    let (session, signature) = (paid["session_id"].text(), paid["tx_signature"].text());
    for name in [&vendor, &wallet, session, signature, "anastasia", "invoice", "made_up", "://"] {
        assert!(!page.contains(name), "{name} is in:\n{page}");
    }
}

#[test]
fn a_tool_shows_its_breaker_until_its_file_is_gone() {
    let (project, down) = (Project::new(), ClosedPort::reserve());
    let manifest = json!({
        "executor_id": "http_client",
        "config": {"method": "GET", "url": down.url(), "retry": {"max_attempts": 1}},
        "circuit_breaker": {"failure_threshold": 1, "recovery_timeout": "1h"},
    });
    project.configure("tools/api.yaml", &manifest.to_string());
    let mut server = Watched::start(&project, project.bursar());
    server.shows(&[r#"bursar_tool_breaker_state{tool="api"} 0"#]);

    server.agent.call("api", json!({})).error("NETWORK_ERROR");
    server.shows(&[r#"bursar_tool_breaker_state{tool="api"} 2"#]);

    std::fs::remove_file(project.path("project/.ai/tools/api.yaml")).unwrap();
    super::eventually(|| (!server.shows(&[]).contains("bursar_tool_breaker_state{")).then_some(()));
}

#[test]
fn tools_past_200_share_a_label_until_others_are_gone() {
    let project = Project::new();
    let names = Vec::from_iter((0..202).map(|number| format!("broken_{number}")));
    for name in &names {
        project.configure(&format!("tools/{name}.yaml"), "executor_id: nothing");
    }
    let mut server = Watched::start(&project, project.bursar());
    for name in &names {
        server.agent.call(name, json!({})).failure();
    }
    let series = |page: &str| page.matches("bursar_call_duration_seconds_count").count();
    let page = server.shows(&[r#"bursar_calls_total{tool="(other)",outcome="error"} 2"#]);
    assert_eq!(series(&page), 201);

    std::fs::remove_dir_all(project.path("project/.ai/tools")).unwrap();
    super::eventually(|| (series(&server.shows(&[])) == 1).then_some(()));
    server.agent.call("x402_list_payments", json!({})).result();
    server.shows(&[r#"bursar_calls_total{tool="x402_list_payments",outcome="success"} 1"#]);
}

/// Sums the hours, so that it holds when one ends during the test.
fn errors_in_ledger(project: &Project) -> u32 {
    let files = project.files("state");
    let ledger = files.iter().find(|file| file.ends_with("ledger.sqlite")).unwrap();
    let sql = "SELECT coalesce(sum(total), 0) FROM error_counts WHERE code = 'TOOL_NOT_FOUND'";
    rusqlite::Connection::open(ledger).unwrap().query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_server_on_stdio_saves_its_errors_as_it_runs_and_when_it_stops() {
    let project = Project::new();
    let mut agent = project.serve();
    agent.call_missing("before_there_is_a_ledger");
    agent.pay(payment("0.01 USDC", stranger(), "invoice")).result();
    super::eventually(|| (errors_in_ledger(&project) == 1).then_some(()));

    agent.call_missing("just_before_the_end");
    agent.close().exits(0);
    assert_eq!(errors_in_ledger(&project), 2);
}

#[test]
fn the_errors_of_another_server_are_shown_apart_from_its_own() {
    let project = Project::new();
    let watcher = Watched::start(&project, project.bursar());
    let mut other = project.serve();
    other.pay(payment("0.01 USDC", stranger(), "invoice")).result();

    // Again and again, since the count starts anew each hour.
    let page = super::eventually(|| {
        other.call_missing("made_up");
        let page = watcher.shows(&[r#"bursar_check_ok{check="counts"} 1"#]);
        let shared = r#"bursar_shared_errors_total{error_code="TOOL_NOT_FOUND"} "#;
        let count = page.lines().find_map(|line| line.strip_prefix(shared)).unwrap();
        (count != "0").then_some(page)
    });
    assert!(page.contains(r#"errors_total{error_code="TOOL_NOT_FOUND",retryable="false"} 0"#));
}

#[test]
fn counting_errors_and_being_scraped_start_no_ledger() {
    let project = Project::new();
    let mut server = Watched::start(&project, project.bursar());
    server.agent.call_missing("made_up");
    server
        .shows(&[r#"bursar_payments{status="settled"} 0"#, r#"bursar_check_ok{check="ledger"} 1"#]);
    server.agent.close().exits(0);

    let has_ledger = || project.files("state").iter().any(|file| file.ends_with("ledger.sqlite"));
    assert!(!has_ledger());
    project.call("x402_query_balance", json!({})).result();
    assert!(has_ledger());
}
