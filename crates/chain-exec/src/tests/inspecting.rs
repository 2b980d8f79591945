use super::*;

const BASE: &str = "\
executor_id: echo
expose: false
config:
  headers: {Key: '${TOKEN}', Accept: text}
  tags: [a, b]
parameters: [{name: city, type: string, required: true}]
";

const HEIR: &str = "\
executor_id: base
aliases: [other]
config:
  headers: {Accept: '{city}'}
";

#[test]
fn shows_which_line_set_each_value_and_no_variable() {
    let toolbox = load(&[("user:base.yaml", BASE), ("heir.yaml", HEIR)]);
    let view = json!(toolbox.inspect("other").unwrap());

    let links = json!([
        {"tool_id": "heir", "config_path": ".ai/tools/heir.yaml"},
        {"tool_id": "base", "config_path": "user:base.yaml"},
    ]);
    let config = json!([
        {"field": "headers.Key", "value": "${TOKEN}", "set_at": "user:base.yaml:4"},
        {"field": "headers.Accept", "value": "{city}", "set_at": ".ai/tools/heir.yaml:4"},
        {"field": "tags", "value": ["a", "b"], "set_at": "user:base.yaml:5"},
    ]);
    let parameters = json!([
        {"name": "city", "required": true, "schema": {"type": "string"}, "set_at": "user:base.yaml:6"},
    ]);
    assert_eq!(
        [&view["links"], &view["config"], &view["parameters"]],
        [&links, &config, &parameters]
    );
    assert!(!view.to_string().contains(SECRET));
}

#[test]
fn shows_a_base_and_explains_what_it_cannot_show() {
    let toolbox = load(&[("base.yaml", BASE), ("broken.yaml", "executor_id: nothing")]);

    assert_eq!(toolbox.inspect("base").unwrap().primitive, "echo");
    assert_eq!(toolbox.inspect("broken").unwrap_err().code, ErrorCode::ToolChainFailed);
    assert_eq!(toolbox.inspect("sned").unwrap_err().details["nearest"], json!(["send"]));
}
