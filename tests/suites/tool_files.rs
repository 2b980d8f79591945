//! `tools`, `explain`, and the example tools of this repository.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tests::{Json, Project};
use walkdir::WalkDir;

/// A project with a copy of the examples.
fn examples() -> Project {
    let project = Project::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.ai");
    for entry in WalkDir::new(root.join("tools")).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
            project.configure(name, &fs::read_to_string(entry.path()).unwrap());
        }
    }
    project
}

/// `wc` is part of every Unix. Git is not, so the examples that need it have the next test.
#[test]
#[cfg(unix)]
fn the_examples_work() {
    let project = examples();
    project.bursar().run(&["check"]).exits(0).says(&["0 errors, 0 warnings"]);

    let counted = project.call("word_count", json!({"text": "one two\n"})).result();
    assert_eq!(Vec::from_iter(counted["stdout"].text().split_whitespace()), ["1", "2", "8"]);
}

#[test]
#[cfg(unix)]
fn the_git_examples_build_their_command_lines() {
    let cases = [
        ("git_log", json!({"paths": ["a", "b"]}), "log --max-count=10 ", " -- a b\n"),
        ("docs_history", json!({}), "log --max-count=3 ", " -- README.md docs\n"),
        ("search_code", json!({"text": "--verbose"}), "grep ", " -e--verbose --\n"),
    ];
    let project = examples();
    for (tool, arguments, start, end) in cases {
        let echoing = format!("executor_id: {tool}\nconfig: {{command: echo}}\n");
        project.configure("tools/echoing.yaml", &echoing);
        let result = project.call("echoing", arguments).result();
        let line = result["stdout"].text();
        assert!(line.starts_with(start) && line.ends_with(end), "{tool}: {line}");
    }
}

#[test]
fn tools_lists_what_loads_and_names_what_does_not() {
    let project = examples();
    project.configure("tools/broken.yaml", "executor_id: subproces\n");
    let bursar = project.bursar();

    bursar.run(&["tools"]).exits(0).says(&["x402_pay", "git_log", ".ai/tools/broken.yaml"]);
    let list: Value = serde_json::from_str(&bursar.run(&["tools", "--json"]).stdout).unwrap();
    assert_eq!(list["broken_files"], json!([".ai/tools/broken.yaml"]));
    bursar.run(&["tools", "broken"]).exits(1).says(&["did you mean `subprocess`?"]);
    bursar.run(&["tools", "git_lgo"]).exits(1).says(&["did you mean `git_log`?"]);
}

#[test]
fn tools_shows_where_each_value_was_set_but_no_variable() {
    let project = examples();
    project.configure("tools/mine.yaml", "executor_id: git_log\nconfig: {cwd: '${PLACE}'}\n");
    let bursar = project.bursar().env("PLACE", "elsewhere");

    let shown = bursar.run(&["tools", "mine"]).exits(0);
    shown.says(&["mine → git_log → git → subprocess", "git/git.yaml:7", "mine.yaml:2", "${PLACE}"]);
    assert!(!shown.stdout.contains("elsewhere"));
}

#[test]
fn explain_gives_the_cause_the_action_and_the_fix() {
    let project = Project::new();
    let explain = |arguments: &[&str]| project.bursar().run(&[&["explain"], arguments].concat());

    explain(&["timeout"]).exits(0).says(&["time limit", "repeat the same call", "raise the"]);
    explain(&[]).exits(0).says(&["INVALID_INPUT", "INTERNAL_ERROR"]);
    explain(&["TIMEUOT"]).exits(1).says(&["did you mean `TIMEOUT`?"]);
}

#[test]
fn one_mistake_does_not_hide_another() {
    let project = Project::new();
    let parameters = "parameters: [{name: a, type: strng}]\n";
    project.configure("tools/one.yaml", &format!("{parameters}executor_id: subproces\n"));
    let config = "config: {command: ls, args: ['{a}'], success_codes: 1}\n";
    project.configure("tools/two.yaml", &format!("{parameters}executor_id: subprocess\n{config}"));

    let report = project.bursar().run(&["check"]).exits(1);
    report.says(&["4 errors", "one.yaml:1:30", "one.yaml:2:14", "two.yaml:1:30", "two.yaml:3:53"]);
    report.says(&["did you mean `string`?", "did you mean `subprocess`?"]);
}

#[test]
fn stopping_a_call_stops_its_program() {
    let project = Project::new();
    let config = "{command: sh, args: [-c, 'kill -INT $PPID; sleep 600']}";
    project.configure("tools/slow.yaml", &format!("executor_id: subprocess\nconfig: {config}\n"));

    project.bursar().run(&["call", "slow"]).exits(1).says(&["CANCELLED"]);
}
