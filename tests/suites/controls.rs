//! What the operator does reaches every payment: an edit, a freeze, a revocation or a signal.

#![cfg(unix)]

use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..1000 {
        if holds() {
            return;
        }
        sleep(Duration::from_millis(20));
    }
    panic!("it never came to pass that {what}");
}

pub(crate) fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
}

/// Makes a call on a server's stdin, for a test that needs the process itself.
pub(crate) fn call_on(input: &mut impl std::io::Write, tool: &str, arguments: Value) {
    let client = json!({"name": "black-box", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let call = json!({"name": tool, "arguments": arguments});
    for (id, method, params) in [(1, "initialize", hello), (2, "tools/call", call)] {
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(input, "{message}").unwrap();
    }
}

fn rule(error: Value) -> String {
    error["details"]["policy_name"].text().to_owned()
}

#[test]
fn a_freeze_matches_agents_as_the_policy_does() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let pay = |agent| {
        project
            .bursar()
            .flag("--agent", agent)
            .call("x402_pay", payment("1 USDC", stranger(), "key"))
    };
    for pattern in ["ops-bot", "OPS-*"] {
        project.bursar().run(&["freeze", "--agent", pattern]).exits(0);
        assert_eq!(rule(pay("Ops-Bot").failure()), "frozen");
        project
            .bursar()
            .run(&["unfreeze", "--agent", &pattern.to_uppercase()])
            .exits(0)
            .says(&["Lifted"]);
    }
    project.bursar().run(&["freeze", "--agent", "research-*"]).exits(0);
    pay("Ops-Bot").result();
    assert!(!project.bursar().run(&["freeze", "--agent", "ops*"]).stdout.contains("warning"));
}

#[test]
fn an_edit_counts_for_a_payment_that_waits_for_the_ledger() {
    let (project, vendor) = (Project::with_policy(TEN_USDC_A_DAY), stranger());
    let mut client = project.serve();
    let opened = client.open(payment("2 USDC", vendor, "opened"));
    let ledger =
        project.files("state/sandboxes").into_iter().find(|it| it.ends_with("ledger.sqlite"));
    let lock = rusqlite::Connection::open(ledger.unwrap()).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let calls = [
        client.start("x402_pay", payment("1 USDC", vendor, "new")),
        client.start("x402_authorize_transaction", json!({"session_id": opened["session_id"]})),
    ];
    // Long enough for both to reach the lock. If they have not, the edit counts all the more.
    sleep(Duration::from_secs(1));
    project.configure("policy.yaml", &format!("{TEN_USDC_A_DAY}recipients: {{deny: {vendor}}}"));
    drop(lock);

    for call in calls {
        assert_eq!(rule(client.finish(call).failure()), "recipient_denied");
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_tools_program_pays_as_the_agent_that_called_it() {
    let (project, vendor) =
        (Project::with_policy("limits: [{max: 1 USDC, window: 24h, each: agent}]"), stranger());
    let program = project.bursar().command(&[]).get_program().to_owned();
    let relay = |flags: &[&str], key| {
        let call = [
            "call".to_owned(),
            "x402_pay".to_owned(),
            payment("1 USDC", vendor, key).with(json!({"allow_duplicate": true})).to_string(),
        ];
        let args = Vec::from_iter(call.into_iter().chain(flags.iter().map(ToString::to_string)));
        let config = json!({"command": program.to_str(), "args": args, "success_codes": [0, 1, 2]});
        project.configure(
            "tools/relay.yaml",
            &json!({"executor_id": "subprocess", "config": config}).to_string(),
        );
        let ran = project.bursar().flag("--agent", "ana").call("relay", json!({})).result();
        format!("{}{}", ran["stdout"].text(), ran["stderr"].text())
    };
    project.bursar().run(&["freeze", "--agent", "ana"]).exits(0);
    assert!(relay(&[], "a").contains("frozen"));
    let own_release =
        project.bursar().env("BURSAR_CALLER", "ana").run(&["unfreeze", "--agent", "ana"]);
    own_release.exits(2).says(&["this command is the operator's"]);
    assert!(relay(&["--agent", "default"], "a").contains("acts as the agent that called it"));
    project.bursar().run(&["unfreeze", "--agent", "ana"]).exits(0);
    assert!(relay(&[], "a").contains("settled"));

    let own =
        project.bursar().flag("--agent", "ana").call("x402_pay", payment("0.5 USDC", vendor, "b"));
    assert_eq!(rule(own.failure()), "daily_limit_exceeded");
    assert_eq!(project.cluster().transactions(), 1);
}

#[test]
fn another_project_cannot_sign_for_a_session() {
    let project = Project::with_policy("limits: [{max: 5 SOL}]");
    project.write("other/.ai/policy.yaml", "limits: [{max: 5 SOL}]");
    let sandbox = sandbox::Sandbox::in_memory().unwrap();
    let node = crate::node::serving(&sandbox, "localnet");
    let key = project.write("key.json", json!(sandbox.keypair().to_bytes().as_slice()).to_string());
    let [ours, theirs] = ["project", "other"].map(|folder| {
        let bursar =
            project.unconfigured().flag("--project", project.path(folder)).flag("--wallet", &key);
        bursar.flag("--network", "localnet").flag("--rpc-url", node.url())
    });

    let order = payment("1 SOL", stranger(), "key");
    let session = json!({"session_id": ours.call("x402_initialize_payment", order.clone()).result()["session_id"]});
    for (tool, arguments) in [("x402_authorize_transaction", &session), ("x402_pay", &order)] {
        assert_eq!(
            theirs.call(tool, arguments.clone()).error("PERMISSION_DENIED")["effect"],
            "none"
        );
    }
    assert_eq!(sandbox.transaction_count().unwrap(), 0);
    ours.call("x402_authorize_transaction", session).result();
}

#[test]
fn an_approval_lifts_only_the_limits_that_it_was_asked_about() {
    let policy = "limits: [{name: soft, max: 10 USDC, window: 24h, on_exceed: approve}]\napprovals: [{above: 5 USDC}]";
    let (project, vendor) = (Project::with_policy(policy), stranger());
    let approve =
        |session: &Value| project.bursar().run(&["approve", session["session_id"].text()]).exits(0);
    let authorize = |session: &Value| {
        project
            .call("x402_authorize_transaction", json!({"session_id": session["session_id"]}))
            .result()
    };
    let [first, second] = ["6 USDC", "7 USDC"].map(|amount| {
        project.call("x402_initialize_payment", payment(amount, vendor, amount)).result()
    });
    approve(&first);
    approve(&second);
    assert_eq!(authorize(&second)["status"], "settled");

    let again = authorize(&first);
    again.assert_has(json!({"status": "pending_approval", "approval": {"approved_by": []}}));
    assert_eq!(again["approval"]["rules"].each("rule"), ["approval_threshold", "soft"]);
    assert_eq!(project.cluster().usdc(vendor), 7_000_000);
    approve(&first);
    assert_eq!(authorize(&first)["status"], "settled");
}

#[test]
fn a_revoked_approvers_votes_go_with_the_token() {
    let tiers = "approvals: [{above: 1 USDC, approvers: [ana, ben]}, {above: 3 USDC, quorum: 2}]";
    let (project, vendor) = (Project::with_policy(&format!("{TEN_USDC_A_DAY}{tiers}")), stranger());
    let run = |arguments: &[&str]| project.bursar().run(arguments).exits(0);
    run(&["token", "issue", "--approver", "ana"]);
    let [approved, half] = ["2 USDC", "4 USDC"].map(|amount| {
        let session =
            project.call("x402_initialize_payment", payment(amount, vendor, amount)).result();
        run(&["approve", session["session_id"].text(), "--as", "ana"]);
        session["session_id"].clone()
    });
    run(&["token", "revoke", "--approver", "Ana"]);
    run(&["approve", half.text(), "--as", "ben"]);

    for id in [approved, half] {
        let session =
            project.call("x402_authorize_transaction", json!({"session_id": id})).result();
        assert_eq!(session["status"], "pending_approval");
    }
    assert_eq!(project.cluster().transactions(), 0);
    run(&["audit", "verify"]);
}

#[test]
fn a_running_server_takes_away_a_tool_that_agents_no_longer_gives() {
    let project = Project::new();
    let mut client = project.serve();
    project.configure("bursar.yaml", "agents: {default: {tools: [x402_query_balance]}}");
    eventually("one tool is left", || client.tools().each("name") == ["x402_query_balance"]);
    client.call_missing("x402_pay");
}

#[test]
fn a_tools_program_ends_with_the_server() {
    for how in [Signal::SIGINT, Signal::SIGKILL] {
        let project = Project::new();
        let config = "{command: sh, args: [-c, 'sleep 60 & echo $! > pid; wait'], timeout: 60}";
        project.configure("tools/slow.yaml", &format!("executor_id: subprocess\nconfig: {config}"));
        let mut command = project.bursar().command(&["serve"]);
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut input = server.stdin.take().unwrap();
        call_on(&mut input, "slow", json!({}));
        let pid = || std::fs::read_to_string(project.path("project/pid")).unwrap_or_default();
        eventually("the program runs", || pid().ends_with('\n'));

        signal(&server, how);
        // Nobody may be there to reap it.
        let state = || std::fs::read_to_string(format!("/proc/{}/stat", pid().trim()));
        eventually("the program has ended", || state().map_or(true, |it| it.contains(") Z ")));
        server.wait().unwrap();
    }
}
