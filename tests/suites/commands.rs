//! `init`, `check`, `demo`, `call`, and how the command line is read.

use std::fs;

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use crate::TEN_USDC_A_DAY;

#[test]
fn init_writes_a_project_that_checks_and_pays() {
    let (project, vendor) = (Project::new(), stranger());
    project.unconfigured().run(&["init"]).exits(0).says(&[
        "\"mcpServers\"",
        "\"servers\"",
        "codex mcp add",
        "Gemini CLI",
    ]);
    assert!(project.read("project/.ai/policy.yaml").contains("limits:"));
    project.bursar().run(&["check"]).exits(0);
    project.call("x402_pay", payment("1 USDC", vendor, "k")).result();
    assert_eq!(project.cluster().usdc(vendor), 1_000_000);
}

#[test]
fn init_never_overwrites() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    project.bursar().run(&["init"]).says(&["policy.yaml"]);
    assert_eq!(project.read("project/.ai/policy.yaml"), TEN_USDC_A_DAY);
}

#[test]
fn check_shows_every_mistake_of_every_file() {
    let project =
        Project::with_policy("limits:\n  - max: 10 USDC\n    windw: 24h\nsesion_ttl: 1m\n");
    project.configure("bursar.yaml", "version: 1\nnetwrk: sandbox\n");
    project.configure("tools/tip.yaml", "executor_id: x402_pya\n");
    project.bursar().run(&["check"]).exits(1).says(&[
        ".ai/policy.yaml:3",
        ".ai/policy.yaml:4",
        ".ai/bursar.yaml:2",
        ".ai/tools/tip.yaml",
        "x402_pay",
    ]);
}

#[test]
fn the_example_project_has_no_mistakes() {
    let repository = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    assert!(fs::exists(format!("{repository}/.ai/policy.yaml")).unwrap());
    Project::new().unconfigured().flag("--project", repository).run(&["check"]).exits(0);
}

#[test]
fn the_demo_pays_replays_is_approved_and_refused_and_leaves_nothing_behind() {
    // A project's own files must not matter to it.
    let project = Project::with_policy("limits: [");
    let before = project.files("");
    let output = project.unconfigured().env("TMPDIR", project.path("home")).run(&["demo"]);
    output.exits(0).says(&["settled", "replayed", "Approved by", "POLICY_VIOLATION"]);
    assert_eq!(project.files(""), before);
}

#[test]
fn the_exit_status_tells_a_refusal_from_bad_usage() {
    let project = Project::new();
    let cases: [(&[&str], i32); 10] = [
        (&["--help"], 0),
        (&["--version"], 0),
        (&["call", "x402_list_payments"], 0),
        (&["call", "x402_pay", "{}"], 1),
        (&["call", "no_such_tool"], 1),
        (&["call", "x402_pay", "{amount"], 1),
        (&["call"], 2),
        (&["serve", "--network", "moon"], 2),
        (&["no-such-command"], 2),
        (&[], 2),
    ];
    for (arguments, status) in cases {
        let output = project.unconfigured().run(arguments);
        assert_eq!(output.status, Some(status), "{arguments:?}: {output:?}");
        assert_eq!(output.stdout.is_empty(), status == 2, "{arguments:?}: {output:?}");
    }
}

#[test]
fn the_project_is_found_upward_and_its_state_is_kept_outside_it() {
    let project = Project::with_policy(TEN_USDC_A_DAY);
    fs::create_dir_all(project.path("project/src/deep")).unwrap();
    let before = project.files("project");

    let below = project.unconfigured().inside(project.path("project/src/deep"));
    below.call("x402_pay", payment("6 USDC", stranger(), "a")).result();
    let at_the_top = project.unconfigured().call("x402_pay", payment("6 USDC", stranger(), "b"));
    at_the_top.error("POLICY_VIOLATION");
    assert_eq!(project.files("project"), before);
    assert!(!project.files("home").is_empty());
}

#[test]
fn a_flag_beats_its_variable_which_beats_the_file() {
    let project = Project::new();
    project.configure("bursar.yaml", "network: localnet\nwallet: missing.json\n");
    let balance = |bursar: tests::Bursar| bursar.call("x402_query_balance", json!({}));

    balance(project.bursar()).error("INVALID_WALLET");
    for bursar in [
        project.bursar().env("BURSAR_NETWORK", "sandbox"),
        project.bursar().env("BURSAR_NETWORK", "localnet").flag("--network", "sandbox"),
    ] {
        balance(bursar).result().assert_has(json!({"network": "sandbox"}));
    }
}

#[test]
fn completions_name_the_commands_and_need_no_working_project() {
    let project = Project::new();
    project.configure("bursar.yaml", "network: [");
    for shell in ["bash", "zsh", "fish"] {
        project.bursar().run(&["completions", shell]).exits(0).says(&["airdrop", "state-dir"]);
    }
    project.bursar().run(&["completions", "sh"]).exits(2).says(&["bash"]);
}
