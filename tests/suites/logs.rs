//! The operator can find the story of any call by its request id.

use serde_json::{Value, json};
use tests::{Bursar, Json, Output, Project, payment, stranger};

/// Has the agent `ana` pay and then fail to cancel. Returns what one log line must hold.
fn refused_cancel(bursar: Bursar) -> (Output, [String; 4]) {
    let mut client = bursar.flag("--agent", "ana").serve();
    let id = client.pay(payment("1 USDC", stranger(), "k")).result()["session_id"].take();
    let code = "INVALID_SESSION_STATE";
    let error = client.call("x402_cancel_payment", json!({"session_id": id})).error(code);
    (client.close(), [error["request_id"].text(), "ana", id.text(), code].map(str::to_owned))
}

#[track_caller]
fn assert_one_line_has(log: &str, facts: &[String]) {
    let has_all = |line: &str| facts.iter().all(|fact| line.contains(fact));
    assert!(log.lines().any(has_all), "no line has all of {facts:?} in:\n{log}");
}

#[test]
fn text_goes_to_stderr_without_colour_codes() {
    let project = Project::new();
    let (output, facts) = refused_cancel(project.bursar());
    assert_one_line_has(&output.stderr, &facts);
    assert!(!output.stderr.contains('\u{1b}'));
}

#[test]
fn json_is_one_object_a_line() {
    let project = Project::new();
    let (output, facts) = refused_cancel(project.bursar().flag("--log-format", "json"));
    assert_one_line_has(&output.stderr, &facts.map(|fact| format!("\"{fact}\"")));
    for line in output.stderr.lines() {
        assert!(serde_json::from_str::<Value>(line).is_ok_and(|line| line.is_object()), "{line}");
    }
}

#[test]
fn a_log_file_takes_the_place_of_stderr_and_is_appended_to() {
    let project = Project::new();
    let file = project.write("bursar.log", "an earlier run\n");
    let (output, facts) = refused_cancel(project.bursar().flag("--log-file", file));
    assert_eq!(output.stderr, "");
    assert!(project.read("bursar.log").starts_with("an earlier run\n"));
    assert_one_line_has(&project.read("bursar.log"), &facts);
}

#[test]
fn a_payment_is_logged_at_info_and_not_above() {
    let project = Project::new();
    for (level, logged) in [("info", true), ("error", false)] {
        let mut client = project.bursar().flag("--log-level", level).serve();
        let session = client.pay(payment("1 USDC", stranger(), level)).result();
        let log = client.close().stderr;
        assert_eq!(log.contains(session["session_id"].text()), logged, "at {level}:\n{log}");
    }
}

#[test]
fn an_agents_text_stays_on_its_line() {
    let project = Project::new();
    let mut client = project.bursar().flag("--log-level", "debug").serve();
    let text = "one\nSECOND LINE \u{1b}[2J";
    client.pay(payment("1 USDC", stranger(), "k").with(json!({"purpose": text}))).result();
    client.pay(payment(text, text, "k").with(json!({text: text}))).error("INVALID_INPUT");
    client.request("tools/call", json!({"name": text}));
    let log = client.close().stderr;
    assert!(log.contains("INVALID_INPUT"), "{log}");
    assert!(!log.contains("\nSECOND") && !log.contains('\u{1b}'), "{log}");
}
