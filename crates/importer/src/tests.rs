use serde_json::{Value, json};

use super::*;

fn described(paths: Value, components: Value) -> Value {
    json!({"openapi": "3.0.3", "servers": [{"url": "https://api.example"}], "paths": paths, "components": components})
}

fn config(manifest: &Manifest) -> Value {
    parse(&manifest.text).unwrap()["config"].take()
}

#[test]
fn what_is_not_openapi_3_or_has_no_server_is_refused_by_name() {
    let error = |text: &str| {
        parse(text).and_then(|it| from_openapi(&it, &Options::new("x"))).unwrap_err().to_string()
    };
    assert!(error("swagger: '2.0'").contains("Swagger 2.0"));
    assert!(error("<html>").contains("not an OpenAPI"));
    assert!(error("{\"openapi\": ").contains("line 1"));
    assert!(error("openapi: 3.1.0\nservers: [{url: /v1}]").contains("--server"));
}

#[test]
fn names_are_ids_and_no_two_differ_only_in_case() {
    let long = "x".repeat(70);
    let names = ["pets/list", "Pets.List", &long, &format!("{long}y"), "", "x_api"];
    let paths = Value::from_iter(
        (0..)
            .zip(names)
            .map(|(at, name)| (format!("/{at}"), json!({"get": {"operationId": name}}))),
    );
    let import = from_openapi(&described(paths, json!({})), &Options::new("x")).unwrap();

    let ids = Vec::from_iter(import.tools.iter().map(|it| it.id.as_str()));
    assert_eq!(
        ids,
        [
            "pets_list",
            "Pets_List_2",
            &long[..64],
            &format!("{}_2", &long[..62]),
            "unnamed",
            "x_api_2"
        ]
    );
}

#[test]
fn an_operation_sends_only_its_own_credentials() {
    let schemes = json!({"securitySchemes": {
        "AWS_SECRET": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "user": {"type": "http", "scheme": "basic"},
        "odd": {"type": "http", "scheme": "digest"},
    }});
    let get = |security: Value| json!({"get": {"security": security}});
    let paths = json!({
        "/a": get(json!([{"AWS_SECRET": []}])),
        "/b": get(json!([{"odd": []}, {}, {"AWS_SECRET": []}])),
        "/c": get(json!([])),
        "/d": get(json!([{"user": []}])),
        "/e": get(json!([{"odd": []}])),
    });
    let import = from_openapi(&described(paths, schemes), &Options::new("shop")).unwrap();

    assert_eq!(config(&import.base)["headers"], json!({"X-Key": "${SHOP_API_KEY}"}));
    let headers = Vec::from_iter(import.tools.iter().map(|it| config(it)["headers"].take()));
    assert_eq!(headers, [Value::Null, Value::Null, json!({"X-Key": null}), json!({"X-Key": null})]);
    assert_eq!(import.variables, ["SHOP_API_KEY", "SHOP_PASSWORD", "SHOP_USERNAME"]);
    assert!(import.skipped[0].why.contains("`odd`"));
}

#[test]
fn schemas_that_refer_to_themselves_many_times_make_a_short_file() {
    let node = json!({"$ref": "#/components/schemas/Node"});
    let properties = Value::from_iter((0..60).map(|at| (format!("child{at}"), node.clone())));
    let schemas =
        json!({"schemas": {"Node": {"allOf": vec![&node; 60], "properties": properties}}});
    let paths = json!({"/a": {"post": {"requestBody": {"content": {"application/json": {"schema": node}}}}}});
    let import = from_openapi(&described(paths, schemas), &Options::new("x")).unwrap();

    assert!(import.tools[0].text.len() < 6000, "{}", import.tools[0].text);
}

#[test]
fn any_text_reads_back_as_itself() {
    for text in [
        "no",
        "1.10",
        "a: b",
        "- x",
        "#",
        " a ",
        "\"\\",
        "\u{0}\u{85}\u{2028}\u{feff}\u{ffff}",
        "東京",
        "null",
    ] {
        let manifest = json!({"config": {text: [text]}});
        assert_eq!(parse(&yaml::file(&manifest)).unwrap(), manifest);
    }
}

#[test]
fn a_number_of_more_than_64_bits_does_not_spoil_a_description() {
    assert_eq!(parse("minimum: -9223372036854776000\n200: ok").unwrap()["200"], "ok");
}

#[test]
fn the_base_is_the_same_whichever_are_chosen_and_another_server_does_not_inherit_it() {
    let upload = json!({"operationId": "upload", "servers": [{"url": "https://files.example"}]});
    let paths = json!({"/a": {"get": {}}, "/b": {"get": {}}, "/c": {"post": upload}});
    let (description, mut options) = (described(paths, json!({})), Options::new("x"));
    options.only = vec!["upload".to_owned()];
    let import = from_openapi(&description, &options).unwrap();
    assert_eq!(config(&import.base)["url"], "https://api.example");
    assert_eq!(parse(&import.tools[0].text).unwrap()["executor_id"], "http_client");
    assert_eq!(config(&import.tools[0])["url"], "https://files.example");
}

#[test]
fn nothing_that_an_operation_needs_is_dropped_without_a_word() {
    let schemes =
        json!({"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "key"}}});
    let post = |schema: Value| json!({"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}});
    let paths = json!({
        "/a?beta=true": {"delete": {"parameters": [{"name": "key", "in": "query", "required": true}]}},
        "/b": post(json!({"required": ["due"], "properties": {"due": {"type": "string", "nullable": true}}})),
        "/c": post(json!({"allOf": [{"$ref": "other.yaml#/Pet"}]})),
    "/d": post(json!({"properties": {"name": {"type": "string"}}, "additionalProperties": true})),
    });
    let import = from_openapi(&described(paths, schemes), &Options::new("x")).unwrap();
    assert_eq!(config(&import.tools[0])["query"], json!({"beta": "true", "key": "{key}"}));
    assert_eq!(config(&import.tools[1])["body"], "{body}");
    assert_eq!(config(&import.tools[2])["body"], "{body}");
    assert!(import.skipped[0].why.contains("another file"));
}

#[test]
fn cookies_are_joined_and_the_forms_of_openapi_3_1_are_read() {
    let key = |name| json!({"type": "apiKey", "in": "cookie", "name": name});
    let list = json!({"oneOf": [{"type": "string"}, {"type": "array"}]});
    let parameters = json!([
        {"name": "tenant", "in": "cookie", "required": true},
        {"name": "ids", "in": "query", "explode": false, "schema": list},
    ]);
    let form = json!({"properties": {"scan": {"contentMediaType": "image/png"}, "meta": {"type": "object"}}});
    let body = json!({"content": {"multipart/form-data": {"schema": form}}});
    let operation =
        json!({"security": [{"a": [], "b": []}], "parameters": parameters, "requestBody": body});
    let description = described(
        json!({"/a": {"post": operation}}),
        json!({"securitySchemes": {"a": key("a"), "b": key("b")}}),
    );
    let tool =
        parse(&from_openapi(&description, &Options::new("x")).unwrap().tools[0].text).unwrap();
    assert_eq!(
        tool["config"]["headers"]["Cookie"],
        "tenant={tenant}; a=${X_API_KEY}; b=${X_API_2_KEY}"
    );
    assert_eq!(tool["config"]["join"], json!({"ids": ","}));
    assert!(tool["parameters"][2]["properties"]["filename"].is_object());
    assert_eq!(tool["parameters"][3]["type"], "string");
}
