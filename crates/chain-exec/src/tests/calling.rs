use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::*;
use crate::Landing;

#[tokio::test]
async fn a_file_narrows_a_builtin() {
    let toolbox = load(&[("home.yaml", "executor_id: mail.send\nconfig: {address: Elm St}")]);
    let tool = &toolbox.list("tester")[1];
    assert_eq!((&*tool.description, tool.annotations.destructive), ("Sends a parcel", Some(true)));
    assert_eq!(tool.input_schema["required"], json!(["weight"]));

    let sent = call(&toolbox, "home", json!({"weight": "1", "note": null})).await.unwrap();
    assert_eq!(sent, json!({"weight": "1", "address": "Elm St"}));

    let expected = json!({
        "/chain": ["home", "send", "post"],
        "/failed_at/validation_errors": [{"field": "address", "error": "unknown argument", "value": "x"}],
    });
    fails(&toolbox, "home", json!({"weight": "1", "address": "x"}), expected).await;
    fails(&toolbox, "mail.send", json!({}), json!({"/chain": ["send", "post"]})).await;
}

#[tokio::test]
async fn parameters_merge_by_keyword() {
    let toolbox = load(&[
        (
            "a.yaml",
            "executor: send\nparameters: [{name: note, default: hi}, {name: weight, default: '1'}]",
        ),
        ("b.yaml", "executor: a\nparameters: [{name: note, required: true}]"),
    ]);
    let tools = toolbox.list("tester");
    assert_eq!(tools[1].input_schema["required"], json!(["address"]));
    assert_eq!(tools[2].input_schema["required"], json!(["address", "note"]));
    assert_eq!(
        tools[2].input_schema["properties"]["note"],
        json!({"type": "string", "maxLength": 5})
    );
}

#[tokio::test]
async fn templates() {
    let arguments = json!({"a": "${CITY} {n}", "n": 3, "list": [1, {"b": null}]});
    for (template, expected) in [
        (json!("{n}"), json!(3)),
        (json!("{list}"), arguments["list"].clone()),
        (json!("é{n}/{n} {list}"), json!("é3/3 [1,{\"b\":null}]")),
        (json!("{a}!"), json!("${CITY} {n}!")),
        (json!("${SLY}"), json!("{a}")),
        (json!("${CITY:-x} ${NOPE:-y z} ${EMPTY:-w}${EMPTY}"), json!("Ouagadougou y z w")),
        (
            json!("{{n}} ${{CITY}} {{other}} {other} {.n} ${1} $ {"),
            json!("{n} ${CITY} {{other}} {other} {.n} ${1} $ {"),
        ),
        (json!("{\"k\":{n}}"), json!("{\"k\":3}")),
        (json!({"gone": "{absent}", "{n}": ["{absent}", "", null]}), json!({"{n}": ["", null]})),
        (json!("<{absent}>"), json!("<>")),
    ] {
        let parameters = ["a", "n", "list", "absent"].map(|name| json!({"name": name}));
        let manifest =
            json!({"executor": "echo", "config": {"it": template}, "parameters": parameters});
        let toolbox = builder().builtin("t.yaml", manifest.to_string()).build();
        assert_eq!(call(&toolbox, "t", arguments.clone()).await.unwrap()["it"], expected);
    }
}

struct Paths;

#[async_trait]
impl Primitive for Paths {
    fn id(&self) -> &str {
        "paths"
    }

    fn encode(&self, landing: &Landing<'_>) -> Result<Value, String> {
        match landing.value.as_str() {
            Some("..") => Err("must not be `..`".into()),
            Some(text) if landing.pointer == "/path" && !landing.before.contains('?') => {
                Ok(text.replace('/', "%2F").into())
            }
            _ => Ok(landing.value.clone()),
        }
    }

    async fn run(&self, config: Value, _: &CallContext) -> Result<Value> {
        Ok(config)
    }
}

#[tokio::test]
async fn a_primitive_encodes_values_for_where_they_land() {
    let text = "executor: paths\nconfig: {path: '/x/{a}?{a}', raw: '{a}'}\nparameters: [{name: a}]";
    let toolbox = builder().primitive(Arc::new(Paths)).builtin("t.yaml", text).build();
    let config = call(&toolbox, "t", json!({"a": "b/c"})).await.unwrap();
    assert_eq!(config, json!({"path": "/x/b%2Fc?b/c", "raw": "b/c"}));

    let problems = json!([{"field": "a", "error": "must not be `..`", "value": ".."}]);
    fails(&toolbox, "t", json!({"a": ".."}), json!({"/failed_at/validation_errors": problems}))
        .await;
}

/// Panics, or sleeps and then counts that it got to the end.
struct Slow {
    spends: bool,
    finished: AtomicUsize,
}

#[async_trait]
impl Primitive for Slow {
    fn id(&self) -> &str {
        "slow"
    }

    fn spends(&self) -> bool {
        self.spends
    }

    async fn run(&self, config: Value, _: &CallContext) -> Result<Value> {
        let seconds = config["seconds"].as_u64().expect("a private remark");
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        Ok(self.finished.fetch_add(1, Ordering::SeqCst).into())
    }
}

fn slow(spends: bool) -> (Toolbox, Arc<Slow>) {
    let primitive = Arc::new(Slow { spends, finished: AtomicUsize::new(0) });
    let builder = builder()
        .primitive(primitive.clone())
        .builtin("act.yaml", "executor: slow\nconfig: {seconds: '{s}'}\nparameters: [{name: s}]")
        .builtin("look.yaml", "executor: act\nannotations: {read_only: true}");
    (load_into(builder, &[("heir.yaml", "executor: look")]), primitive)
}

#[tokio::test]
async fn a_panic_fails_that_call_alone() {
    for (spends, tool, effect) in [
        (false, "act", "unknown"),
        (false, "heir", "none"),
        (true, "act", "unknown"),
        (true, "look", "none"),
        (true, "heir", "unknown"),
    ] {
        let (toolbox, _) = slow(spends);
        let expected =
            json!({"/code": "INTERNAL_ERROR", "/effect": effect, "/failed_at/tool_id": "slow"});
        let error = fails(&toolbox, tool, json!({}), expected).await;
        assert!(error.full_cause().unwrap().contains("a private remark"));
        assert!(!json!(error).to_string().contains("a private remark"));
        call(&toolbox, tool, json!({"s": 0})).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_primitive_that_spends_outlives_its_caller_and_its_deadline() {
    for (spends, finished) in [(false, 0), (true, 2)] {
        let (toolbox, primitive) = slow(spends);
        let abandoned = call(&toolbox, "act", json!({"s": 5}));
        tokio::time::timeout(Duration::from_secs(1), abandoned).await.unwrap_err();
        let expected = json!({"/code": "TIMEOUT", "/effect": "unknown", "/retryable": false});
        fails(&toolbox, "act", json!({"s": 100}), expected).await;

        toolbox.drain().await;
        assert_eq!(primitive.finished.load(Ordering::SeqCst), finished);
    }
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn secrets_reach_neither_the_agent_nor_the_log() {
    // Global, because which log statements are on is cached for the whole process.
    let log = Log::default();
    let writer = log.clone();
    tracing_subscriber::fmt().json().with_writer(move || writer.clone()).init();
    let toolbox =
        load(&[("t.yaml", "executor: echo\nconfig: {auth: 'Bearer ${TOKEN}', body: '${CITY}'}")]);

    let result = call(&toolbox, "t", json!({})).await.unwrap();
    assert_eq!(result, json!({"auth": "Bearer [redacted]", "body": "Ouagadougou"}));

    let straddling = format!("{}{SECRET}", "x".repeat(192));
    let error = fails(&toolbox, "t", json!({"a": straddling}), json!({})).await;
    assert!(!json!(error).to_string().contains("s3cret"));

    let error =
        fails(&toolbox, "send", json!({"weight": "odd", "address": SECRET}), json!({})).await;
    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    let lines = log.lines().filter(|line| line.contains(error.request_id.as_ref().unwrap()));
    let [line]: [Value; 1] =
        lines.map(|it| serde_json::from_str(it).unwrap()).collect::<Vec<_>>().try_into().unwrap();
    assert_eq!(line["fields"]["code"], "POLICY_VIOLATION");
    assert_eq!(line["fields"]["cause"], r#"{"weight":"odd","address":"[redacted]"}"#);
    assert_eq!((&line["span"]["agent"], &line["span"]["tool"]), (&json!("tester"), &json!("send")));
}
