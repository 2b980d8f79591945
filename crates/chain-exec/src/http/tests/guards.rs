//! What a guard is asked, and what its refusal stops.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use errors_core::{ErrorCode, Result, ToolChainError};
use serde_json::json;

use super::fetching::context;
use super::server::Answer;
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
async fn requests_under_one_guard_share_a_connection_unless_it_has_been_idle() {
    let server = Server::always(reply("200 OK", "")).await;
    let config = json!({"url": server.origin.replace("127.0.0.1", "localhost")});
    let (client, call, first) = (HttpClient::new("."), context(), anywhere());
    let connections_after_buying = async |guard| {
        let mut fetch = client.fetch(&config, &call, guard).unwrap();
        fetch.send().await.unwrap();
        fetch.send_with("X-Pay", "signed", 9).await.unwrap();
        server.log.connections.load(SeqCst)
    };
    assert_eq!(connections_after_buying(Arc::clone(&first)).await, 1);
    assert_eq!(connections_after_buying(Arc::clone(&first)).await, 1);
    assert_eq!(connections_after_buying(anywhere()).await, 2);

    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!(connections_after_buying(first).await, 3);
}

#[tokio::test]
async fn a_payment_is_not_sent_on_a_connection_that_the_seller_closed_unannounced() {
    let bytes = b"HTTP/1.1 402 Pay\r\ncontent-length: 0\r\n\r\n".to_vec();
    let server = Server::always(Answer::SendAndClose(bytes)).await;
    let (client, call, config) = (HttpClient::new("."), context(), json!({"url": server.origin}));
    let mut fetch = client.fetch(&config, &call, anywhere()).unwrap();
    fetch.send().await.unwrap();

    // A payment is signed and stored meanwhile.
    tokio::time::sleep(Duration::from_millis(5)).await;
    assert_eq!(fetch.send_with("X-Pay", "signed", 9).await.unwrap().status, 402);
    assert_eq!(server.log.connections.load(SeqCst), 2);
}
