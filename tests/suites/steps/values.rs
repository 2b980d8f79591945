//! What a step gives stays data, with all its digits.

use super::*;

/// A project in which `echo` gives back its `value` as JSON text, and `job` has this config.
fn job(config: Value) -> Project {
    let project = Project::new();
    let echo = json!({
        "executor_id": "subprocess",
        "expose": false,
        "annotations": {"read_only": true},
        "config": {"command": "cat", "input_data": "{value}"},
        "parameters": [{"name": "value"}],
    });
    project.configure("tools/echo.yaml", &echo.to_string());
    let parameters = json!([{"name": "given", "type": "string"}]);
    project.configure(
        "tools/job.yaml",
        &json!({"executor_id": "steps", "config": config, "parameters": parameters}).to_string(),
    );
    project
}

fn echo(id: &str, value: &str) -> Value {
    json!({"id": id, "tool": "echo", "with": {"value": value}})
}

#[test]
fn a_result_that_is_one_placeholder_keeps_the_type_of_what_it_names() {
    let given = r#"{"a": [1, {"b": true}]}"#;
    for (path, expected) in [
        (".stdout", json!(given)),
        (".stdout.a", json!([1, {"b": true}])),
        (".stdout.a[1].b", json!(true)),
        (".stdout.c", Value::Null),
        (".nothing", Value::Null),
    ] {
        let result = format!("{{steps.first{path}}}");
        let project = job(json!({"steps": [echo("first", "{given}")], "result": result}));
        let answer = project.call("job", json!({"given": given})).result();
        assert_eq!(answer, json!({"status": "completed", "result": expected}), "{path}");
    }
}

#[test]
fn an_output_is_never_a_placeholder_and_numbers_keep_their_digits() {
    let steps = [
        echo("first", "{given}"),
        echo("second", "${steps.first.stdout.a} {steps.first.stdout.b[1]} {{steps.first}}"),
    ];
    let project = job(
        json!({"steps": steps, "result": {"text": "{steps.second.stdout}", "none": "{steps.first.x}"}}),
    );
    let call = |given: &str| project.call("job", json!({"given": given})).result();

    let result = call(r#"{"a": 0.000001, "b": [0, 12345678901234567890.123456789]}"#);
    assert_eq!(
        result,
        json!({"status": "completed", "text": "$0.000001 12345678901234567890.123456789 {steps.first}"})
    );
    let result = call(r#"{"a": "{given}", "b": [0, "${HOME} {steps.first.stdout}"]}"#);
    assert_eq!(result["text"], "${given} ${HOME} {steps.first.stdout} {steps.first}");
    assert!(
        project.files("state").iter().all(|it| !it.to_string_lossy().contains("ledger")),
        "nothing needs storing"
    );
}

#[test]
fn a_value_that_is_missing_stops_its_step_unless_it_may_be() {
    let steps = [
        echo("first", "{given}"),
        echo("second", "a{steps.first.stdout.x?}"),
        echo("third", "1{steps.first.stdout.x}"),
    ];
    let error =
        job(json!({"steps": steps})).call("job", json!({"given": "{}"})).error("TOOL_CHAIN_FAILED");
    error.assert_has(
        json!({"effect": "none", "cause": {"code": "MISSING_VALUE"}, "details": {"step": "third"}}),
    );
}

#[test]
fn if_and_for_each_choose_the_calls() {
    let each = |id: &str, condition: Value| {
        echo(id, "{index}:{item}")
            .with(json!({"for_each": "{steps.list.stdout.items}", "max_items": 4, "if": condition}))
    };
    let steps = [
        echo("list", "{given}"),
        each("true", json!("{item}")),
        each("range", json!({"value": "{item}", "at_least": -1, "at_most": "4.10"})),
        each("other", json!({"value": "{item}", "not_equals": 4.1})),
    ];
    let project = job(json!({"steps": steps}));
    let call =
        |items: Value| project.call("job", json!({"given": json!({"items": items}).to_string()}));

    let result = call(json!([0, "4.100", 10, -2])).result();
    let made = |id: &str| {
        Vec::from_iter(result["steps"][id].items().iter().filter_map(|it| it["stdout"].as_str()))
    };
    assert_eq!(made("true"), ["1:4.100", "2:10", "3:-2"]);
    assert_eq!(made("range"), ["0:0", "1:4.100"]);
    assert_eq!(made("other"), ["0:0", "2:10", "3:-2"]);
    for (items, cause) in [
        (json!([1, 2, 3, 4, 5]), "TOO_MANY_ITEMS"),
        (json!(["cheap"]), "NOT_A_NUMBER"),
        (json!(1), "NOT_A_LIST"),
    ] {
        assert_eq!(call(items).error("TOOL_CHAIN_FAILED")["cause"]["code"], cause);
    }
}

#[test]
fn the_steps_share_one_deadline() {
    let project =
        job(json!({"timeout": 1, "steps": [{"id": "slow", "tool": "slow"}], "result": "{given}"}));
    project.configure("tools/slow.yaml", "{executor_id: subprocess, config: {command: sleep, args: [600], timeout: 600, idempotent: true}}");
    assert_eq!(project.call("job", json!({})).error("TIMEOUT")["details"]["step"], "slow");
}

#[test]
fn a_list_may_come_as_text_and_a_step_has_finished_only_with_its_last_item() {
    let each = echo("each", "{item}")
        .with(json!({"for_each": "{steps.list.stdout}", "if": "{item.wanted}"}));
    let project = job(json!({"steps": [echo("list", "{given}"), each]}));
    let error = project
        .call("job", json!({"given": r#"[{"wanted": true}, {"wnated": true}]"#}))
        .error("TOOL_CHAIN_FAILED");
    error.assert_has(json!({"cause": {"code": "MISSING_VALUE"}, "details": {"item": 1, "finished_steps": ["list"]}}));
}

#[test]
fn what_stands_for_a_secret_is_not_passed_on() {
    let project = job(
        json!({"steps": [echo("first", "${VENDOR}{given}"), echo("second", "{steps.first.stdout}")]}),
    );
    let error = project
        .bursar()
        .env("VENDOR", "a-long-secret")
        .call("job", json!({}))
        .error("TOOL_CHAIN_FAILED");
    assert_eq!(error["cause"]["code"], "SECRET_VALUE");
}
