//! Each way to fail, with its effect, and whether the request is sent again.

use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::server::Answer;
use super::{Project, Server, TOKEN, call, expect, reply};
use crate::{Caller, CancellationToken, limits};

#[tokio::test]
async fn only_an_idempotent_request_is_repeated_once_it_has_arrived() {
    let cut_short = b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf".to_vec();
    for (answer, expected) in [
        (reply("503 Busy", "later"), json!({"/code": "UPSTREAM_ERROR", "/details/body": "later"})),
        (Answer::SendAndClose(vec![]), json!({"/details/error_type": "reset"})),
        (Answer::SendAndClose(cut_short), json!({"/details/error_type": "reset"})),
    ] {
        for (keys, effect, sent) in [
            ("method: get", "none", 2),
            ("method: post, idempotent: true", "none", 2),
            ("method: put", "unknown", 2),
            ("method: delete", "unknown", 2),
            ("method: post", "unknown", 1),
            ("method: get, idempotent: false", "unknown", 1),
        ] {
            let server = Server::always(answer.clone()).await;
            let error = call(&server, &format!("url: 'ORIGIN/private?q', {keys}")).await;
            expect(&error, expected.clone());
            expect(&error, json!({"/effect": effect, "/retryable": sent == 2}));
            assert_eq!(server.requests().len(), sent, "{keys}");
            assert!(!error.to_string().contains("private"));
        }
    }
}

#[tokio::test]
async fn a_reply_with_too_much_in_its_headers_is_named_and_not_asked_for_again() {
    let head = |headers: String| {
        Answer::SendAndClose(format!("HTTP/1.1 200 OK\r\n{headers}\r\n").into_bytes())
    };
    let many = |count| "a: b\r\n".repeat(count);
    let long = |kib: usize| format!("a: {}\r\n", "b".repeat(kib << 10));
    for headers in [many(100), long(399)] {
        let result = call(&Server::always(head(headers)).await, "url: ORIGIN").await;
        expect(&result, json!({"/status_code": 200}));
    }
    for (headers, method, effect) in [(many(101), "get", "none"), (long(1024), "post", "unknown")] {
        let server = Server::always(head(headers)).await;
        let error = call(&server, &format!("url: ORIGIN, method: {method}")).await;
        expect(&error, json!({"/cause/code": "RESPONSE_TOO_LARGE", "/retryable": false}));
        expect(&error, json!({"/effect": effect}));
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_write_that_timed_out_may_be_repeated_but_not_by_a_fallback() {
    let server = Server::always(Answer::Send(vec![])).await;
    let tool = "executor: http_client\nfallback: other\nretry: {max_attempts: 1}\n\
                config: {url: ORIGIN, method: put, attempt_timeout: 50ms}";
    let files = [("t.yaml", tool), ("other.yaml", "executor: http_client\nconfig: {url: ORIGIN}")];
    let error = Project::of_files(&server.origin, &files).call(json!({})).await;
    expect(&error, json!({"/effect": "unknown", "/retryable": true}));
    assert_eq!(error["details"].get("fallbacks"), None);
}

#[tokio::test]
async fn a_refusal_has_no_effect_and_is_not_repeated() {
    let limited = "429 Slow\nRetry-After: 0\nRateLimit-Policy: \"a\";q=60;w=10";
    for (head, expected) in [
        ("404 No", json!({"/code": "UPSTREAM_ERROR", "/retryable": false})),
        ("401 No", json!({"/category": "permission", "/details/status_code": 401})),
        ("403 No", json!({"/category": "permission", "/retryable": false})),
        ("429 Slow", json!({"/details/retry_after": null, "/details/limit": null})),
        (limited, json!({"/code": "RATE_LIMIT_EXCEEDED", "/retryable": true})),
        (
            limited,
            json!({"/details/retry_after": 0, "/details/limit": 60, "/details/window": "10s"}),
        ),
    ] {
        let server = Server::always(reply(head, "")).await;
        let error = call(&server, "url: ORIGIN, method: post").await;
        expect(&error, expected);
        expect(&error, json!({"/effect": "none", "/failed_at/config_path": ".ai/tools/t.yaml"}));
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn retry_after_may_be_a_date() {
    for (hours, seconds) in [(2, 3600..=7200), (-2, 0..=0)] {
        let date = (Timestamp::now() + hours.hours()).strftime("%a, %d %b %Y %T GMT").to_string();
        let server = Server::always(reply(&format!("429 Slow\nRetry-After: {date}"), "")).await;
        let error = call(&server, "url: ORIGIN, method: post").await;
        assert!(seconds.contains(&error["details"]["retry_after"].as_u64().unwrap()), "{error}");
    }
}

#[tokio::test]
async fn a_request_that_never_arrived_is_safe_to_repeat() {
    // Bound but not listening, so that nothing else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    // It accepts connections and says nothing, so the handshake never ends.
    let mute = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    for (scheme, host, keys, error_type) in [
        ("http", closed.local_addr().unwrap().to_string(), "", "connect"),
        ("https", mute.local_addr().unwrap().to_string(), "connect_timeout: 50ms", "timeout"),
    ] {
        let config = format!("url: ORIGIN, method: post, {keys}");
        let error = Project::new(&format!("{scheme}://{host}"), &config).call(json!({})).await;
        expect(&error, json!({"/code": "NETWORK_ERROR", "/effect": "none", "/retryable": true}));
        expect(&error, json!({"/details/error_type": error_type, "/details/host": host}));
        expect(&error, json!({"/cause/code": "CONNECT_FAILED"}));
        assert_eq!(error["details"]["attempts"].as_array().unwrap().len(), 2, "{error}");
    }
}

#[tokio::test]
async fn a_server_that_hangs_meets_the_nearer_limit() {
    let server = Server::always(Answer::Send(vec![])).await;
    let attempt = call(&server, "url: ORIGIN, attempt_timeout: 50ms").await;
    expect(&attempt, json!({"/details/error_type": "timeout", "/details/timeout_ms": 50}));
    expect(&attempt, json!({"/code": "NETWORK_ERROR", "/retryable": true}));

    let whole = call(&server, "url: ORIGIN, method: post, timeout: '0.1'").await;
    expect(&whole, json!({"/code": "TIMEOUT", "/details/timeout_ms": 100}));
    expect(&whole, json!({"/effect": "unknown", "/retryable": false}));
}

#[tokio::test]
async fn the_default_attempt_timeout_spares_an_attempt_that_cannot_be_repeated() {
    for (method, code) in [("get", "NETWORK_ERROR"), ("post", "TIMEOUT")] {
        let server = Server::always(Answer::Send(vec![])).await;
        let config = format!("url: ORIGIN, method: {method}");
        let skip_ahead = async {
            server.log.asked.notified().await;
            tokio::time::pause();
        };
        let (error, ()) = tokio::join!(call(&server, &config), skip_ahead);
        tokio::time::resume();
        let first = error.pointer("/details/attempts/0").unwrap_or(&error);
        expect(first, json!({"/code": code}));
    }
}

#[tokio::test]
async fn cancelling_closes_the_connection() {
    let server = Server::always(Answer::Send(vec![])).await;
    let project = Project::new(&server.origin, "url: ORIGIN, method: post");
    let cancel = CancellationToken::new();
    let calling =
        project.toolbox.call("t", json!({}), Caller::new("a").with_cancel(cancel.clone()));
    let (outcome, ()) = tokio::join!(calling, async {
        server.log.asked.notified().await;
        cancel.cancel();
        server.log.left.notified().await;
    });
    expect(&json!(outcome.unwrap_err()), json!({"/cause/code": "CANCELLED", "/effect": "unknown"}));
}

#[tokio::test]
async fn a_success_that_cannot_be_handed_over_is_applied() {
    for (body, cause) in [
        ("x".repeat(limits::RESPONSE_BYTES + 1), "RESPONSE_TOO_LARGE"),
        ("not JSON".into(), "TRANSFORM_FAILED"),
    ] {
        let server = Server::always(reply("200 OK", body)).await;
        let error = call(&server, "url: ORIGIN, method: post, response_transform: $.id").await;
        expect(&error, json!({"/cause/code": cause, "/effect": "applied", "/retryable": false}));
    }
}

#[tokio::test]
async fn an_excerpt_never_ends_in_half_a_secret() {
    let filler = "x".repeat(limits::BODY_EXCERPT_CHARS - 12);
    let broken = format!("HTTP/1.1 400 No\r\ncontent-length: 99\r\n\r\nbad {}", &TOKEN[..11]);
    for answer in [
        reply("400 No", format!("{filler}{TOKEN}{}", filler.repeat(200))),
        reply("400 No", format!("[\"{}\"]", TOKEN.replace('+', r"\u002b"))),
        Answer::SendAndClose(broken.into()),
    ] {
        let server = Server::always(answer).await;
        let error = call(&server, "url: ORIGIN, headers: {K: '${TOKEN}'}").await;
        let body = error["details"]["body"].as_str().unwrap();
        assert!(!body.contains("4f9c") && body.chars().count() <= limits::BODY_EXCERPT_CHARS + 1);
    }
}

#[tokio::test]
async fn a_tool_that_is_annotated_as_not_idempotent_is_sent_once() {
    let tool = "executor: http_client\nannotations: {idempotent: false}\nconfig: {url: ORIGIN}";
    for (head, effect) in [("503 Busy", "unknown"), ("429 Slow\nRetry-After: 0", "none")] {
        let server = Server::always(reply(head, "")).await;
        let error = Project::of_files(&server.origin, &[("t.yaml", tool)]).call(json!({})).await;
        expect(&error, json!({"/effect": effect}));
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_timeout_names_the_time_that_the_request_really_had() {
    // A write keeps all of it, whatever its annotations: no fallback could take it over.
    for (method, milliseconds) in [("get", 0..=100), ("post", 200..=200), ("put", 200..=200)] {
        let server = Server::always(Answer::Send(vec![])).await;
        let tool = format!(
            "executor: http_client\nannotations: {{idempotent: true}}\nfallback: absent\n\
             config: {{url: ORIGIN, method: {method}, timeout: 200ms}}"
        );
        let error = Project::of_files(&server.origin, &[("t.yaml", &tool)]).call(json!({})).await;
        assert!(
            milliseconds.contains(&error["details"]["timeout_ms"].as_u64().unwrap()),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_failed_handshake_says_why() {
    let (server, _) = Server::with_tls(reply("200 OK", "")).await;
    let error = call(&server, "url: ORIGIN").await;
    expect(&error, json!({"/cause/code": "TLS_FAILED"}));
    assert!(error["cause"]["message"].as_str().unwrap().contains("certificate"), "{error}");
}
