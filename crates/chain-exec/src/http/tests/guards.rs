//! What a guard is asked, and what its refusal stops.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use errors_core::{ErrorCode, Result, ToolChainError};
use serde_json::json;
use tokio::time::timeout;

use super::fetching::context;
use super::{Server, reply};
use crate::Primitive;
use crate::http::{Guard, HttpClient};

struct Rule<F>(F);

impl<F: Fn(&str, Option<IpAddr>) -> bool + Send + Sync + 'static> Guard for Rule<F> {
    fn admit(&self, host: &str, address: Option<IpAddr>) -> Result<()> {
        if self.0(host, address) { Ok(()) } else { Err(refusal()) }
    }
}

fn guard(rule: impl Fn(&str, Option<IpAddr>) -> bool + Send + Sync + 'static) -> Arc<dyn Guard> {
    Arc::new(Rule(rule))
}

pub(super) fn anywhere() -> Arc<dyn Guard> {
    guard(|_, _| true)
}

/// Retryable, so that a retry would leave its mark on it.
fn refusal() -> ToolChainError {
    ToolChainError::new(ErrorCode::PermissionDenied, "not there").with_retryable(true)
}

#[track_caller]
fn assert_refused(error: &ToolChainError) {
    assert_eq!((error.code, &*error.message), (ErrorCode::PermissionDenied, "not there"));
    assert_eq!((&error.details, &error.hint), (&refusal().details, &refusal().hint));
}

#[tokio::test]
async fn a_refused_name_or_address_is_never_connected_to() {
    let server = Server::always(reply("200 OK", "")).await;
    let (client, call) = (HttpClient::new("."), context());
    for host in ["localhost", "127.0.0.1", "[::ffff:127.0.0.1]", "0x7f.1"] {
        let config = json!({"url": server.origin.replace("127.0.0.1", host)});
        let by_name = guard(|_, address| address.is_some());
        let by_address = guard(|_, address| !address.is_some_and(|it| it.is_loopback()));
        for guard in [by_name, by_address] {
            let mut fetch = client.fetch(&config, &call, guard).unwrap();
            assert_refused(&fetch.send().await.unwrap_err());
            let failure = fetch.send_with("X-Pay", "signed", 9).await.unwrap_err();
            assert_refused(&failure.error);
            assert!(!failure.may_have_arrived);
        }
    }
    assert_eq!(server.log.connections.load(SeqCst), 0);
}

#[tokio::test]
async fn each_redirect_is_put_to_the_guard() {
    let other = Server::always(reply("200 OK", "")).await;
    let head = format!("302 Go\nLocation: {}", other.origin.replace("127.0.0.1", "localhost"));
    let server = Server::always(reply(&head, "")).await;
    let (client, call, config) = (HttpClient::new("."), context(), json!({"url": server.origin}));
    let mut fetch = client.fetch(&config, &call, guard(|host, _| host == "127.0.0.1")).unwrap();

    assert_refused(&fetch.send().await.unwrap_err());
    let redirect = fetch.send_with("X-Pay", "signed", 9).await.unwrap();
    assert_refused(&fetch.follow(&redirect, 9).await.end.unwrap_err());
    assert_eq!((server.requests().len(), other.log.connections.load(SeqCst)), (2, 0));
}

#[tokio::test]
async fn an_open_connection_is_no_permission() {
    let server = Server::always(reply("200 OK", "")).await;
    let config = json!({"url": server.origin.replace("127.0.0.1", "localhost")});
    let (client, call) = (HttpClient::new("."), context());
    client.run(config.clone(), &call).await.unwrap();
    let is_open = Arc::new(AtomicBool::new(true));
    let gate = Arc::clone(&is_open);
    let fickle = guard(move |_, address| address.is_none() || gate.load(SeqCst));
    let mut fetch = client.fetch(&config, &call, fickle).unwrap();
    fetch.send().await.unwrap();

    is_open.store(false, SeqCst);
    assert_refused(&fetch.send_with("X-Pay", "signed", 9).await.unwrap_err().error);
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn an_open_connection_is_no_permission_for_a_request_that_could_use_it() {
    let server = Server::always(reply("200 OK", "")).await;
    let config = json!({"url": server.origin.replace("127.0.0.1", "localhost")});
    let (client, call, is_open) =
        (HttpClient::new("."), context(), Arc::new(AtomicBool::new(true)));
    let gate = Arc::clone(&is_open);
    let fickle = guard(move |_, address| address.is_none() || gate.load(SeqCst));
    let mut fetch = client.fetch(&config, &call, fickle).unwrap();
    fetch.send().await.unwrap();

    is_open.store(false, SeqCst);
    assert_refused(&fetch.send().await.unwrap_err());
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn only_requests_that_would_be_retried_share_a_connection() {
    let server = Server::always(reply("200 OK", "")).await;
    let (client, call, ours) = (HttpClient::new("."), context(), anywhere());
    let connections = || server.log.connections.load(SeqCst);
    let (get, post) =
        (json!({"url": server.origin}), json!({"url": server.origin, "method": "POST"}));
    let fetch = |config, guard| client.fetch(config, &call, Arc::clone(guard)).unwrap();

    for _ in 0..3 {
        fetch(&get, &ours).send().await.unwrap();
    }
    assert_eq!(connections(), 1);
    fetch(&get, &ours).send_with("X-Pay", "signed", 9).await.unwrap();
    assert_eq!(connections(), 2);
    fetch(&post, &ours).send().await.unwrap();
    assert_eq!(connections(), 3);
    let another = anywhere();
    fetch(&get, &another).send().await.unwrap();
    assert_eq!(connections(), 4);
}

#[tokio::test]
async fn a_connection_that_is_not_used_again_is_closed() {
    let server = Server::always(reply("200 OK", "")).await;
    let (client, call, config) = (HttpClient::new("."), context(), json!({"url": server.origin}));
    client.fetch(&config, &call, anywhere()).unwrap().send().await.unwrap();

    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(11)).await;
    tokio::time::resume();

    timeout(Duration::from_mins(1), server.log.left.notified()).await.unwrap();
}
