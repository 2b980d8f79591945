//! The HTTP sender against loopback servers that misbehave.

use std::io::{Read, Seek};
use std::sync::atomic::{AtomicUsize, Ordering};

use errors_core::{Category, ErrorCode, ToolChainError};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

use super::*;

const SECRETS: [&str; 9] = [
    "pass-word-1",
    "path-key-22",
    "query/key-333",
    "query%2Fkey-333",
    "usr9",
    "p4th",
    "q!7",
    "b4re",
    // The credentials, as the `Authorization` header has them.
    "dXNyOTpwYXNzLXdvcmQtMQ",
];

fn url(scheme: &str, port: u16) -> String {
    let target = "/v2/path-key-22/p4th?api-key=query%2Fkey-333&k=q!7&b4re";
    format!("{scheme}://usr9:pass-word-1@127.0.0.1:{port}{target}")
}

fn echo() -> String {
    format!("{} and {}, xp4thx, k%3Dq!7", url("http", 1), SECRETS.join(" "))
}

fn assert_no_secret(shown: &str) {
    assert!(!SECRETS.iter().any(|secret| shown.contains(secret)), "{shown}");
}

fn response(head: &str, body: impl ToString) -> Option<String> {
    let body = body.to_string();
    Some(format!(
        "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    ))
}

/// Gives each connection `reply`, or nothing at all. Returns the port and a count of connections.
async fn serve(reply: Option<String>) -> (u16, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, count) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&count);
    tokio::spawn(async move {
        loop {
            let (mut stream, _) = listener.accept().await.unwrap();
            counted.fetch_add(1, Ordering::SeqCst);
            stream.read_u8().await.unwrap();
            // The client may hang up first, which is what some cases are about.
            if let Some(reply) = &reply {
                stream.write_all(reply.as_bytes()).await.ok();
                stream.shutdown().await.ok();
            }
            stream.read_to_end(&mut Vec::new()).await.ok();
        }
    });
    (port, count)
}

/// The error of one call. Checks that no secret is in it, nor in the log at any level.
async fn failure(scheme: &str, port: u16, timeout: Duration) -> ToolChainError {
    let (mut log, _logging) = capture_log();

    let endpoint = Endpoint::http("main", &url(scheme, port), timeout).unwrap();
    let mut shown = format!("{endpoint:?}");
    let cluster = Cluster::new(Network::Localnet, [endpoint], Commitment::Confirmed);
    let error = cluster.balances(stranger(), &[]).await.unwrap_err();

    shown += &format!("{cluster:?} {error} {error:?} {}", json!(error));
    log.rewind().unwrap();
    log.read_to_string(&mut shown).unwrap();
    assert!(shown.contains("hyper_util::client"), "the libraries' log is missing: {shown}");
    assert_no_secret(&shown);
    assert_eq!(error.details["rpc_endpoint"], format!("{scheme}://127.0.0.1:{port}"));
    assert_eq!(error.details["rpc_name"], "main");
    error
}

#[tokio::test]
async fn each_bad_reply_is_classified_after_one_request() {
    use ErrorCode::{NetworkError, RateLimitExceeded, RpcError};
    let echo = echo();
    let redirect = format!("307 Moved\r\nlocation: {}", url("http", 1));
    let refusal = |code: i64| response("200 OK", json!({"error": {"code": code, "message": echo}}));
    let cut_short = "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{".to_owned();
    for (reply, code, retryable, detail, value) in [
        (Some(String::new()), NetworkError, true, "error_type", json!("reset")),
        (Some(cut_short), NetworkError, true, "error_type", json!("reset")),
        (
            response("429 Slow\r\nretry-after: 7", &echo),
            RateLimitExceeded,
            true,
            "retry_after",
            json!(7),
        ),
        (response("503 Down", &echo), RpcError, true, "status_code", json!(503)),
        (response("404 Gone", &echo), RpcError, false, "status_code", json!(404)),
        (response(&redirect, &echo), RpcError, false, "status_code", json!(307)),
        (refusal(-32005), RpcError, true, "rpc_code", json!(-32005)),
        (refusal(-32602), RpcError, false, "rpc_code", json!(-32602)),
        (response("200 OK", &echo), RpcError, true, "rpc_code", Value::Null),
        (response("200 OK", "{}"), RpcError, true, "rpc_code", Value::Null),
        (response("200 OK", json!({"result": echo})), RpcError, true, "rpc_code", Value::Null),
        (response("200 OK", " ".repeat(5 << 20)), RpcError, false, "rpc_code", Value::Null),
    ] {
        let (port, connections) = serve(reply).await;
        let error = failure("http", port, Duration::from_secs(60)).await;
        assert_eq!(
            (error.code, error.retryable, &error.details[detail]),
            (code, retryable, &value),
            "{error}"
        );
        assert_eq!(connections.load(Ordering::SeqCst), 1, "{error}");
    }
}

#[tokio::test]
async fn a_rate_limit_in_the_body_of_a_success_is_tried_again_and_then_reported() {
    let refusal = response("200 OK", json!({"error": {"code": 429, "message": echo()}}));
    let (port, connections) = serve(refusal).await;
    let error = failure("http", port, Duration::from_secs(60)).await;
    assert_eq!((error.code, error.retryable), (ErrorCode::RateLimitExceeded, true));
    assert_eq!(connections.load(Ordering::SeqCst), 4);
}

#[tokio::test]
async fn a_url_echoed_inside_a_result_is_scrubbed() {
    let result = json!({"value": [{"err": {"Novel": echo()}, "logs": [echo()]}], "data": "Av2/v2"});
    let (port, _) = serve(response("200 OK", json!({"result": result}))).await;
    let endpoint = Endpoint::http("main", &url("http", port), Duration::from_secs(60)).unwrap();
    let node = crate::rpc::Node::new(endpoint, Network::Localnet);
    let seen: Value = node.client.send(RpcRequest::GetTransaction, json!([])).await.unwrap();
    assert_no_secret(&seen.to_string());
    assert_eq!(seen["data"], result["data"]);
}

#[tokio::test]
async fn a_refused_key_is_a_matter_of_permission() {
    let (port, _) = serve(response("401 Who", "")).await;
    let error = failure("http", port, Duration::from_secs(60)).await;
    assert_eq!((error.category, error.retryable), (Category::Permission, false));
}

#[tokio::test]
async fn transport_failures_have_their_type() {
    // Bound and not listening, so that the port is ours and refuses.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    for (scheme, port, timeout_ms, error_type) in [
        ("http", closed.local_addr().unwrap().port(), 60_000, "connect"),
        ("https", serve(response("400 Plain", "")).await.0, 60_000, "tls"),
        ("http", serve(None).await.0, 50, "timeout"),
    ] {
        let error = failure(scheme, port, Duration::from_millis(timeout_ms)).await;
        assert_eq!((error.code, error.retryable), (ErrorCode::NetworkError, true));
        assert_eq!(error.details["error_type"], error_type);
        assert_eq!(error.details["timeout_ms"], timeout_ms);
    }
}

#[tokio::test]
async fn a_good_reply_is_read() {
    let (port, _) = serve(response("200 OK", json!({"result": Network::Mainnet.genesis()}))).await;
    let error = failure("http", port, Duration::from_secs(60)).await;
    assert_eq!(error.details["endpoint_network"], "mainnet-beta");
}

#[test]
fn a_bad_url_is_refused_without_being_quoted() {
    for url in
        ["", "localhost:8899/path-key-22", "ws://localhost/path-key-22", "http://[path-key-22"]
    {
        let error = Endpoint::http("main", url, Endpoint::DEFAULT_TIMEOUT).unwrap_err();
        assert_eq!(error.code, ErrorCode::ConfigValidationError);
        assert!(!format!("{error:?}").contains("path-key-22"));
    }
}
