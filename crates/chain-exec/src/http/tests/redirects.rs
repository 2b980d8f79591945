//! Which redirects are followed, and with what.

use serde_json::json;

use super::server::Answer;
use super::{Server, call, expect, reply};
use crate::limits;

const CREDENTIALS: &str = "auth: {type: bearer, token: written-out}, headers: {X-Key: '${TOKEN}'}";

async fn redirecting(status: u16, location: &str) -> Server {
    let head = format!("{status} Moved\nLocation: {location}");
    Server::new(move |it| reply(if it.contains(" /new") { "200 OK" } else { &head }, "")).await
}

#[tokio::test]
async fn the_same_origin_gets_the_credentials() {
    for (status, start, has_body) in [(307, "POST /new", true), (303, "GET /new", false)] {
        let server = redirecting(status, "/new").await;
        let config = format!("url: ORIGIN, method: post, body: parcel, {CREDENTIALS}");
        expect(&call(&server, &config).await, json!({"/status_code": 200}));
        let second = &server.requests()[1];
        assert!(second.starts_with(start) && second.contains("written-out"), "{second}");
        assert_eq!(second.ends_with("parcel"), has_body);
    }
}

#[tokio::test]
async fn another_origin_gets_no_header() {
    let other = Server::always(reply("200 OK", "there")).await;
    let server = redirecting(302, &format!("{}/file", other.origin)).await;
    let result = call(&server, &format!("url: ORIGIN, {CREDENTIALS}")).await;
    expect(&result, json!({"/body": "there"}));
    let seen = &other.requests()[0];
    assert!(!["authorization", "x-key", "referer"].iter().any(|it| seen.contains(it)), "{seen}");
}

#[tokio::test]
async fn a_redirect_that_would_carry_a_body_or_a_key_away_is_not_followed() {
    let other = Server::always(reply("200 OK", "")).await;
    for (status, target, keys) in [
        (307, "/", "method: post, body: parcel"),
        (302, "/?k=tok%2fen%2b4f9c%202e7b", "query: {k: '${TOKEN}'}"),
        (302, "/?k=written-out", "auth: {type: api_key, query: k, key: written-out}"),
    ] {
        let server = redirecting(status, &format!("{}{target}", other.origin)).await;
        let error = call(&server, &format!("url: ORIGIN, {keys}")).await;
        expect(&error, json!({"/cause/code": "REDIRECT_NOT_FOLLOWED", "/effect": "none"}));
    }
    assert_eq!(other.requests(), [""; 0]);
}

#[tokio::test]
async fn a_loop_ends() {
    let server = redirecting(302, "/again").await;
    expect(&call(&server, "url: ORIGIN").await, json!({"/cause/code": "REDIRECT_NOT_FOLLOWED"}));
    assert_eq!(server.requests().len(), limits::REDIRECTS + 1);
}

#[tokio::test]
async fn a_failure_after_a_redirect_leaves_the_first_request_in_doubt() {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let missing = Server::always(reply("404 No", "")).await;
    let rude = Server::always(Answer::SendAndClose(vec![])).await;
    for target in
        [&format!("http://{}", closed.local_addr().unwrap()), &missing.origin, &rude.origin]
    {
        let server = redirecting(303, target).await;
        let error = call(&server, "url: ORIGIN, method: post").await;
        expect(&error, json!({"/effect": "unknown", "/retryable": false}));
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_write_is_neither_repeated_nor_dropped_by_a_redirect() {
    for (status, method) in [(302, "patch"), (301, "patch"), (301, "post")] {
        let server = redirecting(status, "/new").await;
        let error = call(&server, &format!("url: ORIGIN, method: {method}, body: parcel")).await;
        expect(&error, json!({"/cause/code": "REDIRECT_NOT_FOLLOWED", "/effect": "unknown"}));
        assert_eq!(server.requests().len(), 1);
    }
}

/// A host on the internet, as far as a redirect can tell.
struct Remote(String);

#[async_trait::async_trait]
impl crate::http::Site for Remote {
    async fn respond(&self, _: http::Request<Vec<u8>>) -> std::io::Result<http::Response<Vec<u8>>> {
        Ok(http::Response::builder()
            .status(302)
            .header("location", &self.0)
            .body(Vec::new())
            .unwrap())
    }
}

#[tokio::test]
async fn a_remote_host_leads_to_no_address_inside() {
    // The sender's name hides nothing from a check of spellings, so only its address can tell.
    for target in ["http://localhost:9/", "http://127.0.0.2:9/"] {
        let site = std::sync::Arc::new(Remote(target.to_owned()));
        let client = crate::HttpClient::new(".").with_site("remote.localhost", site);
        let manifest = "executor_id: http_client\nconfig: {url: 'http://remote.localhost/'}";
        let toolbox = crate::Toolbox::builder()
            .primitive(std::sync::Arc::new(client))
            .builtin("t.yaml", manifest)
            .build();
        let error = toolbox.call("t", json!({}), crate::Caller::new("tester")).await.unwrap_err();
        assert_eq!(json!(error)["cause"]["code"], "REDIRECT_NOT_FOLLOWED", "{target}");
    }
}
