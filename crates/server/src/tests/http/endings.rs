use super::*;

#[tokio::test]
async fn spending_outlasts_its_connection_and_a_stop_waits_for_it() {
    let site = Site::start().await;
    let call = site.call(Era::Stateless, "ada", json!({"wait": true})).await;
    let client = tokio::spawn(call.send());
    site.tool_has(&["started"]).await;
    client.abort();
    site.tool_has(&["started", "cancelled"]).await;

    let stream = site.stream(Era::Stateless, "ada").await;
    site.shutdown.cancel();
    stream.text().await.unwrap();
    assert!(!site.task.is_finished());
    site.tool.release.add_permits(1);
    site.tool_has(&["started", "cancelled", "finished"]).await;
    site.task.await.unwrap().unwrap();
}

#[tokio::test]
async fn in_a_session_only_its_own_notification_cancels_a_call() {
    let site = Site::start().await;
    let (session, other) = (site.session("ada").await, site.session("ada").await);
    let send = |id: &str, message| site.post("ada", &message).header("mcp-session-id", id);
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    let client = tokio::spawn(send(&session, hold(json!({"wait": true}))).send());
    site.tool_has(&["started"]).await;

    client.abort();
    assert_eq!(status(send(&other, cancel.clone())).await, 202);
    assert_eq!(ran_for(send(&other, hold(json!({})))).await, "ada");
    site.tool_has(&["started"]).await;
    assert_eq!(status(send(&session, cancel)).await, 202);
    site.tool_has(&["started", "cancelled"]).await;
}

#[tokio::test]
async fn a_stop_answers_calls_in_flight_ends_streams_and_starts_nothing() {
    for era in ERAS {
        let site = Site::start().await;
        let stream = site.stream(era, "ada").await;
        let answer = tokio::spawn(ran_for(site.call(era, "ada", json!({"wait": true})).await));
        site.tool_has(&["started"]).await;
        let body = hold(json!({})).to_string();
        let mut late = site.awaiting(&body).await;

        site.shutdown.cancel();
        stream.text().await.unwrap();
        late.write_all(body.as_bytes()).await.unwrap();
        assert!(rest(late).await.contains("503 Service Unavailable"));
        site.tool.release.add_permits(1);
        assert_eq!(answer.await.unwrap(), "ada");
        site.tool_has(&["started", "finished"]).await;
        site.task.await.unwrap().unwrap();
    }
}
