//! What is sent, and what comes back.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::{Project, Server, URL_KEY, call, expect, reply};

#[tokio::test]
async fn each_value_is_encoded_for_where_it_lands() {
    let form = "headers: {Content-Type: application/x-www-form-urlencoded}";
    for (config, a, sent) in [
        ("url: 'ORIGIN/x/{a}/y'", json!("../é?#@"), "GET /x/..%2F%C3%A9%3F%23%40/y "),
        ("url: 'ORIGIN/x/{a}'", json!("%2e%2e"), "GET /x/%252e%252e "),
        ("url: 'ORIGIN/x/{a}.json'", json!(""), "GET /x/.json "),
        ("url: 'ORIGIN/x/{a}{b}'", json!("v"), "GET /x/v "),
        ("url_template: 'ORIGIN?q={a}&n=1'", json!("1&n=2 #"), "GET /?q=1%26n%3D2%20%23&n=1 "),
        ("url: '${BASE}/?k=${TOKEN}&n={a}'", json!(1.5), "?k=tok%2Fen%2B4f9c%202e7b&n=1.5 "),
        ("url: 'ORIGIN/?n=1', query: {q: '{a}', o: '{b}'}", json!([1, "&"]), "/?n=1&q=1&q=%26 "),
        ("url: ORIGIN, method: pUt, headers: {X-N: '{a}'}", json!(7), "PUT / HTTP/1.1\nx-n: 7\n"),
        ("url: ORIGIN, headers: '{a}'", json!({"X-Any": "é"}), "x-any: é\n"),
        ("url: ORIGIN, method: post, body: {n: '{a}'}", json!([1]), "\n\n{\"n\":[1]}"),
        (r#"url: ORIGIN, body: '{"n": "{a}"}'"#, json!("\",\"x"), r#"{"n": "\",\"x"}"#),
        (r#"url: ORIGIN, body: '{"n": {a}}'"#, json!("1,\"x\":2"), r#"{"n": "1,\"x\":2"}"#),
        (&format!("url: ORIGIN, {form}, body: {{n: '{{a}}'}}"), json!("&x="), "\n\nn=%26x%3D"),
        (&format!("url: ORIGIN, {form}, body: 'n={{a}}'"), json!("&x="), "\n\nn=%26x%3D"),
        (
            "url: ORIGIN, headers: {content-type: text/xml}, body: '<n>{a}</n>'",
            json!("</n>&"),
            "<n>&lt;/n&gt;&amp;</n>",
        ),
        (
            "url: ORIGIN, auth: {type: Bearer, token: '{a}'}",
            json!("t"),
            "authorization: Bearer t\n",
        ),
        ("url: ORIGIN, auth: {type: api_key, key: '{a}'}", json!("k"), "x-api-key: k\n"),
        ("url: ORIGIN, auth: {type: api_key, key: '{a}', header: K}", json!("k"), "\nk: k\n"),
        ("url: ORIGIN, auth: {type: api_key, key: '{a}', query: k}", json!("&"), "/?k=%26 "),
        (
            "url: ORIGIN, auth: {type: basic, username: u, password: '{a}'}",
            json!(1),
            "Basic dTox\n",
        ),
    ] {
        let server = Server::always(reply("200 OK", "")).await;
        let result = Project::new(&server.origin, config).call(json!({"a": a})).await;
        expect(&result, json!({"/status_code": 200}));
        assert!(server.requests()[0].contains(sent), "{config}: {:?}", server.requests());
    }
}

#[tokio::test]
async fn an_argument_that_would_change_the_request_is_refused() {
    let server = Server::always(reply("200 OK", "")).await;
    for (config, a) in [
        ("url: 'ORIGIN/x/{a}/y'", json!("..")),
        ("url: 'ORIGIN/x/{a}?q'", json!(".")),
        ("url: 'ORIGIN/x/{a}'", json!("")),
        ("url: 'ORIGIN/x/{a}'", Value::Null),
        ("url: 'ORIGIN/x/.{a}'", json!(".")),
        ("url: 'ORIGIN/x/{a}{a}'", json!(".")),
        ("url: 'ORIGIN/x/{a}./y'", json!(".")),
        (r#"url: "ORIGIN/x/{a}\n{a}/y""#, json!(".")),
        ("url: 'ORIGIN/x/%{a}'", json!("2E")),
        ("url: 'ORIGIN/{a}'", json!("x".repeat(40_000))),
        ("url: '{a}'", json!("ftp://127.0.0.1/")),
        ("url: ORIGIN, headers: {X: 'v {a}'}", json!("1\r\nY: 2")),
        ("url: ORIGIN, headers: {Cookie: 'id={a}'}", json!("1; admin=1")),
        ("url: ORIGIN, headers: '{a}'", json!({"HOST": "other.invalid"})),
        ("url: ORIGIN, headers: '{a}'", json!({"X": "1\nY: 2"})),
        ("url: ORIGIN, headers: '{a}'", json!({"Content-Length": 0})),
        ("url: ORIGIN, method: '{a}'", json!("CONNECT")),
        ("url: ORIGIN, response_transform: '$.public.{a}'", json!(".*")),
    ] {
        let error = Project::new(&server.origin, config).call(json!({"a": a})).await;
        expect(&error, json!({"/code": "INVALID_INPUT", "/effect": "none"}));
        let field = error["failed_at"]["validation_errors"][0]["field"].as_str().unwrap();
        assert!(field.starts_with('a'), "{config}: {field}");
    }
    assert_eq!(server.requests(), [""; 0]);
}

#[tokio::test]
async fn a_body_is_json_text_or_base64() {
    for (media, body, expected) in [
        ("application/problem+json; charset=utf-8", &b"1.5"[..], json!({"/body": 1.5})),
        ("text/plain", "\u{feff}{\"é\": 1}".as_bytes(), json!({"/body": {"é": 1}})),
        ("text/plain", b"1.10", json!({"/body": "1.10"})),
        ("application/json", b"{broken", json!({"/body": "{broken"})),
        ("image/png", b"\x89PNG", json!({"/body": "iVBORw==", "/body_encoding": "base64"})),
    ] {
        let head = format!("201 Created\nContent-Type: {media}\nX-N: 1\nX-N: 2");
        let result = call(&Server::always(reply(&head, body)).await, "url: ORIGIN").await;
        expect(&result, json!({"/status_code": 201, "/headers/x-n": "1, 2"}));
        expect(&result, expected);
    }
}

#[tokio::test]
async fn the_shape_of_a_transform_depends_on_its_path_alone() {
    let server = Server::always(reply("200 OK", r#"{"days": [{"t": 1}]}"#)).await;
    for (path, expected) in [
        ("$", json!({"/body": {"days": [{"t": 1}]}})),
        ("$.days[0].t", json!({"/body": 1})),
        ("$.days[0:7]", json!({"/body": [{"t": 1}]})),
        ("$.days[?@.t > 1]", json!({"/body": []})),
        ("$.weeks", json!({"/cause/code": "TRANSFORM_FAILED", "/effect": "none"})),
    ] {
        let config = format!("url: ORIGIN, response_transform: '{path}'");
        expect(&call(&server, &config).await, expected);
    }
}

#[tokio::test]
async fn a_secret_that_is_echoed_is_scrubbed() {
    for status in ["200 OK", "400 Bad Request"] {
        // It echoes word by word, so that no secret with a separator in it comes back whole.
        let words = Server::new(move |it| reply(status, it.replace([' ', '/'], " | "))).await;
        let whole = Server::new(move |it| reply(status, it)).await;
        for (server, config, secret) in [
            (&whole, "url: ORIGIN, auth: {type: bearer, token: '${TOKEN}'}", "4f9c"),
            (&whole, "url: ORIGIN, query: {k: '${TOKEN}'}", "4f9c"),
            (&whole, "url: ORIGIN, body: {k: '${TOKEN}'}", "4f9c"),
            (
                &whole,
                "url: ORIGIN, auth: {type: basic, username: us, password: '${TOKEN}'}",
                "KzRm",
            ),
            (&words, "url: '${WHOLE_URL}'", URL_KEY),
            (&words, "url: ORIGIN, headers: {Authorization: '${WHOLE_HEADER}'}", "abcdef"),
        ] {
            let outcome = call(server, config).await.to_string();
            assert!(server.requests().last().unwrap().contains(secret), "{config}");
            assert!(outcome.contains("[redacted]") && !outcome.contains(secret), "{outcome}");
        }
        assert!(call(&words, "url: '${WHOLE_URL}'").await.to_string().contains("forecast"));
    }
}

#[tokio::test]
async fn calls_share_a_connection() {
    let server = Server::always(reply("200 OK", "hello")).await;
    let project = Project::new(&server.origin, "url: ORIGIN");
    for _ in 0..3 {
        expect(&project.call(json!({})).await, json!({"/body": "hello"}));
    }
    assert_eq!(server.log.connections.load(SeqCst), 1);
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_through_ca_file() {
    let (server, authority) = Server::with_tls(reply("200 OK", "hello")).await;
    let untrusted = call(&server, "url: ORIGIN, method: post").await;
    expect(&untrusted, json!({"/details/error_type": "tls", "/effect": "none"}));

    let project = Project::new(&server.origin, "url: ORIGIN, ca_file: ca.pem");
    let bad_file = json!({
        "/code": "CONFIG_VALIDATION_ERROR",
        "/failed_at/validation_errors/0/field": "config.ca_file",
    });
    expect(&project.call(json!({})).await, bad_file.clone());
    std::fs::write(project.folder.path().join("ca.pem"), "not a certificate").unwrap();
    expect(&project.call(json!({})).await, bad_file);
    assert_eq!(server.requests(), [""; 0]);

    let as_saved = format!("\u{feff}{}", authority.replace('\n', "\r\n"));
    std::fs::write(project.folder.path().join("ca.pem"), as_saved).unwrap();
    expect(&project.call(json!({})).await, json!({"/body": "hello"}));
}

#[tokio::test]
async fn a_key_inside_one_tools_variable_is_scrubbed_from_every_tool() {
    let server = Server::always(reply("200 OK", format!("{URL_KEY} abcdef123456 forecast"))).await;
    let owner = "executor_id: http_client\n\
                 config: {url: '${WHOLE_URL}', headers: {Authorization: '${WHOLE_HEADER}'}}";
    let files =
        [("owner.yaml", owner), ("t.yaml", "executor_id: http_client\nconfig: {url: ORIGIN}")];
    let result = Project::of_files(&server.origin, &files).call(json!({})).await;
    assert_eq!(result["body"], "[redacted] [redacted] forecast");
}

#[tokio::test]
async fn a_secret_does_not_hide_in_a_body_that_is_not_utf8() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    for echo in [super::TOKEN, "tok%2Fen%2B4f9c%202e7b"] {
        let server = Server::always(reply("200 OK", [b"caf\xe9 ", echo.as_bytes()].concat())).await;
        let result = call(&server, "url: ORIGIN, query: {k: '${TOKEN}'}").await;
        expect(&result, json!({"/body": BASE64_STANDARD.encode(b"caf\xe9 [redacted]")}));
    }
}
