use super::*;
use crate::limits;

const PROBLEMS: &str = "/failed_at/validation_errors";

#[tokio::test]
async fn the_engine_and_the_primitive_report_every_bad_argument_once() {
    let expected = json!({
        "/code": "INVALID_INPUT",
        "/details/saw": {"weight": "bad"},
        "/details/accepted_arguments": ["weight", "address", "note"],
        "/failed_at/tool_id": "send",
        "/failed_at/config_path": "builtin:send.yaml",
    });
    let arguments = json!({"weight": "bad", "note": "too long", "adress": "x"});
    let error = fails(&load(&[]), "send", arguments, expected).await;
    let mut problems: Vec<_> =
        error.failed_at.validation_errors.iter().map(|it| it.to_string()).collect();
    problems.sort();
    assert_eq!(
        problems,
        [
            "address: required",
            "adress: unknown argument; did you mean `address`? (got \"x\")",
            "note: must be at most 5 characters (got \"too long\")",
            "weight: unreadable (got \"bad\")",
        ]
    );
    assert!(error.message.contains("`weight` unreadable"), "{}", error.message);
}

#[tokio::test]
async fn a_bad_config_key_is_traced_to_its_argument_or_its_line() {
    let toolbox = load(&[
        (
            "renamed.yaml",
            "executor: send\nconfig: {weight: '{kg} kg', address: '{to}'}\n\
                          parameters: [{name: kg, type: string}, {name: to}]",
        ),
        ("base.yaml", "executor: send\nconfig:\n  address: bad street"),
        ("fixed.yaml", "executor: base"),
        ("defaulted.yaml", "executor: send\nparameters:\n- {name: address, default: bad}"),
        ("bare.yaml", "executor: post\nconfig: {weight: '1'}"),
    ]);
    let fixed = json!({
        "field": "config.address", "error": "unreadable", "value": "bad street",
        "set_at": ".ai/tools/base.yaml:3",
    });
    for (tool, arguments, expected) in [
        (
            "renamed",
            json!({"kg": "bad"}),
            json!({"/code": "INVALID_INPUT", PROBLEMS: [
            {"field": "kg", "error": "unreadable", "value": "bad kg"},
            {"field": "to", "error": "required", "value": null},
        ], "/message": "Invalid arguments: `kg` unreadable; `to` required"}),
        ),
        (
            "renamed",
            json!({"kg": 1, "to": "x"}),
            json!({PROBLEMS: [
                {"field": "kg", "error": "must be a string", "value": 1},
            ]}),
        ),
        (
            "fixed",
            json!({"weight": "1"}),
            json!({"/code": "CONFIG_VALIDATION_ERROR", "/failed_at": {
                "tool_id": "base", "config_path": ".ai/tools/base.yaml", "line": 3,
                "validation_errors": [fixed],
            }}),
        ),
        (
            "fixed",
            json!({}),
            json!({"/code": "INVALID_INPUT", PROBLEMS: [
                {"field": "weight", "error": "required", "value": null}, fixed,
            ]}),
        ),
        (
            "defaulted",
            json!({"weight": "1"}),
            json!({"/code": "CONFIG_VALIDATION_ERROR", "/failed_at/line": 3}),
        ),
        (
            "bare",
            json!({}),
            json!({"/code": "CONFIG_VALIDATION_ERROR", "/failed_at/tool_id": "bare"}),
        ),
    ] {
        fails(&toolbox, tool, arguments, expected).await;
    }
}

#[tokio::test]
async fn a_primitives_failure_keeps_its_file_or_gets_the_tools() {
    for (weight, path, line) in
        [("heavy", ".ai/policy.yaml", Some(4)), ("odd", "builtin:send.yaml", None)]
    {
        let expected = json!({
            "/chain": ["send", "post"], "/failed_at/tool_id": "post",
            "/failed_at/config_path": path, "/failed_at/line": line,
        });
        fails(&load(&[]), "send", json!({"weight": weight, "address": "x"}), expected).await;
    }
}

#[tokio::test]
async fn a_broken_config_schema_fails_at_its_link() {
    let messages = "
executor_id: echo
config: {model: '{model}', max_tokens: '{max_tokens}'}
parameters: [{name: model, type: string}, {name: max_tokens, type: integer}]
config_schema: {required: [model], properties: {max_tokens: {minimum: 1}}}
";
    let toolbox = load(&[
        ("llm/messages.yaml", messages),
        ("thread.yaml", "executor_id: messages"),
        ("mute.yaml", "executor_id: messages\nconfig: {max_tokens: 0}"),
        ("typo.yaml", "executor_id: send\nconfig: {adress: x}"),
    ]);
    let expected = json!({
        "/code": "CONFIG_VALIDATION_ERROR",
        "/chain": ["thread", "messages", "echo"],
        "/failed_at/tool_id": "messages",
        "/failed_at/config_path": ".ai/tools/llm/messages.yaml",
        PROBLEMS: [
            {"field": "config.model", "error": "required", "value": null},
            {"field": "config.max_tokens", "error": "must be >= 1", "value": 0},
        ],
    });
    let error = fails(&toolbox, "thread", json!({"max_tokens": 0}), expected).await;
    assert!(error.hint.starts_with("Set `model`, `max_tokens` so"), "{}", error.hint);

    let expected = json!({"/failed_at/validation_errors/0/set_at": ".ai/tools/mute.yaml:2"});
    let error = fails(&toolbox, "mute", json!({"model": "m"}), expected).await;
    assert!(error.hint.starts_with("No argument"), "{}", error.hint);

    let expected = json!({
        "/code": "CONFIG_VALIDATION_ERROR", "/failed_at/config_path": ".ai/tools/typo.yaml",
        "/failed_at/validation_errors/0/field": "config.adress",
    });
    fails(&toolbox, "typo", json!({"weight": "1", "address": "elsewhere"}), expected).await;
}

#[tokio::test]
async fn the_environment_is_never_shown_to_the_agent() {
    let toolbox = load(&[
        ("unset.yaml", "executor: send\nconfig:\n  address: ${HIDDEN_NAME}"),
        ("unfit.yaml", "executor: echo\nconfig: {a: '${CITY}'}\nconfig_schema: {maxProperties: 0}"),
    ]);
    let problem = json!({
        "field": "config.address", "error": "needs an environment variable that is not set",
        "value": null, "set_at": ".ai/tools/unset.yaml:3",
    });
    let expected =
        json!({"/code": "CONFIG_VALIDATION_ERROR", "/failed_at/line": 3, PROBLEMS: [problem]});
    fails(&toolbox, "unset", json!({"weight": "anew"}), expected.clone()).await;
    let error = fails(&toolbox, "unset", json!({"weight": "1"}), expected).await;
    assert!(!json!(error).to_string().contains("HIDDEN_NAME"));
    assert!(error.full_cause().unwrap().contains("HIDDEN_NAME"));

    let error =
        fails(&toolbox, "unfit", json!({}), json!({"/code": "CONFIG_VALIDATION_ERROR"})).await;
    assert!(!json!(error).to_string().contains("Ouagadougou"));
}

#[tokio::test]
async fn huge_input_gets_a_small_error() {
    let toolbox = load(&[]);
    let huge = "x".repeat(limits::ARGUMENT_BYTES);
    let many: Value = (0..5000).map(|n| (format!("k{n}"), n)).collect();
    for (tool, arguments, expected) in [
        (
            "send",
            json!({"weight": huge, "address": "x"}),
            json!({"/details/saw": {"address": "x"}, PROBLEMS: [
                {"field": "weight", "error": "takes the arguments past 2 MiB", "value": null},
            ]}),
        ),
        ("send", json!({&huge: huge}), json!({"/code": "INVALID_INPUT"})),
        (
            "send",
            json!([huge]),
            json!({"/failed_at/validation_errors/0/error": "must be an object"}),
        ),
        ("send", many, json!({"/details/more_problems": 4902})),
        (&huge, json!({}), json!({"/code": "TOOL_NOT_FOUND"})),
    ] {
        let error = fails(&toolbox, tool, arguments, expected).await;
        assert!(json!(error).to_string().len() < 10_000);
    }
}

#[tokio::test]
async fn an_unknown_name_suggests_the_nearest_and_a_primitive_is_no_tool() {
    let expected = json!({"/code": "TOOL_NOT_FOUND", "/details/nearest": ["send"]});
    fails(&load(&[]), "sned", json!({}), expected).await;
    fails(&load(&[]), "post", json!({}), json!({"/code": "TOOL_NOT_FOUND"})).await;
}
