//! A policy is obeyed in full or stops all spending.

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

#[test]
fn a_damaged_policy_does_not_fall_back_to_the_starter() {
    let project = Project::new();
    project.call("x402_query_balance", json!({})).result();
    for policy in [&b""[..], b"limits: [", b"limits:\n\t- max: 1 USDC", b"\xff\xfe\x00"] {
        project.write("project/.ai/policy.yaml", policy);
        project
            .call("x402_pay", payment("1 USDC", stranger(), "k"))
            .error("CONFIG_VALIDATION_ERROR");
    }
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_policy_saved_on_windows_is_the_same_policy() {
    let project =
        Project::with_policy(&format!("\u{feff}{}", TEN_USDC_A_DAY.replace('\n', "\r\n")));
    let error = project.call("x402_pay", payment("11 USDC", stranger(), "k"));
    error.error("POLICY_VIOLATION").assert_has(json!({"failed_at": {"line": 2}}));
}

#[test]
fn the_policy_is_checked_again_at_signing() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    let id = project.serve().open(payment("8 USDC", stranger(), "k"));
    let status = || project.call("x402_verify_settlement", id.clone()).result()["status"].take();

    project.configure("policy.yaml", "limits: [");
    project.call("x402_authorize_transaction", id.clone()).error("CONFIG_VALIDATION_ERROR");
    assert_eq!(status(), "ready");

    project.configure("policy.yaml", "limits: [{max: 5 USDC}]");
    project.call("x402_authorize_transaction", id.clone()).error("POLICY_VIOLATION");
    assert_eq!(status(), "failed");
    assert_eq!(project.cluster().transactions(), 0);
}

#[test]
fn a_running_server_follows_edits_and_still_counts_past_spend() {
    let (project, vendor) = (Project::with_policy(TEN_USDC_A_DAY), stranger());
    let mut client = project.serve();
    client.pay(payment("8 USDC", vendor, "a")).result();

    project.configure("policy.yaml", "limits: [{name: renamed, max: 9 USDC, window: total}]");
    let error = client.pay(payment("2 USDC", vendor, "b")).error("POLICY_VIOLATION");
    error["details"].assert_has(json!({"policy_name": "renamed", "current_spend": "8 USDC"}));

    project.configure("policy.yaml", &format!("{TEN_USDC_A_DAY}limts: []"));
    let error = client.pay(payment("2 USDC", vendor, "b")).error("CONFIG_VALIDATION_ERROR");
    error["failed_at"].assert_has(json!({"config_path": ".ai/policy.yaml", "line": 3}));

    project.configure("policy.yaml", TEN_USDC_A_DAY);
    client.pay(payment("2 USDC", vendor, "b")).result();
    assert_eq!(project.cluster().usdc(vendor), 10_000_000);
}

#[test]
fn an_edit_that_keeps_the_files_length_and_date_holds_from_the_next_call() {
    let project = Project::with_policy("limits: [{max: 9 USDC}]");
    let (path, mut agent) = (project.path("project/.ai/policy.yaml"), project.serve());
    // Only a file that has been still for a while is known by its stamp.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    let asked = json!({"amount": "5 USDC", "recipient": stranger().to_string()});
    assert_eq!(agent.call("x402_estimate_fees", asked.clone()).result()["decision"], "allow");

    let date = path.metadata().unwrap().modified().unwrap();
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace('9', "1")).unwrap();
    std::fs::File::open(&path).unwrap().set_modified(date).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(2100));
    assert_eq!(agent.call("x402_estimate_fees", asked).result()["decision"], "deny");
}
