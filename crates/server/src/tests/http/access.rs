use super::*;
use crate::{HostName, Origin};

#[tokio::test]
async fn the_token_decides_the_agent_on_each_request() {
    let site = Site::start().await;
    for era in ERAS {
        assert_eq!(ran_for(site.call(era, "ada", json!({})).await).await, "ada");
        let call = site.call(era, "ben", json!({})).await;
        let again = || call.try_clone().unwrap();

        site.tokens.is_down.store(true, Ordering::SeqCst);
        let outage = again().send().await.unwrap();
        assert_eq!(outage.status(), 503);
        assert!(outage.headers().contains_key("retry-after"));
        site.tokens.is_down.store(false, Ordering::SeqCst);
        assert_eq!(ran_for(again()).await, "ben");

        site.tokens.agents.lock().unwrap().remove("ben");
        assert_eq!(status(again()).await, 401);
        site.tokens.agents.lock().unwrap().insert("ben", "ben");
    }
}

#[tokio::test]
async fn a_request_that_is_held_back_does_not_outlast_its_token() {
    let (site, body) = (Site::start().await, hold(json!({})).to_string());
    let mut held = site.awaiting(&body).await;
    site.tokens.agents.lock().unwrap().remove("ada");
    tokio::time::sleep(Duration::from_millis(100)).await;
    held.write_all(body.as_bytes()).await.unwrap();
    assert!(rest(held).await.contains("401 Unauthorized"));
}

#[tokio::test]
async fn anything_but_one_known_bearer_token_is_401() {
    let site = Site::start().await;
    let wrong: [&[&str]; 6] = [
        &[],
        &["ada"],
        &["Basic ada"],
        &["Bearer"],
        &["Bearer eve"],
        &["Bearer ada", "Bearer ben"],
    ];
    for method in [Method::POST, Method::GET, Method::DELETE] {
        for values in wrong {
            let request = site.request(method.clone()).json(&hold(json!({})));
            let request =
                values.iter().fold(request, |it, &value| it.header("authorization", value));
            let refusal = request.send().await.unwrap();
            assert_eq!(refusal.status(), 401, "{values:?}");
            assert!(refusal.headers()["www-authenticate"].as_bytes().starts_with(b"Bearer"));
            assert!(refusal.text().await.unwrap().contains("was not run"));
        }
    }
    let in_lower_case = site.request(Method::POST).header("authorization", "bearer ada");
    assert_eq!(ran_for(in_lower_case.json(&hold(json!({})))).await, "ada");
}

#[tokio::test]
async fn a_session_serves_its_agent_on_any_server_and_no_other_agent() {
    let (site, other) = (Site::start().await, Site::start().await);
    other.tokens.agents.lock().unwrap().insert("renewed", "ada");
    let session = site.session("ada").await;
    assert_ne!(session, site.session("ada").await);
    let call = |token, id: &str| other.post(token, &hold(json!({}))).header("mcp-session-id", id);

    assert_eq!(ran_for(call("renewed", &session)).await, "ada");
    for (token, id) in [("ben", &session[..]), ("ada", &session[..32]), ("ada", "made-up")] {
        assert_eq!(status(call(token, id)).await, 404);
        let stream = site.request(Method::GET).bearer_auth(token).header("mcp-session-id", id);
        assert_eq!(status(stream).await, 404);
    }
}

#[tokio::test]
async fn a_stream_tells_of_changes_outlasts_an_outage_and_ends_with_its_token() {
    for era in ERAS {
        let site = Site::start().await;
        let mut stream = site.stream(era, "ada").await;
        site.tokens.is_down.store(true, Ordering::SeqCst);
        let (mut lookups, so_far) =
            (site.tokens.lookups.subscribe(), *site.tokens.lookups.borrow());
        lookups.wait_for(|&count| count >= so_far + 2).await.unwrap();
        site.tokens.is_down.store(false, Ordering::SeqCst);

        let tools = site.project.path().join(".ai/tools");
        std::fs::create_dir_all(&tools).unwrap();
        std::fs::write(tools.join("new.yaml"), "executor_id: hold").unwrap();
        let mut heard = String::new();
        while !heard.contains("notifications/tools/list_changed") {
            heard += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
        }

        site.tokens.agents.lock().unwrap().remove("ada");
        stream.text().await.unwrap();
    }
}

#[tokio::test]
async fn a_list_is_not_for_a_shared_cache() {
    let site = Site::start().await;
    let answer = site.ask("ada", "tools/list", json!({})).send().await.unwrap();
    assert_eq!(answer.json::<Value>().await.unwrap()["result"]["cacheScope"], "private");
}

#[tokio::test]
async fn host_and_origin_must_be_ours() {
    let site = Site::start().await;
    let own = format!("http://localhost:{}", site.address.port());
    for (name, value, expected) in [
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "PAY.example.com", 200),
        ("host", "pay.example.com:8443", 200),
        ("host", "other.example.com", 403),
        ("host", "localhost.example.com", 403),
        ("host", "other.example.com@localhost", 403),
        ("origin", &own, 200),
        ("origin", "https://app.example.com", 200),
        ("origin", "http://app.example.com", 403),
        ("origin", "https://app.example.com:8443", 403),
        ("origin", "http://localhost:1", 403),
        ("origin", "null", 403),
    ] {
        let request = site.post("ada", &hold(json!({}))).header(name, value);
        assert_eq!(status(request).await, expected, "{name}: {value}");
    }
}

#[test]
fn a_name_that_could_never_match_is_refused() {
    for text in ["", "*", "*.example.com", "example.com:443", "https://example.com"] {
        assert!(text.parse::<HostName>().is_err(), "{text}");
    }
    for text in ["null", "example.com", "https://*.example.com", "https://example.com/app"] {
        assert!(text.parse::<Origin>().is_err(), "{text}");
    }
}
