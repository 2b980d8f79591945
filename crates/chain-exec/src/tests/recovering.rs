//! Retries, breakers, fallbacks and reloads, over a primitive whose failures the files choose.

use std::sync::Mutex;
use std::time::Duration;

use errors_core::Effect;
use tokio::time::{Instant, sleep, sleep_until};

use super::*;

/// Fails as its config says, and notes each run as `name@seconds`.
struct Flaky {
    runs: Mutex<Vec<String>>,
    started: Instant,
}

#[async_trait]
impl Primitive for Flaky {
    fn id(&self) -> &str {
        "flaky"
    }

    fn config_schema(&self) -> Option<Value> {
        let properties = json!({"is": {}, "name": {}, "city": {}, "url": {}});
        Some(json!({"properties": properties, "additionalProperties": false}))
    }

    async fn run(&self, config: Value, call: &CallContext) -> Result<Value> {
        let name = config["name"].as_str().unwrap_or("main");
        self.runs.lock().unwrap().push(format!("{name}@{}", self.started.elapsed().as_secs()));
        let down = ToolChainError::new(ErrorCode::NetworkError, "down");
        match config["is"].as_str().unwrap() {
            "up" => Ok(config),
            "down" | "reached" => Err(down),
            "unsure" => Err(down.with_effect(Effect::Unknown).with_retryable(false)),
            "hanging" => {
                sleep_until(call.deadline()).await;
                Err(ToolChainError::new(ErrorCode::Timeout, "slow"))
            }
            _ => Err(ToolChainError::new(ErrorCode::UpstreamError, "no").with_http_status(404)),
        }
    }

    fn may_repeat(&self, config: &Value, _: &CallContext, _: &ToolChainError) -> bool {
        config["is"] != "reached"
    }
}

struct Till;

#[async_trait]
impl Primitive for Till {
    fn id(&self) -> &str {
        "till"
    }

    fn spends(&self) -> bool {
        true
    }

    async fn run(&self, _: Value, _: &CallContext) -> Result<Value> {
        Err(ToolChainError::new(ErrorCode::NetworkError, "down"))
    }

    async fn refuse(&self, config: Value, _: &CallContext, e: ToolChainError) -> ToolChainError {
        e.with_effect(if config["key"] == "paid" { Effect::Applied } else { Effect::None })
    }
}

const BACKUP: &str = "
executor: flaky
expose: false
config: {name: backup, is: up, city: '{city}'}
parameters: [{name: city, required: true}]";

/// A tool `main` whose behaviour is an argument, and which has `extra` in its file.
fn main_with(extra: &str) -> (Toolbox, Arc<Flaky>) {
    let flaky = Arc::new(Flaky { runs: Mutex::default(), started: Instant::now() });
    let main = format!(
        "executor: flaky\nconfig: {{is: '{{is}}', city: '{{city}}'}}\n\
         parameters: [{{name: is}}, {{name: city, default: Oslo}}]\n{extra}"
    );
    let files = [
        ("main.yaml", &*main),
        ("backup.yaml", BACKUP),
        ("dead.yaml", "executor: flaky\nconfig: {name: dead, is: down, retry: {max_attempts: 1}}"),
        ("broken.yaml", "]"),
        ("pay.yaml", "executor: till"),
    ];
    (load_into(builder().primitive(flaky.clone()).primitive(Arc::new(Till)), &files), flaky)
}

fn runs(flaky: &Flaky) -> String {
    std::mem::take(&mut *flaky.runs.lock().unwrap()).join(" ")
}

#[tokio::test(start_paused = true)]
async fn repeats_and_hands_over_only_what_is_safe() {
    let quick = "retry: {max_attempts: '2', backoff_ms: 1}\nfallback: [broken, dead, backup]";
    let idempotent = "annotations: {idempotent: true}\nfallback: backup";
    let cases = [
        (quick, "down", "main@0 main@0 dead@0 backup@0", true),
        (quick, "reached", "main@0", false),
        (quick, "unsure", "main@0", false),
        (quick, "missing", "main@0", false),
        (idempotent, "hanging", "main@0 backup@12", true),
        ("fallback: backup", "hanging", "main@0", false),
    ];
    for (extra, is, expected, is_served) in cases {
        let (toolbox, flaky) = main_with(extra);
        let answer = call(&toolbox, "main", json!({"is": is})).await.ok();

        assert_eq!(runs(&flaky), expected, "{is}");
        let served = json!({"name": "backup", "is": "up", "city": "Oslo", "served_by": "backup"});
        assert_eq!(answer, is_served.then_some(served));
    }
}

#[tokio::test(start_paused = true)]
async fn the_last_error_lists_all_that_was_tried() {
    let (toolbox, _) = main_with("fallback: [broken, dead]");
    let expected = json!({
        "/code": "NETWORK_ERROR",
        "/chain": ["main", "flaky"],
        "/failed_at/config_path": ".ai/tools/main.yaml",
        "/details/attempts/2": {"attempt": 3, "code": "NETWORK_ERROR", "message": "down"},
        "/details/fallbacks/0/code": "TOOL_CHAIN_FAILED",
        "/details/fallbacks/1": {"tool": "dead", "code": "NETWORK_ERROR", "message": "down"},
    });
    fails(&toolbox, "main", json!({"is": "down"}), expected).await;
}

#[tokio::test(start_paused = true)]
async fn the_breaker_counts_outages_and_probes_once() {
    let (toolbox, flaky) = main_with(
        "circuit_breaker: {failure_threshold: 2, recovery_timeout: 30}\nretry: {backoff_ms: 0}",
    );
    let code =
        async |is: &str| call(&toolbox, "main", json!({"is": is})).await.err().map(|e| e.code);
    for is in ["missing", "missing", "missing", "down", "down"] {
        assert_ne!(code(is).await, Some(ErrorCode::CircuitOpen));
    }
    runs(&flaky);

    let resting = json!({"/code": "CIRCUIT_OPEN", "/details/retry_after": 30, "/effect": "none"});
    fails(&toolbox, "main", json!({"is": "up"}), resting).await;
    sleep(Duration::from_secs(30)).await;
    assert_eq!(code("down").await, Some(ErrorCode::NetworkError));
    assert_eq!(code("up").await, Some(ErrorCode::CircuitOpen));
    sleep(Duration::from_secs(30)).await;
    assert_eq!(code("up").await, None);
    assert_eq!(runs(&flaky), "main@30 main@60");
}

#[tokio::test(start_paused = true)]
async fn a_chain_that_spends_is_never_repeated_rested_or_replaced() {
    let (toolbox, _) = main_with("fallback: [pay]");
    for _ in 0..5 {
        let once = json!({"/code": "NETWORK_ERROR", "/details/attempts": null});
        fails(&toolbox, "pay", json!({}), once).await;
    }
    let refused = json!({"/code": "CONFIG_VALIDATION_ERROR"});
    fails(&toolbox, "main", json!({"is": "up"}), refused.clone()).await;

    let files = [("pay.yaml", "executor: till\nfallback: [send]")];
    fails(&load_into(builder().primitive(Arc::new(Till)), &files), "pay", json!({}), refused).await;
}

#[tokio::test]
async fn a_tool_that_broke_after_it_paid_still_says_so() {
    let (toolbox, _) = main_with("");
    for name in ["broken", "removed"] {
        fails(&toolbox, name, json!({"key": "paid"}), json!({"/effect": "applied"})).await;
        fails(&toolbox, name, json!({"key": "new"}), json!({"/effect": "none"})).await;
    }
}

#[tokio::test]
async fn wrong_settings_are_reported_in_place() {
    let cases = [
        ("retry: {max_attempts: 0}", "retry.max_attempts", "from 1 to 20"),
        ("retry: {backoff_ms: [5, -1]}", "retry.backoff_ms", "whole number"),
        ("retry: {max_atempts: 2}", "retry.max_atempts", "no effect"),
        ("circuit_breaker: {recovery_timeout: -3}", "circuit_breaker.recovery_timeout", "negative"),
        ("fallback: [bakup]", "fallback[0]", "no tool is named"),
        ("fallback: [main]", "fallback[0]", "itself"),
    ];
    for (extra, field, problem) in cases {
        let reports = main_with(extra).0.reports();
        let report = reports.iter().find(|report| report.label().ends_with("main.yaml")).unwrap();
        let [mistake] = report.mistakes() else { panic!("{report}") };
        assert!(mistake.field() == field && mistake.problem().contains(problem), "{report}");
    }
}

#[tokio::test]
async fn edits_are_picked_up_and_announced() {
    let project = tempfile::tempdir().unwrap();
    let toolbox = builder().project(project.path()).build();
    let mut changes = toolbox.changes("tester");
    let file = project.path().join(".ai/tools/new.yaml");
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();

    std::fs::write(&file, "executor: echo\nconfig: {n: 1}").unwrap();
    tokio::select! {
        () = toolbox.watch() => {}
        changed = changes.next() => assert!(changed),
    }
    assert_eq!(names(&toolbox), ["send", "new"]);

    std::fs::write(&file, "executor: echo\nconfig: {n: 22}").unwrap();
    toolbox.refresh().await;
    assert_eq!(call(&toolbox, "new", json!({})).await.unwrap(), json!({"n": 22}));

    std::fs::write(&file, "executor: eco").unwrap();
    toolbox.refresh().await;
    assert_eq!(names(&toolbox), ["send"]);
    fails(&toolbox, "new", json!({}), json!({"/code": "TOOL_CHAIN_FAILED"})).await;
}

#[tokio::test(start_paused = true)]
async fn an_open_circuit_says_what_opened_it() {
    let (toolbox, _) = main_with("circuit_breaker: {failure_threshold: 1}");
    fails(&toolbox, "main", json!({"is": "down"}), json!({"/code": "NETWORK_ERROR"})).await;
    let expected =
        json!({"/code": "CIRCUIT_OPEN", "/cause": {"code": "NETWORK_ERROR", "message": "down"}});
    fails(&toolbox, "main", json!({"is": "up"}), expected).await;
}

#[tokio::test(start_paused = true)]
async fn a_file_can_be_called_as_soon_as_it_is_saved() {
    let root = tempfile::tempdir().unwrap();
    let toolbox = builder().user_tools(root.path()).build();
    for (text, loads) in [("]", false), ("executor: echo", true)] {
        std::fs::write(root.path().join("new.yaml"), text).unwrap();
        toolbox.refresh_for("new").await;
        let code = call(&toolbox, "new", json!({})).await.err().map(|error| error.code);
        assert_eq!(code, (!loads).then_some(ErrorCode::ConfigValidationError));
    }
}

#[tokio::test]
async fn an_edit_reaches_the_tools_that_inherit_it_and_leaves_the_others_as_they_are() {
    let project = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let folder = project.path().join(".ai/tools");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    };
    let down = "executor: flaky\nconfig: {is: down}\nretry: {max_attempts: 1}\n\
                circuit_breaker: {failure_threshold: 1}";
    write("base.yaml", down);
    write("heir.yaml", "executor: base");
    write("other.yaml", down);
    let flaky = Arc::new(Flaky { runs: Mutex::default(), started: Instant::now() });
    let toolbox = builder().primitive(flaky).project(project.path()).build();
    for tool in ["heir", "other"] {
        fails(&toolbox, tool, json!({}), json!({"/code": "NETWORK_ERROR"})).await;
    }

    write("base.yaml", "executor: flaky\nconfig: {is: up}");
    toolbox.refresh().await;
    assert_eq!(call(&toolbox, "heir", json!({})).await.unwrap(), json!({"is": "up"}));
    fails(&toolbox, "other", json!({}), json!({"/code": "CIRCUIT_OPEN"})).await;
}
