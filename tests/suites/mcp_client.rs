//! Tools that call another MCP server. Where no fault is needed, that server is a second Bursar.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};
use tests::{Json, Project, Reply, Request, Upstream};

use crate::http::{Server, issue};

const GREET: &str = "executor_id: subprocess
config: {command: sh, args: [-c, 'echo \"$0 from $PPID\"', '{name}']}
parameters: [{name: name, type: string, required: true}]";

/// What a server with a handshake answers, if `result` gives that of each call of a tool.
fn answer(request: &Request, result: impl Fn(&Value) -> Reply) -> Reply {
    let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}});
    match message["method"].as_str() {
        Some("initialize") => event(&message, "result", hello),
        Some("tools/call") => result(&message),
        _ => Reply::of("202 Accepted", ""),
    }
}

fn event(message: &Value, member: &str, value: Value) -> Reply {
    let answer = json!({"jsonrpc": "2.0", "id": message["id"], member: value});
    Reply::of(
        "200 OK\ncontent-type: text/event-stream\nmcp-session-id: s1",
        format!("data: {answer}\n\n"),
    )
}

/// A server whose tools give what `result` makes of their `params`.
pub(crate) fn server(result: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Upstream {
    Upstream::new(move |request| {
        answer(request, |call| event(call, "result", result(&call["params"])))
    })
}

fn project_with(config: &Value) -> Project {
    let project = Project::new();
    let manifest =
        json!({"executor_id": "mcp_client", "config": config, "parameters": [{"name": "name"}]});
    project.configure("tools/ask.yaml", &manifest.to_string());
    project
}

fn count(upstream: &Upstream, method: &str) -> usize {
    upstream.requests().iter().filter(|it| it.body.contains(&format!("\"{method}\""))).count()
}

#[test]
fn a_program_is_started_once_and_again_if_it_has_ended() {
    let other = Project::new();
    other.configure("tools/greet.yaml", GREET);
    let command = other.bursar().command(&["serve"]);
    let args = Vec::from_iter(command.get_args().map(|it| it.to_str()));
    let config = json!({"command": command.get_program().to_str(), "args": args, "tool": "greet", "arguments": {"name": "{name}"}});
    let project = project_with(&config);
    let mut agent = project.serve();
    let mut greet = |name: &str| {
        let result = agent.call("ask", json!({"name": name})).result();
        let said = result["structuredContent"]["result"]["stdout"].text().trim().to_owned();
        said.strip_prefix(&format!("{name} from ")).unwrap().to_owned()
    };

    let pid = greet("Ada");
    assert_eq!(greet("Bo"), pid);
    assert!(std::process::Command::new("kill").args(["-9", &pid]).status().unwrap().success());
    crate::controls::eventually("it has ended", || {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
        status.map_or(true, |it| it.contains("(zombie)") && it.contains("Threads:\t1\n"))
    });
    assert_ne!(greet("Cy"), pid);
}

#[test]
fn a_server_on_http_gets_its_credential_and_its_tools_failure_is_an_error() {
    let other = Project::new();
    other.configure("tools/greet.yaml", GREET);
    let (token, server) = (issue(&other.bursar(), "friend"), Server::start(&other.bursar(), &[]));
    let auth = json!({"type": "bearer", "token": "${TOKEN}"});
    let project = project_with(
        &json!({"url": server.url(), "auth": auth, "tool": "greet", "arguments": {"name": "{name}"}}),
    );
    let ask = |token: &str, arguments| project.bursar().env("TOKEN", token).call("ask", arguments);

    let echoed = ask(&token, json!({"name": token})).result();
    assert!(echoed["content"][0]["text"].text().contains("[redacted] from"), "{echoed:#}");
    let failed = ask(&token, json!({})).error("UPSTREAM_ERROR");
    failed.assert_has(json!({"chain": ["ask", "mcp_client"], "effect": "unknown", "cause": {"code": "TOOL_FAILED"}}));
    assert!(failed["details"]["body"].text().contains("INVALID_INPUT"));
    ask("not-the-token", json!({}))
        .error("UPSTREAM_ERROR")
        .assert_has(json!({"category": "permission", "effect": "none"}));
}

#[test]
fn a_session_is_kept_for_each_agent_and_begun_again_when_the_server_forgets_it() {
    let calls = AtomicUsize::new(0);
    let upstream = Upstream::new(move |request| {
        answer(request, |call| match calls.fetch_add(1, SeqCst) {
            2 => Reply::of("404 Not Found", ""),
            5 => Reply::of(
                "400 Bad Request",
                r#"{"error": {"code": -32000, "message": "No valid session ID"}}"#,
            ),
            _ => event(call, "result", json!({"content": []})),
        })
    });
    let project = project_with(&json!({"url": upstream.url(), "tool": "t"}));
    let tokens = ["a", "b"].map(|agent| issue(&project.bursar(), agent));
    let server = Server::start(&project.bursar(), &[]);

    for (agent, handshakes) in [(0, 1), (0, 1), (0, 2), (1, 3), (1, 4)] {
        assert_eq!(
            server.call(&tokens[agent], "ask", json!({})).envelope()["result"],
            json!({"content": []})
        );
        assert_eq!(count(&upstream, "initialize"), handshakes);
    }
    let last = upstream.requests().into_iter().rfind(|it| it.body.contains("tools/call")).unwrap();
    assert_eq!(
        (last.header("mcp-session-id"), last.header("mcp-protocol-version")),
        (Some("s1"), Some("2025-06-18"))
    );
}

#[test]
fn a_call_that_may_have_run_is_repeated_only_if_it_is_idempotent() {
    for (idempotent, calls, effect) in [(false, 1, "unknown"), (true, 3, "none")] {
        let upstream = Upstream::new(|request| answer(request, |_| Reply::HangUp));
        let project =
            project_with(&json!({"url": upstream.url(), "tool": "t", "idempotent": idempotent}));

        project.call("ask", json!({})).error("NETWORK_ERROR").assert_has(json!({"effect": effect}));

        assert_eq!(count(&upstream, "tools/call"), calls);
    }
}

#[test]
fn each_way_to_fail_says_whether_the_tool_can_have_run() {
    let refusing = |code: i32| {
        Upstream::new(move |request| {
            answer(request, |call| event(call, "error", json!({"code": code, "message": "No"})))
        })
    };
    let silent = Upstream::new(|request| answer(request, |_| Reply::Never));
    let page = Upstream::new(|_| Reply::of("200 OK\ncontent-type: text/html", "<p>Welcome"));
    let dying =
        json!({"command": "sh", "args": ["-c", "echo no key >&2"], "retry": {"max_attempts": 1}});
    for (mut config, code, cause, effect) in [
        (
            json!({"url": refusing(-32602).url()}),
            "UPSTREAM_ERROR",
            json!({"code": "TOOL_REFUSED"}),
            "none",
        ),
        (
            json!({"url": refusing(-32603).url()}),
            "UPSTREAM_ERROR",
            json!({"code": "TOOL_REFUSED"}),
            "unknown",
        ),
        (
            json!({"url": refusing(402).url()}),
            "UPSTREAM_ERROR",
            json!({"code": "PAYMENT_REQUIRED"}),
            "none",
        ),
        (json!({"url": page.url()}), "UPSTREAM_ERROR", json!({"code": "NOT_MCP"}), "none"),
        (json!({"url": silent.url(), "timeout": 2}), "TIMEOUT", Value::Null, "unknown"),
        (
            json!({"command": "no-such-server"}),
            "TOOL_CHAIN_FAILED",
            json!({"code": "COMMAND_NOT_FOUND"}),
            "none",
        ),
        (dying, "UPSTREAM_ERROR", json!({"code": "SERVER_ENDED", "message": "no key"}), "none"),
    ] {
        config["tool"] = "t".into();
        let error = project_with(&config).call("ask", json!({})).error(code);
        error.assert_has(json!({"cause": cause, "effect": effect, "failed_at": {"config_path": ".ai/tools/ask.yaml"}}));
    }
}

#[test]
fn a_server_with_no_handshake_is_asked_as_the_stateless_revision_says() {
    let other = Project::new();
    let (token, server) = (issue(&other.bursar(), "friend"), Server::start(&other.bursar(), &[]));
    let url = server.url();
    let front = Upstream::new(move |request| match request.body.contains("\"initialize\"") {
        true => Reply::of("400 Bad Request", ""),
        false => relay(request, &url),
    });
    let auth = json!({"type": "bearer", "token": token});
    let project = project_with(
        &json!({"url": format!("{}/mcp", front.url()), "auth": auth, "tool": "x402_query_balance"}),
    );

    assert_eq!(project.call("ask", json!({})).result()["structuredContent"]["success"], true);
    assert_eq!(front.requests().last().unwrap().header("mcp-name"), Some("x402_query_balance"));
}

/// What the server at `url` answers to `request`.
fn relay(request: &Request, url: &str) -> Reply {
    use std::io::{Read, Write};
    let address = url.split('/').nth(2).unwrap();
    let head = request.head.trim_end().replace(request.header("host").unwrap(), address);
    let (mut stream, mut reply) = (std::net::TcpStream::connect(address).unwrap(), Vec::new());
    write!(stream, "{head}\r\nconnection: close\r\n\r\n{}", request.body).unwrap();
    stream.read_to_end(&mut reply).unwrap();
    Reply::Raw(reply)
}

#[test]
fn a_file_that_would_not_do_what_it_says_does_not_load() {
    for (config, says) in [
        (json!({"url": "http://127.0.0.1:1", "command": "ls", "tool": "t"}), "would not be read"),
        (json!({"command": "{name}", "tool": "t"}), "lets the caller choose what runs"),
        (
            json!({"url": "http://127.0.0.1:1", "tool": "t", "argument": {}}),
            "did you mean `arguments`",
        ),
    ] {
        project_with(&config).bursar().run(&["check"]).exits(1).says(&[says]);
    }
}

#[test]
fn a_call_is_sent_once_after_a_400_or_if_an_annotation_forbids_a_repeat() {
    for (status, more) in
        [("400 Bad Request", json!({})), ("500 Oops", json!({"idempotent": true}))]
    {
        let upstream = Upstream::new(move |request| answer(request, |_| Reply::of(status, "no")));
        let config = json!({"url": upstream.url(), "tool": "t"}).with(more);
        let manifest = json!({"executor_id": "mcp_client", "config": config, "annotations": {"idempotent": false}});
        let project = Project::new();
        project.configure("tools/ask.yaml", &manifest.to_string());

        project.call("ask", json!({})).error("UPSTREAM_ERROR");

        assert_eq!(count(&upstream, "tools/call"), 1);
    }
}

#[test]
fn a_long_number_keeps_its_digits_and_a_long_line_is_refused() {
    const WEI: &str = "123456789012345678901234567890";
    let hello = r#""protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}"#;
    let result = format!(r#""content":[],"structuredContent":{{"wei":{WEI}}}"#);
    let answer_to =
        |id: &str, result: &str| format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{{result}}}}}"#);
    let program = |then: &str| {
        let project = project_with(&json!({"command": "sh", "args": ["server.sh"], "tool": "t"}));
        let script =
            format!("read _; echo '{}'; read _; read _; {then}; read _", answer_to("0", hello));
        project.write("project/server.sh", script);
        project
    };
    let over_stdio = program(&format!("echo '{}'", answer_to("1", &result)));
    let upstream = Upstream::new(move |request| {
        answer(request, |call| Reply::of("200 OK", answer_to(&call["id"].to_string(), &result)))
    });

    for project in [over_stdio, project_with(&json!({"url": upstream.url(), "tool": "t"}))] {
        assert_eq!(project.call("ask", json!({})).result()["structuredContent"]["wei"], WEI);
    }
    let error =
        program("head -c 17000000 /dev/zero").call("ask", json!({})).error("UPSTREAM_ERROR");
    error.assert_has(json!({"cause": {"code": "RESPONSE_TOO_LARGE"}}));
}

#[test]
fn a_reply_that_breaks_off_is_resumed_and_the_call_is_not_sent_again() {
    let stream = |events: &str| Reply::of("200 OK\ncontent-type: text/event-stream", events);
    for can_resume in [true, false] {
        let upstream = Upstream::new(move |request| match request.header("last-event-id") {
            None => answer(request, |_| stream("id: e1\nretry: 10\ndata:\n\n")),
            Some(_) if !can_resume => Reply::of("404 Not Found", ""),
            Some("e1") => stream("id: e2\nretry: 10\ndata:\n\n"),
            Some(_) => event(&json!({"id": 1}), "result", json!({"content": []})),
        });
        let answer =
            project_with(&json!({"url": upstream.url(), "tool": "t"})).call("ask", json!({}));
        match can_resume {
            true => assert_eq!(answer.result(), json!({"content": []})),
            false => answer.error("UPSTREAM_ERROR").assert_has(json!({"effect": "unknown"})),
        }
        assert_eq!(count(&upstream, "tools/call"), 1);
    }
}

#[test]
fn a_resumed_reply_that_is_too_large_is_not_asked_for_again() {
    let stream = |events: &str| Reply::of("200 OK\ncontent-type: text/event-stream", events);
    let upstream = Upstream::new(move |request| match request.header("last-event-id") {
        None => answer(request, |_| stream("id: e1\nretry: 10\ndata:\n\n")),
        Some(_) => stream(&format!("data: {}\n\n", "7".repeat(17_000_000))),
    });
    let answer = project_with(&json!({"url": upstream.url(), "tool": "t"})).call("ask", json!({}));
    answer.error("UPSTREAM_ERROR").assert_has(json!({"cause": {"code": "RESPONSE_TOO_LARGE"}}));
    assert_eq!(upstream.requests().iter().filter(|it| it.head.starts_with("GET")).count(), 1);
}

#[test]
fn a_reply_is_no_longer_resumed_once_its_call_has_timed_out() {
    let stream =
        || Reply::of("200 OK\ncontent-type: text/event-stream", "id: e1\nretry: 0\ndata:\n\n");
    let upstream = Upstream::new(move |request| match request.header("last-event-id") {
        None => answer(request, |_| stream()),
        Some(_) => stream(),
    });
    let project = project_with(&json!({"url": upstream.url(), "tool": "t", "timeout": 2}));
    let mut agent = project.serve();
    let resumed = || upstream.requests().iter().filter(|it| it.head.starts_with("GET")).count();
    agent.call("ask", json!({})).error("TIMEOUT");
    let at_the_end = resumed();
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(at_the_end <= 21 && resumed() <= at_the_end + 2, "{at_the_end}, then {}", resumed());
}

#[test]
fn a_stateless_server_gets_the_arguments_that_it_wants_in_headers() {
    let other = Project::new();
    let (token, server) = (issue(&other.bursar(), "friend"), Server::start(&other.bursar(), &[]));
    let url = server.url();
    let front = Upstream::new(move |request| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let place = json!({"properties": {"city": {"type": "string", "x-mcp-header": "City"}}});
        let tool =
            json!({"name": "t", "inputSchema": {"type": "object", "properties": {"place": place}}});
        match (message["method"].as_str(), request.header("mcp-param-city")) {
            (Some("initialize"), _) => Reply::of("400 Bad Request", ""),
            (Some("tools/list"), _) => event(&message, "result", json!({"tools": [tool]})),
            (Some("tools/call"), Some(city)) => event(
                &message,
                "result",
                json!({"content": [], "structuredContent": {"city": city}}),
            ),
            (Some("tools/call"), None) => {
                let error = json!({"code": -32020, "message": "A header is missing"});
                Reply::of(
                    "400 Bad Request",
                    json!({"jsonrpc": "2.0", "id": message["id"], "error": error}).to_string(),
                )
            }
            _ => relay(request, &url),
        }
    });
    let config = json!({"url": format!("{}/mcp", front.url()), "auth": {"type": "bearer", "token": token},
        "tool": "t", "arguments": {"place": {"city": "{name}"}}});
    let project = project_with(&config);
    let mut agent = project.serve();
    for (city, header) in [("Oslo", "Oslo"), ("Köln", "=?base64?S8O2bG4=?=")] {
        assert_eq!(
            agent.call("ask", json!({"name": city})).result()["structuredContent"]["city"],
            header
        );
    }
    assert_eq!(count(&front, "tools/list"), 1);
}

#[test]
fn a_program_has_time_to_shut_down_and_is_then_ended() {
    let hello = r#"{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}"#;
    let script = format!(
        r#"exec 2>/dev/null; echo $$ > pid; trap 'echo terminated >> said' TERM
        read _; echo '{{"jsonrpc":"2.0","id":0,"result":{hello}}}'
        read _; read _; echo '{{"jsonrpc":"2.0","id":1,"result":{{"content":[]}}}}'
        read _; sleep 0.2; echo saved >> said; while :; do sleep 0.05; done"#
    );
    let project = project_with(&json!({"command": "sh", "args": ["server.sh"], "tool": "t"}));
    project.write("project/server.sh", script);
    project.call("ask", json!({})).result();

    let read =
        |file: &str| std::fs::read_to_string(project.path(format!("project/{file}"))).unwrap();
    crate::controls::eventually("it has ended", || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", read("pid").trim()));
        status.map_or(true, |it| it.contains("(zombie)"))
    });
    assert!(read("said").contains("saved"));
}
