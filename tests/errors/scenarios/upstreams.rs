//! The server behind an HTTP tool is down, slow, hostile or talkative.

use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use errors_core::ErrorCode::*;
use serde_json::{Value, json};
use tests::{ClosedPort, Json, Reply, Request, Upstream};
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ServerConfig, ServerConnection};

use super::Place;
use crate::scenario::Scenario;
use crate::scene::Scene;

const API: Place = (&["api", "http_client"], Some(".ai/tools/api.yaml"));

pub(super) fn all() -> Vec<Scenario> {
    let in_doubt = || json!({"effect": "unknown", "retryable": false});
    vec![
        Scenario::new(NetworkError, "an API's port is closed", API, |scene| {
            let port = ClosedPort::reserve();
            call(scene, port.url(), "method: post")
        })
        .has(json!({"details": {"error_type": "connect"}})),
        Scenario::new(NetworkError, "an API's name does not resolve", API, |scene| {
            // A label this long cannot be put in a query, so no name server is asked.
            call(scene, format!("http://{}.invalid", "a".repeat(64)), "method: post")
        })
        .has(json!({"details": {"error_type": "dns"}})),
        Scenario::new(NetworkError, "an API's certificate is self-signed", API, |scene| {
            call(scene, self_signed_server(), "")
        })
        .has(json!({"details": {"error_type": "tls"}})),
        Scenario::new(NetworkError, "an API hangs up on a GET", API, |scene| {
            ask(scene, "", |_| Reply::HangUp)
        })
        .has(json!({"details": {"error_type": "reset"}})),
        Scenario::new(NetworkError, "an API hangs up on a POST", API, |scene| {
            ask(scene, "method: post", |_| Reply::HangUp)
        })
        .has(in_doubt()),
        Scenario::new(NetworkError, "an API outlasts each attempt", API, |scene| {
            ask(scene, "attempt_timeout: 200ms", |_| Reply::Never)
        })
        .has(json!({"details": {"error_type": "timeout", "timeout_ms": 200}})),
        Scenario::new(Timeout, "an API never answers a GET", API, |scene| {
            ask(scene, "timeout: 1", |_| Reply::Never)
        })
        .has(json!({"details": {"timeout_ms": 1000}})),
        Scenario::new(Timeout, "an API never answers a POST", API, |scene| {
            ask(scene, "timeout: 2, method: post", |_| Reply::Never)
        })
        .has(in_doubt()),
        Scenario::new(UpstreamError, "an API answers 401 and quotes the request", API, |scene| {
            let error = ask(scene, "", |it| Reply::With("401 Unauthorized", it.head.clone()));
            assert!(error["details"]["body"].text().contains("[redacted]"), "{error:#}");
            error
        })
        .has(json!({"category": "permission", "details": {"status_code": 401}})),
        Scenario::new(UpstreamError, "an API answers 503 to a GET", API, |scene| {
            ask(scene, "", unavailable)
        })
        .has(json!({"retryable": true, "details": {"status_code": 503, "body": "Later"}})),
        Scenario::new(UpstreamError, "an API answers 503 to a POST", API, |scene| {
            ask(scene, "method: post", unavailable)
        })
        .has(in_doubt()),
        Scenario::new(RateLimitExceeded, "an API answers 429", API, |scene| {
            let head = "429 Too Many Requests\nretry-after: 90\nratelimit-policy: p;q=5;w=60";
            ask(scene, "", move |_| Reply::With(head, String::new()))
        })
        .has(json!({"details": {"limit": 5, "window": "60s", "retry_after": 90}})),
        Scenario::new(CircuitOpen, "an API has failed three calls in a row", API, |scene| {
            ask(scene, "", unavailable);
            [(); 3].map(|()| scene.fail("api", json!({})))[2].take()
        }),
        Scenario::new(PermissionDenied, "a stream's sink would replace the policy", API, |scene| {
            let sink = "stream: {destinations: [{type: file_sink, path: .ai/policy.yaml}]}";
            ask(scene, sink, unavailable)
        }),
    ]
}

fn unavailable(_: &Request) -> Reply {
    Reply::With("503 Service Unavailable", "Later".into())
}

fn ask(
    scene: &mut Scene,
    keys: &str,
    server: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Value {
    call(scene, Upstream::new(server).url(), keys)
}

/// Calls a tool that has secrets in its URL and its credential, and `keys` in its config too.
fn call(scene: &mut Scene, origin: String, keys: &str) -> Value {
    let secrets = "url: '${PLANTED_API_URL}', auth: {type: bearer, token: '${PLANTED_TOKEN}'}";
    let config = format!("config: {{{secrets}, {keys}}}");
    scene.tool("api", &format!("executor_id: http_client\n{config}\nretry: {{backoff_ms: 1}}\n"));
    scene.api_origin = origin;
    scene.fail("api", json!({}))
}

fn self_signed_server() -> String {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "it picks the one provider that the workspace builds")]
    let config = ServerConfig::builder().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![identity.cert.into()], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("https://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            // The client breaks the handshake off.
            ServerConnection::new(Arc::clone(&config)).unwrap().complete_io(&mut stream).ok();
        }
    });
    origin
}
