//! Real processes, reached through a toolbox.

use std::sync::Arc;
use std::time::Duration;

use errors_core::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::limits::OUTPUT_BYTES;
use crate::{Caller, CancellationToken, Subprocess, Toolbox};

const SECRET: &str = "s3cret-t0ken-of-some-length";

struct Project {
    folder: TempDir,
    toolbox: Toolbox,
}

impl Project {
    /// A project with one tool, whose optional arguments are `a` and `b`, and a built-in copy of it.
    fn new(config: &Value, annotations: &Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let tools = folder.path().join(".ai/tools");
        std::fs::create_dir_all(&tools).unwrap();
        let manifest = json!({
            "executor_id": "subprocess",
            "config": config,
            "annotations": annotations,
            "parameters": [{"name": "a"}, {"name": "b"}],
        });
        std::fs::write(tools.join("tool.yaml"), manifest.to_string()).unwrap();
        let environment = [("PATH", "/usr/bin:/bin"), ("LC_ALL", "C"), ("TOKEN", SECRET)];
        let toolbox = Toolbox::builder()
            .primitive(Arc::new(Subprocess::new(folder.path(), environment)))
            .builtin("unreviewed.yaml", manifest.to_string())
            .environment(environment)
            .project(folder.path())
            .build();
        Self { folder, toolbox }
    }

    async fn call(&self, arguments: Value) -> Result<Value> {
        self.toolbox.call("tool", arguments, Caller::new("tester")).await
    }

    /// A named pipe, `alive`. Its end is reached when every process that opened it has gone.
    fn lifeline(&self) -> pipe::Receiver {
        let path = self.folder.path().join("alive");
        assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
        pipe::OpenOptions::new().open_receiver(&path).unwrap()
    }
}

fn sh(script: &str) -> Value {
    json!({"command": "sh", "args": ["-c", script]})
}

fn with(mut config: Value, key: &str, value: Value) -> Value {
    config[key] = value;
    config
}

/// A command that prints each of its arguments in brackets.
fn shows(args: &Value) -> Value {
    let all = [&[json!("[%s]")], &args.as_array().unwrap()[..]].concat();
    json!({"command": "printf", "args": all})
}

async fn call(config: &Value, arguments: Value) -> Result<Value> {
    Project::new(config, &json!({})).call(arguments).await
}

fn assert_has(actual: &Value, expected: &Value) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(actual.pointer(pointer), Some(value), "{pointer} of {actual:#}");
    }
}

#[tokio::test]
async fn runs_the_command_as_configured() {
    let cat = |input| json!({"command": "cat", "input_data": input});
    let env = json!({"command": "env", "env": {"N": 1, "A": "{a}", "LC_ALL": null}});
    let cases = [
        (shows(&json!(["{a}"])), json!("$(id); `id` *\n"), "[$(id); `id` *\n]"),
        (shows(&json!(["{a}", "z"])), json!(["x y", 2, -3]), "[x y][2][-3][z]"),
        (shows(&json!(["{a}", "{b}", true])), json!(-1.5), "[-1.5][true]"),
        (shows(&json!(["--name={a}"])), json!("-x"), "[--name=-x]"),
        (shows(&json!(["--", "{a}"])), json!(["-x", "--y"]), "[--][-x][--y]"),
        (shows(&json!(["${TOKEN}"])), json!(null), "[[redacted]]"),
        (json!({"command": "cat"}), json!(null), ""),
        (cat(json!("{a}")), json!("-é\0"), "-é\0"),
        (cat(json!({"k": "{a}"})), json!("\""), r#"{"k":"\""}"#),
        (cat(json!("${TOKEN}")), json!(null), "[redacted]"),
        (json!({"command": "true", "input_data": "{a}"}), json!("x".repeat(1 << 20)), ""),
        (json!({"command": "env"}), json!(null), "LC_ALL=C\nPATH=/usr/bin:/bin\n"),
        (env, json!("-x"), "A=-x\nN=1\nPATH=/usr/bin:/bin\n"),
        (json!({"command": "ls", "args": ["-A"], "timeout": "10"}), json!(null), ".ai\n"),
        (json!({"command": "ls", "cwd": "{a}", "timeout": "1m"}), json!(".ai"), "tools\n"),
        (with(sh("echo a; exit 3"), "success_codes", json!([3])), json!(null), "a\n"),
        (sh(r"printf 'a\377'"), json!(null), "a\u{fffd}"),
    ];
    for (config, a, stdout) in cases {
        let result = call(&config, json!({"a": a})).await.unwrap();
        assert_has(&result, &json!({"/stdout": stdout, "/stderr": "", "/truncated": false}));
    }
}

#[tokio::test]
async fn an_argument_stays_data() {
    let in_folder = |command, cwd| json!({"command": command, "cwd": cwd});
    let cases = [
        (shows(&json!(["{a}"])), json!("-x"), "must not start with `-`"),
        (shows(&json!(["{a}"])), json!("-1"), "must not start with `-`"),
        (shows(&json!(["{a}"])), json!(["ok", "--x"]), "must not start with `-`"),
        (shows(&json!([["{a}"]])), json!("-x"), "must not start with `-`"),
        (shows(&json!(["{b}{a}.txt"])), json!("-x"), "must not start with `-`"),
        (shows(&json!(["{a}", "--"])), json!("-x"), "must not start with `-`"),
        (json!({"command": "echo", "args": "{a}"}), json!([["-n"]]), "must not start with `-`"),
        (shows(&json!(["{a}-rf"])), json!(""), "must not be empty"),
        (shows(&json!(["--", "x{a}"])), json!("a\0b"), "must not contain a NUL"),
        (json!({"command": "env", "env": {"A": "{a}"}}), json!("\0"), "must not contain a NUL"),
        (json!({"command": "{a}"}), json!("true"), "must not choose"),
        (json!({"command": "/bin/{a}"}), json!("true"), "must not choose"),
        (json!({"command": "env", "env": "{a}"}), json!({"PATH": "."}), "must not choose"),
        (json!({"command": "env", "env": {"PATH": "{a}"}}), json!("."), "must not choose"),
        (in_folder("./run", "{a}"), json!("other"), "must not choose"),
        (in_folder("ls", "{a}"), json!("/"), "must be a relative path"),
        (in_folder("ls", "{a}/etc"), json!(""), "must be a relative path"),
        (in_folder("ls", ".ai/{a}"), json!("../.."), "must be a relative path"),
        (in_folder("ls", "{a}./"), json!("."), "must be a relative path"),
        (in_folder("ls", ".{a}"), json!("."), "must be a relative path"),
        (json!({"command": "true", "timeout": "{a}"}), json!("soon"), "must be"),
    ];
    for (config, a, why) in cases {
        let toolbox = Project::new(&config, &json!({})).toolbox;
        let error = toolbox.call("unreviewed", json!({"a": a}), Caller::new("tester"));
        let error = error.await.unwrap_err();
        // A file that no argument could satisfy does not even load.
        assert_eq!(toolbox.inspect("tool").is_err(), why == "must not choose", "{config}");
        let expected = json!({
            "/code": "INVALID_INPUT", "/effect": "none", "/failed_at/validation_errors/0/field": "a",
        });
        assert_has(&json!(error), &expected);
        assert!(error.failed_at.validation_errors[0].error.starts_with(why), "{config}: {error}");
    }
}

#[tokio::test]
async fn a_failure_says_why_and_whether_anything_ran() {
    let leaks = with(sh("echo first >&2; echo $T >&2; exit 3"), "env", json!({"T": "${TOKEN}"}));
    let cases = [
        (
            leaks,
            json!({
                "/message": "`sh` exited with status 3",
                "/details/return_code": 3,
                "/details/stderr": "first\n[redacted]\n",
                "/cause": {"code": "COMMAND_FAILED", "message": "[redacted]"},
                "/effect": "unknown",
            }),
        ),
        (with(sh("exit 1"), "idempotent", json!(true)), json!({"/effect": "none"})),
        (
            sh("yes | head -c 9000 >&2; exit 1"),
            json!({"/details/stderr": format!("…{}", "y\n".repeat(1000))}),
        ),
        (sh("kill -9 $$"), json!({"/cause/code": "COMMAND_KILLED", "/details/return_code": null})),
        (
            json!({"command": "/no/such/program"}),
            json!({"/message": "`program` cannot start: there is no such program", "/effect": "none"}),
        ),
        (json!({"command": "ls -l"}), json!({"/cause/code": "COMMAND_NOT_FOUND"})),
        (json!({"command": "ls", "cwd": "nowhere"}), json!({"/cause/code": "FOLDER_NOT_FOUND"})),
        (
            json!({"command": "./tool.yaml", "cwd": ".ai/tools"}),
            json!({"/cause/code": "NOT_EXECUTABLE", "/effect": "none"}),
        ),
    ];
    for (config, expected) in cases {
        let error = json!(call(&config, Value::Null).await.unwrap_err());
        assert_has(&error, &json!({"/code": "TOOL_CHAIN_FAILED", "/retryable": false}));
        assert_has(&error, &expected);
    }
}

#[tokio::test]
async fn a_tool_that_is_declared_safe_fails_without_effect() {
    for annotations in [json!({"read_only": true}), json!({"idempotent": true})] {
        let error = Project::new(&sh("exit 1"), &annotations).call(Value::Null).await.unwrap_err();
        assert_has(&json!(error), &json!({"/effect": "none", "/details/return_code": 1}));
    }
}

#[tokio::test]
async fn output_is_scrubbed_and_then_cut() {
    let across_the_limit = format!("head -c {} /dev/zero | tr '\\0' x; echo $T", OUTPUT_BYTES - 9);
    for script in [&across_the_limit, "yes $T | head -c 4000000"] {
        let config = with(sh(script), "env", json!({"T": "${TOKEN}"}));
        let result = call(&config, Value::Null).await.unwrap();

        let stdout = result["stdout"].as_str().unwrap();
        assert_has(&result, &json!({"/truncated": true, "/return_code": 0}));
        assert!(!stdout.is_empty() && stdout.len() <= OUTPUT_BYTES && !stdout.contains('s'));
    }
}

#[tokio::test]
async fn nothing_outlives_the_call() {
    // The grandchild holds the lifeline, and the pipes too.
    const START: &str = "exec 3>alive; sleep 600 & echo >&3; echo started";
    let hangs = sh(&format!("{START}; wait"));
    let cases = [
        ("exit", sh(START), json!({"/Ok/stdout": "started\n"})),
        (
            "timeout",
            with(hangs.clone(), "timeout", json!(2)),
            json!({
                "/Err/code": "TIMEOUT", "/Err/effect": "unknown", "/Err/retryable": false,
                "/Err/details/timeout_ms": 2000, "/Err/details/stdout": "started\n",
            }),
        ),
        (
            "cancel",
            hangs.clone(),
            json!({"/Err/cause/code": "CANCELLED", "/Err/effect": "unknown"}),
        ),
        ("drop", hangs, json!({})),
    ];
    for (ending, config, expected) in cases {
        let project = Project::new(&config, &json!({}));
        let mut lifeline = project.lifeline();
        let (toolbox, cancel) = (project.toolbox.clone(), CancellationToken::new());
        let caller = Caller::new("tester").with_cancel(cancel.clone());
        let call = tokio::spawn(async move { toolbox.call("tool", Value::Null, caller).await });

        lifeline.read_u8().await.unwrap();
        match ending {
            "cancel" => cancel.cancel(),
            "drop" => call.abort(),
            _ => {}
        }
        assert_has(&json!(call.await.ok()), &expected);
        let mut rest = Vec::new();
        let gone = tokio::time::timeout(Duration::from_secs(60), lifeline.read_to_end(&mut rest));
        assert!(gone.await.is_ok(), "a process survived the {ending}");
    }
}

#[test]
fn a_files_mistakes_are_seen_at_load() {
    let cases = [
        ("timeout", json!("soon"), "must be a duration"),
        ("timeout", json!(0), "must be more than"),
        ("arg", json!([]), "did you mean `args`?"),
        ("shell", json!(true), "no shell is used"),
    ];
    for (key, value, words) in cases {
        let project = Project::new(&with(sh("true"), key, value), &json!({}));
        let report = project.toolbox.reports()[0].to_string();
        assert!(report.contains(words), "{report}");
    }
}

#[tokio::test]
async fn the_hint_points_at_output_that_exists() {
    for (script, words) in [
        ("echo a; echo b >&2; exit 1", "details.stderr"),
        ("echo a; exit 1", "details.stdout"),
        ("exit 1", "`success_codes`"),
    ] {
        let error = call(&sh(script), Value::Null).await.unwrap_err();
        assert!(error.hint.contains(words), "{}", error.hint);
    }
}
