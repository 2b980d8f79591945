//! Lines as clients write them, well or badly.

use super::*;
use crate::lines::MAX_LINE_BYTES;

#[tokio::test(start_paused = true)]
async fn both_greetings_offer_tools_and_instructions() {
    for era in ERAS {
        let greeting = Raw::connect(era).1.greet().await;

        assert_eq!(greeting["capabilities"], json!({"tools": {"listChanged": true}}));
        assert!(greeting["instructions"].as_str().unwrap().contains("idempotency_key"));
    }
}

#[tokio::test(start_paused = true)]
async fn every_revision_with_a_handshake_is_spoken() {
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let (_, mut raw) = Raw::connect(Era::Handshake);
        raw.send(raw.request(0, "initialize", initialize(version))).await;
        assert_eq!(raw.receive().await.unwrap()["result"]["protocolVersion"], version);

        raw.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        raw.send(raw.work(1, json!({}))).await;
        succeeded(raw.receive().await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stateless_client_need_not_greet() {
    let (_, mut raw) = Raw::connect(Era::Stateless);
    raw.send(raw.work(1, json!({}))).await;
    succeeded(raw.receive().await, 1);
}

#[tokio::test(start_paused = true)]
async fn lines_that_ask_nothing_are_passed_over_before_and_after_the_greeting() {
    let noise = b"\n \r\nhello\n\xff\xfe\n[]\n7\n{\"jsonrpc\":\n\
        {\"jsonrpc\":\"2.0\",\"id\":5,\"result\":{}}\n\
        {\"jsonrpc\":\"2.0\",\"method\":\"notifications/unheard_of\"}\n";
    for era in ERAS {
        let (_, mut raw) = Raw::connect(era);
        raw.write(noise).await;
        assert!(raw.greet().await.is_object());
        raw.write(noise).await;
        raw.send(raw.work(1, json!({}))).await;
        succeeded(raw.receive().await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_malformed_request_is_refused_by_its_id_and_the_next_is_served() {
    for era in ERAS {
        let (running, mut raw) = Raw::ready(era).await;
        let good = raw.work(1, json!({"then": "@"})).to_string();
        let cases = [
            (good.replace('@', r"\ud83d"), -32700),
            (good.replace("\"@\"", &("[".repeat(500) + &"]".repeat(500))), -32700),
            (good.replace("2.0", "1.0"), -32600),
            (format!(r#"{{"id":1,"params":"{}"}}"#, "x".repeat(2 * MAX_LINE_BYTES)), -32600),
            (raw.request(1, "tools/unheard_of", json!({})).to_string(), -32601),
            (raw.request(1, "tools/call", json!({})).to_string(), -32602),
            (raw.work(1, json!("not an object")).to_string(), -32602),
        ];
        for (line, code) in cases {
            raw.write(line + "\n").await;
            let answer = raw.receive().await.unwrap();
            assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(1), &json!(code)));
        }

        raw.send(raw.work(2, json!({}))).await;
        succeeded(raw.receive().await, 2);
        raw.hang_up().await;
        assert_eq!(running.end().await.1, [false], "only the good call ran");
    }
}

#[tokio::test(start_paused = true)]
async fn a_byte_order_mark_and_any_line_end_or_none_are_read() {
    for (before, after) in [("\u{feff}", "\n"), ("", "\r\n"), ("", "")] {
        let (_, mut raw) = Raw::ready(Era::Handshake).await;
        raw.write(format!("{before}{}{after}", raw.work(1, json!({})))).await;
        raw.hang_up().await;
        succeeded(raw.receive().await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn calls_overlap_and_a_half_read_line_survives_an_answer() {
    let (_, mut raw) = Raw::ready(Era::Handshake).await;
    raw.send(raw.work(1, json!({"seconds": 20}))).await;
    raw.send(raw.work(2, json!({"seconds": 1}))).await;
    let line = format!("{}\n", raw.work(3, json!({})));

    raw.write(&line[..20]).await;
    succeeded(raw.receive().await, 2);
    raw.write(&line[20..]).await;

    succeeded(raw.receive().await, 3);
    succeeded(raw.receive().await, 1);
}
