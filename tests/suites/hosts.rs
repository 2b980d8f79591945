//! Arguments as hosts send them, files as people type them, and APIs as they behave.

use serde_json::{Value, json};
use tests::{Json, Project, Reply, Request, Upstream, payment, stranger};

/// Calls a tool with this `config` and these `parameters`. `URL` stands for a server that gives `reply`.
fn ask(
    config: &str,
    parameters: &str,
    arguments: Value,
    reply: Reply,
) -> (tests::Answer, Option<Request>) {
    let (project, api) = (Project::new(), Upstream::new(move |_| reply.clone()));
    let config = config.replace("URL", &api.url());
    let tool =
        format!("executor_id: http_client\nconfig: {{{config}}}\nparameters: [{parameters}]");
    project.configure("tools/api.yaml", &tool);
    (project.bursar().call("api", arguments), api.requests().pop())
}

fn ok() -> Reply {
    Reply::of("200 OK", "")
}

#[test]
fn an_argument_is_read_as_its_declared_type_where_that_is_certain() {
    let nested = "type: object, properties: {n: {type: integer}, o: {type: boolean}}";
    let cases = [
        ("type: integer", json!(42.0), Some("42")),
        ("type: integer", json!(-0.0), Some("0")),
        ("type: integer", json!(1e18), Some("1000000000000000000")),
        ("type: integer", json!("4.2e1"), Some("42")),
        ("type: [integer, boolean]", json!("true"), Some("true")),
        ("type: number", json!("2.5"), Some("2.5")),
        ("type: number", json!(2.0), Some("2.0")),
        ("type: string", json!("5"), Some(r#""5""#)),
        ("type: string", json!(""), Some(r#""""#)),
        ("type: array, items: {type: integer}", json!(r#"[1.0, "2"]"#), Some("[1,2]")),
        (nested, json!(r#"{"n": 3.0, "o": null}"#), Some(r#"{"n":3}"#)),
        ("enum: [1, 2]", json!("2"), Some("2")),
        ("type: integer, default: 7", json!(""), Some("7")),
        ("type: integer, default: 7", json!("null"), Some("7")),
        ("enum: [a, b], default: b", json!(""), Some(r#""b""#)),
        ("enum: [a, b], default: b", json!("null"), Some(r#""b""#)),
        ("type: boolean", json!("True"), Some("true")),
        ("type: integer", json!("1e-400"), None),
        ("type: integer", json!("five"), None),
        ("type: integer", json!("2.5"), None),
        ("type: integer", json!(9_007_199_254_740_994.0), None),
        ("type: string", json!(5), None),
        ("type: integer, required: true", json!(""), None),
    ];
    for (keywords, sent, right) in cases {
        let (config, parameter) =
            ("url: URL, method: post, body: ['{x}']", format!("{{name: x, {keywords}}}"));
        let (answer, request) = ask(config, &parameter, json!({"x": sent}), ok());
        assert_eq!(
            request.map(|it| it.body),
            right.map(|it| format!("[{it}]")),
            "{sent} for {keywords}"
        );
        if right.is_none() {
            answer.error("INVALID_INPUT");
        }
    }
}

#[test]
fn a_path_and_a_query_get_whole_numbers_defaults_and_nested_names() {
    let config = "url: 'URL/{v}/item/{id}', query: {id: '{id}', tag: [a, b], metadata: {order: A7, 'a&b': [{c: 1}]}}";
    let parameters = "{name: id, type: integer}, {name: v, type: string, default: v1}";
    let (_, request) = ask(config, parameters, json!({"id": 42.0, "v": ""}), ok());
    let target = "/v1/item/42?id=42&tag=a&tag=b&metadata[order]=A7&metadata[a%26b][0][c]=1";
    assert_eq!(request.unwrap().target(), target);
}

#[test]
fn a_form_is_sent_as_its_content_type_says() {
    let send = |media: &str| {
        let body = r#"{metadata: {order: A7}, 'up"': {filename: a.txt, content: hi, content_type: text/plain}}"#;
        let config =
            format!("url: URL, method: post, headers: {{Content-Type: {media}}}, body: {body}");
        ask(&config, "", json!({}), ok()).1.unwrap()
    };
    assert!(send("application/x-www-form-urlencoded").body.starts_with("metadata[order]=A7&"));

    let as_text = r#"url: URL, headers: {Content-Type: application/x-www-form-urlencoded}, body: '{"a": {"b": 1}}'"#;
    assert_eq!(ask(as_text, "", json!({}), ok()).1.unwrap().body, "a[b]=1");

    let request = send("multipart/form-data");
    let media = request.header("content-type").unwrap();
    let boundary = media.strip_prefix("multipart/form-data; boundary=").unwrap();
    let expected = "--B\nContent-Disposition: form-data; name=\"metadata[order]\"\n\nA7\n\
        --B\nContent-Disposition: form-data; name=\"up%22\"; filename=\"a.txt\"\nContent-Type: text/plain\n\nhi\n--B--\n";
    assert_eq!(request.body.replace(boundary, "B"), expected.replace('\n', "\r\n"));
}

#[test]
fn a_reply_is_read_as_it_was_meant() {
    let cases: [(&str, &[u8], &str, Value); 8] = [
        ("content-type: text/plain ; charset=\"windows-1252\"", b"\x80 5", "", json!("€ 5")),
        ("content-type: application/json; charset=utf-16le", b"[\x001\x00]\x00", "", json!([1])),
        (
            "content-type: application/json",
            b"{\"a\": 1, \"b\": \"\xe9\"}",
            "response_transform: $.a",
            json!(1),
        ),
        (
            "content-type: text/event-stream",
            b": \xe9\ndata: a\n\n",
            "response_transform: '$[0].data'",
            json!("a"),
        ),
        ("content-type: image/png; charset=utf-8", b"\x89", "", json!("iQ==")),
        ("content-type: application/json", b"", "response_transform: $.a", json!(null)),
        ("content-encoding: gzip", b"", "", json!("")),
        ("content-type: text/plain", "aéb".as_bytes(), "max_body_bytes: 2", json!("a")),
    ];
    for (header, body, more, right) in cases {
        let reply = Reply::of(&format!("200 OK\nkeep-alive: timeout=5\n{header}"), body);
        let result = ask(&format!("url: URL, {more}"), "", json!({}), reply).0.result();
        assert_eq!(result["body"], right, "{header}");
        assert!(["connection", "keep-alive"].iter().all(|it| result["headers"].get(it).is_none()));
    }
}

#[test]
fn the_list_of_built_in_tools_is_small() {
    let bytes = Project::new().serve().tools().to_string().len();
    assert!(bytes < 12_000, "{bytes}");
}

#[test]
fn a_file_may_quote_a_number_and_capitalize_a_word() {
    let project = Project::with_policy(
        "version: '1'\nlimits: [{max: 1 USDC, window: 24h, on_exceed: Approve}]",
    );
    project.configure("bursar.yaml", "version: \"1\"\n");
    project.bursar().run(&["check"]).exits(0);

    let answer =
        project.bursar().call("x402_initialize_payment", payment("2 USDC", stranger(), "k"));

    answer.result().assert_has(json!({"status": "pending_approval"}));
}

#[test]
fn a_duplicate_and_a_conflict_say_which_payment_came_first() {
    let project = Project::with_policy(crate::TEN_USDC_A_DAY);
    let words = json!({"reference": "INV-7", "purpose": "Rent"});
    let order = payment("1 USDC", stranger(), "k").with(words.clone());
    let paid = project.bursar().call("x402_pay", order.clone()).result();

    for change in [json!({"idempotency_key": "new"}), json!({"amount": "2 USDC"})] {
        let error = project.bursar().call("x402_pay", order.clone().with(change)).failure();
        error["details"].assert_has(words.clone().with(json!({"settled_at": paid["settled_at"]})));
        assert!(
            ["paid at 20", "INV-7", "Rent"].iter().all(|it| error["message"].text().contains(it))
        );
        assert!(error["hint"].text().starts_with("This call paid nothing."), "{error:#}");
    }
}
