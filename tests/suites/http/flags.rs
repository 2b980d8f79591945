//! What `serve` will and will not start with.

use std::net::TcpListener;

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::Server;

#[test]
fn unsafe_or_meaningless_flags_are_bad_usage() {
    let project = Project::new();
    for (flags, complaint) in [
        ("--http 0.0.0.0:0 --no-auth", "needs a loopback address"),
        ("--http 127.0.0.1:0 --no-auth --network localnet", "needs the sandbox"),
        ("--http 127.0.0.1:0 --no-auth --allow-host pay.example.com", "cannot be used with"),
        ("--no-auth", "--http"),
        ("--http 8402", "with a port"),
        ("--http 127.0.0.1:0 --allow-host pay.example.com:443", "with no port"),
        ("--http 127.0.0.1:0 --allow-origin app.example.com", "one origin"),
    ] {
        let words: Vec<_> = ["serve"].into_iter().chain(flags.split(' ')).collect();
        project.bursar().run(&words).exits(2).says(&[complaint]);
    }
    project.configure("bursar.yaml", "network: localnet\n");
    let without_tokens = ["serve", "--http", "localhost:0", "--no-auth"];
    project.bursar().run(&without_tokens).exits(2).says(&["needs the sandbox"]);
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    Project::new().bursar().run(&["serve", "--http", &address]).exits(1).says(&[&address]);
}

#[test]
fn without_tokens_everyone_is_the_agent_of_the_flag() {
    let project = Project::new();
    let ana = project.bursar().flag("--agent", "ana");
    let invoice = payment("1 USDC", stranger(), "k");
    let server = Server::start(&ana, &["--no-auth"]);

    server.call("", "x402_pay", invoice.clone()).envelope().assert_has(json!({"success": true}));
    ana.call("x402_pay", invoice).result().assert_has(json!({"replayed": true}));
}

#[test]
fn the_names_of_a_proxy_are_allowed_by_flags() {
    let project = Project::new();
    let names = ["--allow-host", "pay.example.com", "--allow-origin", "https://app.example.com"];
    let (plain, proxied) =
        (Server::start(&project.bursar(), &[]), Server::start(&project.bursar(), &names));

    for lines in ["host: pay.example.com", "host: localhost\r\norigin: https://app.example.com"] {
        let status = |it: &Server| it.send(&format!("POST /mcp HTTP/1.1\r\n{lines}"), "").status();
        assert_eq!((status(&plain), status(&proxied)), (403, 401));
    }
    assert_eq!(plain.send("GET /healthz HTTP/1.1\r\nhost: balancer", "").status(), 200);
}
