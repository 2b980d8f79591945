//! Calls that are in flight when the client or the server stops.

use tokio::time::{Instant, sleep};

use super::*;
use crate::transport::DRAIN_TIME;

#[tokio::test(start_paused = true)]
async fn a_call_in_flight_is_answered_after_the_input_ends() {
    for era in ERAS {
        let (running, mut raw) = Raw::ready(era).await;
        raw.send(raw.work(1, json!({"seconds": 25}))).await;
        raw.hang_up().await;

        succeeded(raw.receive().await, 1);
        assert!(matches!(running.end().await, (Ok(()), cancelled) if cancelled == [false]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_finishes_when_the_client_has_vanished() {
    let (running, mut raw) = Raw::ready(Era::Handshake).await;
    raw.send(raw.work(1, json!({"seconds": 25}))).await;
    drop(raw);

    assert!(matches!(running.end().await, (Ok(()), cancelled) if cancelled == [false]));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_answers_calls_in_flight_and_starts_no_more() {
    let (running, mut raw) = Raw::ready(Era::Handshake).await;
    raw.send(raw.work(1, json!({"seconds": 25}))).await;
    sleep(Duration::from_secs(1)).await;

    running.shutdown.cancel();
    raw.send(raw.work(2, json!({}))).await;

    succeeded(raw.receive().await, 1);
    assert_eq!(raw.receive().await, None);
    assert!(matches!(running.end().await, (Ok(()), cancelled) if cancelled == [false]));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_after_the_input_has_ended_cancels_calls_and_still_waits_for_them() {
    let (running, mut raw) = Raw::ready(Era::Handshake).await;
    raw.send(raw.work(1, json!({"seconds": 25}))).await;
    raw.hang_up().await;
    sleep(Duration::from_secs(2)).await;

    running.shutdown.cancel();

    succeeded(raw.receive().await, 1);
    assert!(matches!(running.end().await, (Ok(()), cancelled) if cancelled == [true]));
}

#[tokio::test(start_paused = true)]
async fn ending_before_any_request_is_clean() {
    let (running, raw) = Raw::connect(Era::Handshake);
    drop(raw);
    running.end().await.0.unwrap();

    let (running, _raw) = Raw::connect(Era::Handshake);
    running.shutdown.cancel();
    running.end().await.0.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_is_told_and_still_runs_to_its_end() {
    for era in ERAS {
        let (running, mut raw) = Raw::ready(era).await;
        raw.send(raw.work(1, json!({"seconds": 20}))).await;
        let params = json!({"requestId": 1});
        raw.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}))
            .await;
        raw.hang_up().await;

        assert_eq!(raw.receive().await, None, "MCP forbids an answer to a cancelled request");
        assert!(matches!(running.end().await, (Ok(()), cancelled) if cancelled == [true]));
    }
}

#[tokio::test(start_paused = true)]
async fn spending_that_outlasts_its_answer_is_awaited_and_not_cancelled() {
    let (running, mut raw) = Raw::ready(Era::Handshake).await;
    raw.send(raw.work(1, json!({"seconds": 25, "then": "overrun"}))).await;
    let answer = raw.receive().await.unwrap();
    assert_eq!(answer["result"]["structuredContent"]["error"]["code"], "TIMEOUT");

    raw.hang_up().await;

    assert!(matches!(running.end().await, (Ok(()), cancelled) if cancelled == [false]));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_never_ends_does_not_keep_the_server_alive() {
    let (running, mut raw) = Raw::ready(Era::Handshake).await;
    raw.send(raw.work(1, json!({"seconds": 3000}))).await;
    raw.hang_up().await;
    let began = Instant::now();

    assert!(matches!(running.end().await.0, Err(ServeError::Unfinished)));
    assert!((DRAIN_TIME..2 * DRAIN_TIME).contains(&began.elapsed()));
}
