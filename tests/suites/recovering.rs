//! Retries, breakers and fallbacks, with the requests counted at the server.

use serde_json::json;
use tests::{ClosedPort, Json, Project, Reply, Upstream};

/// A server that answers 503 to its first `failures` requests.
fn failing(failures: usize) -> Upstream {
    Upstream::new(move |request| match request.earlier < failures {
        true => Reply::With("503 Service Unavailable", "down".into()),
        false => Reply::With("200 OK", "up".into()),
    })
}

fn tool(project: &Project, name: &str, method: &str, url: &str, more: &str) {
    let config = format!("config: {{method: {method}, url: '{url}', retry: {{backoff_ms: 1}}}}");
    let manifest = format!("executor_id: http_client\n{config}\n{more}\n");
    project.configure(&format!("tools/{name}.yaml"), &manifest);
}

#[test]
fn a_get_is_tried_three_times() {
    let (project, recovers, stays_down) = (Project::new(), failing(2), failing(usize::MAX));
    tool(&project, "recovers", "GET", &recovers.url(), "");
    tool(&project, "stays_down", "GET", &stays_down.url(), "");
    let mut client = project.serve();

    assert_eq!(client.call("recovers", json!({})).result()["body"], "up");
    let error = client.call("stays_down", json!({})).error("UPSTREAM_ERROR");
    assert_eq!(error["details"]["attempts"].items().len(), 3);
    assert_eq!((recovers.requests().len(), stays_down.requests().len()), (3, 3));
}

#[test]
fn an_open_breaker_sends_nothing() {
    let (project, api) = (Project::new(), failing(usize::MAX));
    tool(&project, "api", "GET", &api.url(), "circuit_breaker: {recovery_timeout: 1h}");
    let mut client = project.serve();

    for _ in 0..3 {
        client.call("api", json!({})).error("UPSTREAM_ERROR");
    }
    client.call("api", json!({})).error("CIRCUIT_OPEN");
    assert_eq!(api.requests().len(), 9);
}

#[test]
fn after_its_rest_a_breaker_sends_one_probe_and_a_good_one_closes_it() {
    let (project, api) = (Project::new(), failing(4));
    let breaker = "circuit_breaker: {failure_threshold: 1, recovery_timeout: 50ms}";
    tool(&project, "api", "GET", &api.url(), breaker);
    let mut client = project.serve();
    let mut next_that_is_sent = || loop {
        let answer = client.call("api", json!({}));
        if answer.is_success() || answer.failure()["code"] != "CIRCUIT_OPEN" {
            return (answer.is_success(), api.requests().len());
        }
    };

    let calls = [(); 4].map(|()| next_that_is_sent());
    assert_eq!(calls, [(false, 3), (false, 4), (true, 5), (true, 6)]);
}

#[test]
fn fallbacks_are_tried_in_order_until_one_answers() {
    let (project, servers) = (Project::new(), [usize::MAX, usize::MAX, 0, 0].map(failing));
    tool(&project, "api", "GET", &servers[0].url(), "fallback: [second, third, fourth]");
    for (name, server) in ["second", "third", "fourth"].iter().zip(&servers[1..]) {
        tool(&project, name, "GET", &server.url(), "expose: false");
    }

    let result = project.serve().call("api", json!({})).result();
    result.assert_has(json!({"body": "up", "served_by": "third"}));
    assert_eq!(servers.map(|server| server.requests().len()), [3, 3, 1, 0]);
}

#[test]
fn a_post_that_arrived_is_neither_repeated_nor_handed_on() {
    let hangs_up = Upstream::new(|_| Reply::HangUp);
    for (api, code) in [(failing(1), "UPSTREAM_ERROR"), (hangs_up, "NETWORK_ERROR")] {
        let (project, backup) = (Project::new(), failing(0));
        tool(&project, "api", "POST", &api.url(), "fallback: [backup]");
        tool(&project, "backup", "POST", &backup.url(), "");

        let error = project.serve().call("api", json!({})).error(code);
        error.assert_has(json!({"effect": "unknown", "retryable": false}));
        assert_eq!((api.requests().len(), backup.requests().len()), (1, 0));
    }
}

#[test]
fn a_post_that_never_arrived_is_handed_on() {
    let (project, closed, backup) = (Project::new(), ClosedPort::reserve(), failing(0));
    tool(&project, "api", "POST", &closed.url(), "fallback: [backup]");
    tool(&project, "backup", "POST", &backup.url(), "");

    assert_eq!(project.serve().call("api", json!({})).result()["served_by"], "backup");
    assert_eq!(backup.requests().len(), 1);
}
