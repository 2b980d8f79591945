use super::*;
use crate::limits;

/// Each mistake as `file:line severity text`.
fn findings(toolbox: &Toolbox) -> Vec<String> {
    let reports = toolbox.reports();
    let mistakes =
        reports.iter().flat_map(|report| report.mistakes().iter().map(move |it| (report, it)));
    mistakes
        .map(|(report, mistake)| {
            let file = report.label().trim_start_matches(".ai/tools/");
            let severity = if mistake.is_warning() { "warning" } else { "error" };
            let help = mistake.help_text().unwrap_or_default();
            format!("{file}:{} {severity} {mistake} ({help})", mistake.line())
        })
        .collect()
}

#[tokio::test]
async fn the_project_wins_over_the_user_and_neither_over_a_builtin() {
    let toolbox = load(&[
        ("deep/er/a.yml", "executor: rye/core/base\nconfig: {from: project}"),
        ("user:a.yaml", "executor: echo\nconfig: {from: user}"),
        ("user:base.YAML", "executor: echo\nexpose: false\nconfig: {base: 1}"),
        ("mine.yaml", "tool_id: send\nexecutor: echo"),
        ("user:echo.yaml", "executor: post"),
        (".#a.yaml", "]"),
        ("notes.md", "]"),
    ]);
    assert_eq!(names(&toolbox), ["send", "a"]);
    assert_eq!(
        call(&toolbox, "a", Value::Null).await.unwrap(),
        json!({"base": 1, "from": "project"})
    );
    call(&toolbox, "send", json!({"weight": "1", "address": "x"})).await.unwrap();
    fails(&toolbox, "base", json!({}), json!({"/code": "TOOL_NOT_FOUND"})).await;
    fails(&toolbox, "mine", json!({}), json!({"/cause/code": "DUPLICATE_ID"})).await;
    let labels: Vec<_> = toolbox.reports().iter().map(|it| it.label().to_owned()).collect();
    assert_eq!(labels, [".ai/tools/mine.yaml", "user:echo.yaml"]);
}

#[tokio::test]
async fn a_broken_file_answers_with_its_error_and_spares_the_others() {
    let toolbox = load(&[
        ("file.yaml", "\u{feff}tool_id: broken\r\nconfig:\r\n\ta: 1\r\n"),
        ("user:broken.yaml", "executor: echo"),
        ("heir.yaml", "executor: broken"),
        ("good.yaml", "executor: echo"),
        ("leaky.yaml", "executor: echo\nconfig: '${TOKEN} hunter2'"),
    ]);
    assert_eq!(names(&toolbox), ["send", "good"]);
    for (name, chain) in [
        ("file", json!(["broken"])),
        ("broken", json!(["broken"])),
        ("heir", json!(["heir", "broken"])),
    ] {
        let expected = json!({
            "/code": "CONFIG_VALIDATION_ERROR", "/chain": chain, "/failed_at/tool_id": "broken",
            "/failed_at/config_path": ".ai/tools/file.yaml", "/failed_at/line": 3,
        });
        fails(&toolbox, name, json!({}), expected).await;
    }
    let error = fails(&toolbox, "leaky", json!({}), json!({"/failed_at/line": 2})).await;
    assert!(!json!(error).to_string().contains("TOKEN"));
}

#[tokio::test]
async fn faults_between_files_name_the_files() {
    let toolbox = load(&[
        ("a.yaml", "executor: b"),
        ("b.yaml", "executor: a"),
        ("into.yaml", "executor: a"),
        ("lost.yaml", "description: d\nexecutor_id: ecko"),
        ("twin.yaml", "executor: echo"),
        ("twin.yml", "executor: echo"),
    ]);
    assert_eq!(names(&toolbox), ["send"]);
    for (name, cause, chain, words) in [
        (
            "into",
            "CYCLE",
            json!(["into", "a", "b"]),
            "`a` (.ai/tools/a.yaml) → `b` (.ai/tools/b.yaml) → `a`",
        ),
        ("lost", "MISSING_EXECUTOR", json!(["lost"]), "did you mean `echo`?"),
        ("twin", "DUPLICATE_ID", json!(["twin"]), "also the id of `.ai/tools/twin.yml`"),
    ] {
        let expected = json!({"/code": "TOOL_CHAIN_FAILED", "/cause/code": cause, "/chain": chain});
        let error = fails(&toolbox, name, json!({}), expected).await;
        assert!(error.to_string().contains(words), "{error}");
    }
    assert_eq!(toolbox.reports().len(), 6);
}

#[tokio::test]
async fn a_chain_has_a_longest_length() {
    let link = |n: usize| (format!("l{n}.yaml"), format!("executor: l{}", n - 1));
    let mut files: Vec<_> = (2..=limits::CHAIN_LINKS + 1).map(link).collect();
    files.push(("l1.yaml".into(), "executor: echo".into()));
    let toolbox = load(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());

    call(&toolbox, "l16", json!({})).await.unwrap();
    let expected = json!({"/cause/code": "CHAIN_TOO_LONG", "/failed_at/tool_id": "l17"});
    fails(&toolbox, "l17", json!({}), expected).await;
}

#[test]
fn mistakes_are_found_in_place() {
    for (text, expected) in [
        ("- a", "1 error must be an object"),
        ("config: {}", "1 error `executor_id`: required"),
        ("executor: echo\nexecutor_id: post", "1 error `executor`: disagrees"),
        ("executor: echo\ntool_id: a.b", "2 error `tool_id`: clients do not accept `a.b`"),
        ("executor: echo\nconfig_schema:\n  minimum: x", "3 error `config_schema.minimum`: not a"),
        (
            "executor: echo\nparameters:\n- name: a\n  type: strng\nconfig: {a: '{a}'}",
            "4 error `parameters[0].type`: must be one of",
        ),
        ("executor: echo\nparameters:\n- name: a\n- name: a", "4 error `parameters[1]`: `a` is"),
        ("executor: echo\ninput_schema: {required: [a]}", "2 error `input_schema.required[0]`"),
        (
            "executor: send\nparameters:\n- name: note\n  default: too long",
            "4 error `parameters[0].default`: the default of `note` must be at most 5 characters",
        ),
        ("executor: send\nconfig:\n  adress: x", "3 error `config.adress`: unknown key (did you"),
        ("executor: send\nconfig:\n  note: 5", "3 error `config.note`: must be a string"),
        ("executor: echo\nparamaters: []", "2 error `paramaters`: has no effect (did you mean"),
        ("executor: echo\ntimeout: 5", "2 error `timeout`: has no effect (move it under"),
        ("executor: echo\nconfig: {fallback: send}", "2 error `config.fallback`: has no effect"),
        ("executor: echo\nconfig: {url: 'a/{city}'}", "2 warning `config.url`: `{city}` is not"),
        ("executor: echo\nrequires: [net]", "2 warning `requires`: has no effect"),
        ("executor: echo\naliases: [mail.send]", "2 warning `aliases[0]`: is another tool's"),
        ("executor: echo\nparameters: [{name: a}]", "2 warning `parameters[0]`: the config never"),
        (
            "executor: send\nparameters: [{name: note, requried: true}]",
            "2 error `parameters[0].requried`",
        ),
        ("executor: send\nconfig: {address: '{to}'}", "2 warning `config.address`: `{to}` is not"),
        (
            "executor: echo\nconfig: {a: '${NOPE}'}",
            "2 warning `config.a`: the environment variable `NOPE`",
        ),
        (
            "executor: echo\nconfig: {a: '${NOPE:-${CITY}}'}",
            "2 warning `config.a`: a default cannot",
        ),
    ] {
        let found = findings(&load(&[("t.yaml", text)]));
        let expected = format!("t.yaml:{expected}");
        assert!(found.len() == 1 && found[0].starts_with(&expected), "{text}\n{found:#?}");
    }
}

#[test]
fn keys_of_other_programs_and_braces_of_other_languages_pass_in_silence() {
    let text = "executor: echo\nversion: 1.0.0\ntool_type: http\ntool_use: {a: 1}\n\
                config: {query: '{ user { id } }', filter: '{.items}', n: '{n}'}\n\
                parameters: [{name: n, title: N, format: date, maxProperties: 3, minContains: 1}]\n\
                config_schema: {properties: {n: {type: integer}}}";
    assert_eq!(findings(&load(&[("t.yaml", text)])), [""; 0]);
}

#[tokio::test]
async fn a_parent_holds_its_children_to_its_child_schemas() {
    let base = "executor: echo\nvalidation:\n  child_schemas:\n\
                  \x20 - {match: {manifest.tool_type: job}, schema: {required: [tool_id], \
                properties: {manifest: {required: [version]}}}}";
    let toolbox = load(&[
        ("base.yaml", base),
        ("good.yaml", "executor: base\ntool_type: job\nversion: 1"),
        ("unfit.yaml", "executor: base\ntool_type: job"),
        ("unfit_heir.yaml", "executor: unfit"),
        ("unmatched.yaml", "executor: base\nversion: 1"),
    ]);
    assert_eq!(names(&toolbox), ["send", "base", "good"]);
    let expected =
        json!({"/failed_at/tool_id": "unfit", "/failed_at/validation_errors/0/field": "version"});
    fails(&toolbox, "unfit_heir", json!({}), expected).await;
}

#[tokio::test]
async fn the_listed_schema_suits_strict_clients_and_the_whole_one_is_enforced() {
    let text = "
executor: echo
config: {all: ['{a}', '{b}', '{c}', '{tree}']}
input_schema:
  $defs:
    tree: {type: object, properties: {child: {$ref: '#/$defs/tree'}}}
  properties:
    a: {type: [string, 'null']}
    b: {type: [string, integer], default: 1}
    c: {type: array, items: true}
    tree: {$ref: '#/$defs/tree', description: A tree}
  oneOf: [{required: [a]}, {required: [c]}]
";
    let toolbox = load(&[("t.yaml", text)]);
    let properties = json!({
            "a": {"type": "string"},
            "b": {"anyOf": [{"type": "string"}, {"type": "integer"}], "default": 1},
            "c": {"type": "string", "description": "A JSON array, as text."},
            "tree": {"type": "object", "properties": {"child": {"type": "string", "description": "A JSON object, as text."}}, "description": "A tree"},
    });
    assert_eq!(
        json!(toolbox.list("tester")[1].input_schema),
        json!({"type": "object", "properties": properties})
    );
    let field = "/failed_at/validation_errors/0/field";
    fails(&toolbox, "t", json!({}), json!({field: "arguments"})).await;
    fails(&toolbox, "t", json!({"a": "", "tree": {"child": 1}}), json!({field: "tree.child"}))
        .await;
}
