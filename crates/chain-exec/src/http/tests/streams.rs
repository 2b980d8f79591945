//! Event streams, and the files that they may go to.

use std::fs;

use serde_json::json;

use super::server::Answer;
use super::{Project, Server, TOKEN, call, expect, reply};
use crate::limits;

const SSE: &str = "200 OK\nContent-Type: text/event-stream; charset=utf-8";
const ANY_FILE: &str = "url: ORIGIN, stream: {destinations: [{type: file_sink, path: '{a}'}]}";

const CHAT: &str = "
executor: some/where/http_client
expose: false
config:
  method: POST
  url: ORIGIN/chat
  auth: {type: bearer, token: '${TOKEN}'}
  body: {prompt: '{prompt}'}
  stream: {transport: sse, destinations: [{type: return}]}
parameters: [{name: prompt, type: string, required: true}]
";
const THREAD: &str = "
executor_id: chat
config:
  stream:
    destinations:
      - {type: file_sink, path: '.ai/logs/{thread}/all.jsonl', format: jsonl}
      - {type: return, max_size: 2}
parameters: [{name: thread, type: string, required: true}]
";

#[tokio::test]
async fn events_are_returned_within_a_bound_and_all_written() {
    let events = format!(
        "\u{feff}event: start\r\nid: 1\r\ndata: {{\"n\":\r\ndata: 1}}\r\n\r\n: ping\n\n\
         data: {TOKEN}\n\ndata: [DONE]\n\n"
    );
    let server = Server::always(reply(SSE, events)).await;
    let project = Project::of_files(&server.origin, &[("chat.yaml", CHAT), ("t.yaml", THREAD)]);
    let first = json!({"event": "start", "data": {"n": 1}, "id": "1"});
    let second = json!({"event": "message", "data": "[redacted]"});
    for calls in 1..=2 {
        let result = project.call(json!({"prompt": "hi", "thread": "one"})).await;
        expect(&result, json!({"/body": [first, second], "/events": 3, "/truncated": true}));
        let written = fs::read_to_string(project.folder.path().join(".ai/logs/one/all.jsonl"));
        let lines =
            format!("{first}\n{second}\n{}\n", json!({"event": "message", "data": "[DONE]"}));
        assert_eq!(written.unwrap(), lines.repeat(calls));
    }
}

#[tokio::test]
async fn a_reply_that_is_not_a_stream_writes_nothing() {
    let server = Server::always(reply("200 OK", "{}")).await;
    let project = Project::new(&server.origin, ANY_FILE);
    expect(&project.call(json!({"a": "out/a.jsonl"})).await, json!({"/body": {}}));
    assert!(!project.folder.path().join("out").exists());
}

#[tokio::test]
async fn a_stream_that_breaks_is_not_written_twice() {
    let start = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: 99\r\n\r\n";
    let server = Server::always(Answer::SendAndClose(format!("{start}data: 1\n\n").into())).await;
    let error = Project::new(&server.origin, ANY_FILE).call(json!({"a": "a.jsonl"})).await;
    expect(&error, json!({"/details/error_type": "reset", "/details/events_written": 1}));
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn an_event_without_end_is_refused() {
    let endless = format!("data: {}", "x".repeat(limits::RESPONSE_BYTES + (1 << 20)));
    let error = call(&Server::always(reply(SSE, endless)).await, "url: ORIGIN").await;
    expect(&error, json!({"/cause/code": "RESPONSE_TOO_LARGE"}));
}

#[tokio::test]
async fn a_sink_that_would_do_harm_is_refused_before_the_request() {
    let server = Server::always(reply(SSE, "data: 1\n\n")).await;
    let project = Project::new(&server.origin, ANY_FILE);
    let (root, outside) = (project.folder.path(), tempfile::tempdir().unwrap());
    let absolute = outside.path().join("a.jsonl");
    fs::write(root.join("ledger.sqlite"), "SQLite format 3").unwrap();
    let mut paths = vec![
        "../a.jsonl",
        "out/../../a.jsonl",
        absolute.to_str().unwrap(),
        "",
        ".ai/policy.yaml",
        "./.AI/Bursar.YML",
        ".ai/policy.yaml./a.jsonl",
        ".ai//Tools/a.jsonl",
        ".git/hooks/pre-commit",
        "ledger.sqlite",
    ];
    #[cfg(unix)]
    {
        use std::os::unix::fs::symlink;
        symlink(outside.path(), root.join("away")).unwrap();
        symlink(&absolute, root.join("dangling.jsonl")).unwrap();
        symlink(root.join(".ai/tools"), root.join("inward")).unwrap();
        fs::hard_link(root.join(".ai/tools/t.yaml"), root.join("twin.jsonl")).unwrap();
        paths.extend(["away/new/a.jsonl", "dangling.jsonl", "inward/a.jsonl", "twin.jsonl"]);
    }
    for path in paths {
        let error = project.call(json!({"a": path})).await;
        expect(&error, json!({"/code": "PERMISSION_DENIED", "/effect": "none"}));
        assert!(!error.to_string().contains(outside.path().to_str().unwrap()));
    }
    assert_eq!(server.requests(), [""; 0]);
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}
