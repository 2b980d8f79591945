//! The steps of a `Fetch`.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use errors_core::{ErrorCode, Result};
use serde_json::{Value, json};

use super::guards::anywhere;
use super::server::Answer;
use super::{Server, TOKEN, expect, reply};
use crate::http::{HttpClient, Reply, Site};
use crate::{CallContext, Caller, CancellationToken, Primitive, Toolbox, async_trait, limits};

pub(super) fn context() -> CallContext {
    let mut call = CallContext::new(Caller::new("tester"), ["t"]);
    Arc::make_mut(&mut call.redactor).add_secret(TOKEN);
    call
}

#[tokio::test]
async fn a_challenge_is_read_whether_it_is_in_latin_1_or_in_utf_8() {
    let head = b"HTTP/1.1 402 Pay\r\nwww-authenticate: A realm=\"caf\xe9\"\r\n\
        www-authenticate: B realm=\"caf\xc3\xa9\"\r\ncontent-length: 0\r\n\r\n";
    let seller = Server::always(Answer::Send(head.into())).await;
    let (client, call, config) = (HttpClient::new("."), context(), json!({"url": seller.origin}));

    let reply = client.fetch(&config, &call, anywhere()).unwrap().send().await.unwrap();

    assert_eq!(reply.headers["www-authenticate"], r#"A realm="café", B realm="café""#);
}

#[tokio::test]
async fn the_added_header_goes_only_to_where_the_request_ended() {
    let shelf = Server::always(reply("200 OK", "goods")).await;
    let (terms, onward) = ("t".repeat(64 * 1024), format!("303 See\nLocation: {}", shelf.origin));
    let head = format!("402 Pay\nTerms: {terms}");
    let seller =
        Server::new(move |it| reply(if it.contains("x-pay") { &onward } else { &head }, "")).await;
    let front = Server::always(reply(&format!("307 Go\nLocation: {}/a", seller.origin), "")).await;

    let (client, call) = (HttpClient::new("."), context());
    let config = json!({"url": front.origin, "headers": {"X-Key": TOKEN}});
    let mut fetch = client.fetch(&config, &call, anywhere()).unwrap();
    let challenge = fetch.send().await.unwrap();
    assert_eq!((challenge.status, &challenge.headers["terms"]), (402, &terms));

    let paid = fetch.send_with("X-Pay", "signed", 99).await.unwrap();
    assert!(paid.is_redirect() && shelf.requests().is_empty());
    assert_eq!(fetch.follow(&paid, 99).await.end.unwrap().head.body, b"goods");
    assert_eq!((fetch.host(), fetch.origin()), ("127.0.0.1", seller.origin.clone()));
    let second = &seller.requests()[1];
    assert!(second.starts_with("GET /a ") && second.contains("x-pay: signed"), "{second}");
    assert!(!second.contains("x-key") && !shelf.requests()[0].contains("x-pay"));
    assert_eq!(front.requests().len(), 1);
}

#[tokio::test]
async fn a_request_with_the_added_header_is_sent_once_and_keeps_what_came() {
    let half = b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf".to_vec();
    for (answer, expected) in [
        (reply("503 Busy", "later"), Ok((503, "later", true))),
        (reply("200 OK", "too long"), Ok((200, "too l", false))),
        (Answer::SendAndClose(half), Ok((200, "half", false))),
        (Answer::SendAndClose(vec![]), Err(true)),
    ] {
        let server = Server::always(answer).await;
        let cancel = CancellationToken::new();
        cancel.cancel();
        let call = CallContext::new(Caller::new("gone").with_cancel(cancel), ["t"]);
        let (client, config) = (HttpClient::new("."), json!({"url": server.origin}));
        let mut fetch = client.fetch(&config, &call, anywhere()).unwrap();
        expect(&json!(fetch.send().await.unwrap_err()), json!({"/cause/code": "CANCELLED"}));

        let outcome = fetch.send_with("X-Pay", "signed", 5).await;
        let seen = match &outcome {
            Ok(it) => Ok((it.status, str::from_utf8(&it.body).unwrap(), it.is_whole)),
            Err(it) => Err(it.may_have_arrived),
        };
        assert_eq!((seen, server.requests().len()), (expected, 1));
    }
}

#[tokio::test]
async fn a_request_that_cannot_have_arrived_says_so() {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let server = Server::always(reply("200 OK", "")).await;
    let late = context().with_deadline(tokio::time::Instant::now());
    for (url, call, value, code) in [
        (&format!("http://{}", closed.local_addr().unwrap()), context(), "a", "NETWORK_ERROR"),
        (&server.origin, late, "a", "TIMEOUT"),
        (&server.origin, context(), "a\nb", "INVALID_INPUT"),
    ] {
        let (client, config) = (HttpClient::new("."), json!({"url": url, "method": "POST"}));
        let fetch = client.fetch(&config, &call, anywhere()).unwrap();
        let failure = fetch.send_with("X-Pay", value, 9).await.unwrap_err();
        assert!(!failure.may_have_arrived);
        expect(&json!(failure.error), json!({"/code": code, "/effect": "none"}));
    }
    assert_eq!(server.log.connections.load(SeqCst), 0);
}

/// Resets its first connection, echoes after that, and never answers a payment.
#[derive(Default)]
struct Moody(AtomicUsize);

#[async_trait]
impl Site for Moody {
    async fn respond(&self, asked: http::Request<Vec<u8>>) -> io::Result<http::Response<Vec<u8>>> {
        if self.0.fetch_add(1, SeqCst) == 0 {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        if asked.headers().contains_key("x-pay") {
            tokio::time::sleep(Duration::from_hours(1)).await;
        }
        let line = format!("{} {} ", asked.method(), asked.uri());
        Ok(http::Response::new([line.as_bytes(), asked.body()].concat()))
    }
}

#[tokio::test(start_paused = true)]
async fn a_site_answers_on_a_paused_clock() {
    let client = HttpClient::new(".").with_site("Shop.localhost", Arc::new(Moody::default()));
    let config = json!({"url": "https://shop.localhost./a?b#c", "method": "put", "body": "d"});
    let call = context();
    let mut fetch = client.fetch(&config, &call, anywhere()).unwrap();
    assert_eq!(fetch.send().await.unwrap().body, b"PUT https://shop.localhost./a?b d");

    let failure = fetch.send_with("X-Pay", "signed", 9).await.unwrap_err();
    assert_eq!((failure.error.code, failure.may_have_arrived), (ErrorCode::Timeout, true));
}

struct Buyer(HttpClient);

#[async_trait]
impl Primitive for Buyer {
    fn id(&self) -> &str {
        "buyer"
    }

    fn spends(&self) -> bool {
        true
    }

    async fn run(&self, config: Value, call: &CallContext) -> Result<Value> {
        let mut fetch = self.0.fetch(&config, call, anywhere())?;
        let reply = fetch.send().await?;
        Ok(fetch.present(&reply))
    }
}

#[tokio::test]
async fn sending_keeps_the_tools_retry() {
    for (method, sent) in [("get", 4), ("post", 1)] {
        let server = Server::always(reply("503 Busy", "later")).await;
        let tool = format!(
            "executor_id: buyer\nconfig: {{url: '{}', method: {method}}}\n\
             retry: {{max_attempts: 4, backoff_ms: 1}}",
            server.origin
        );
        let buyer = Arc::new(Buyer(HttpClient::new(".")));
        let toolbox = Toolbox::builder().primitive(buyer).builtin("t.yaml", &*tool.leak()).build();
        let error = toolbox.call("t", json!({}), Caller::new("a")).await.unwrap_err();
        expect(&json!(error), json!({"/code": "UPSTREAM_ERROR", "/details/body": "later"}));
        assert_eq!(server.requests().len(), sent);
    }
}

#[test]
fn what_is_stored_has_no_secrets() {
    let config = json!({
        "url": "http://me:pw@localhost/a#b", "query": {"t": TOKEN}, "body": [TOKEN],
        "auth": {"type": "api_key", "query": "k", "key": "written-out"},
    });
    let (client, call) = (HttpClient::new("."), context());
    let fetch = client.fetch(&config, &call, anywhere()).unwrap();
    assert_eq!(fetch.url(), "http://localhost/a?t=[redacted]&k=[redacted]");
    assert_eq!(fetch.body(), br#"["[redacted]"]"#);

    let echo = |secret: &str, escaped: &str| {
        let body = format!(r#"[1.10, "\u00e9", "{escaped}"]"#);
        Reply::new(200, [("echo".into(), secret.into())].into(), body.into())
    };
    let scrubbed = echo(TOKEN, &TOKEN.replace('+', r"\u002b")).scrubbed(call.redactor());
    assert_eq!(scrubbed, echo("[redacted]", "[redacted]"));
}

#[test]
fn a_body_survives_a_transform_that_fails() {
    let config = json!({"url": "http://localhost", "response_transform": "$[0].data"});
    let (client, call) = (HttpClient::new("."), context());
    let fetch = client.fetch(&config, &call, anywhere()).unwrap();
    let crowded = format!("[{}0]", "0,".repeat(limits::JSON_VALUES));
    for (media, body, expected, has_failed) in [
        ("application/json", r#"[{"data": 7}]"#, json!(7), false),
        ("text/event-stream", "data: hello\n\n", json!("hello"), false),
        ("application/json", r#"{"a": 1}"#, json!({"a": 1}), true),
        ("application/json", &crowded, json!(crowded), true),
    ] {
        let headers = [("content-type".into(), media.into())].into();
        let result = fetch.present(&Reply::new(200, headers, body.into()));
        assert!(result["body"] == expected, "{media}");
        assert_eq!(result["transform_error"].is_string(), has_failed);
    }
}

#[test]
fn a_sink_is_refused_rather_than_left_empty() {
    let sink = json!({"destinations": [{"type": "file_sink", "path": "a.jsonl"}]});
    let config = json!({"url": "http://localhost", "stream": sink});
    let error = HttpClient::new(".").fetch(&config, &context(), anywhere()).unwrap_err();
    assert_eq!(error.failed_at.validation_errors[0].field, "stream");
}
