//! A running `bursar serve --http`, and a client that speaks raw HTTP to it.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tests::Bursar;

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// Dropping it is `kill -9`.
pub(crate) struct Server {
    pub(crate) child: Child,
    address: String,
    log: NamedTempFile,
}

impl Server {
    pub(crate) fn start(bursar: &Bursar, flags: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut command = bursar.command(&[&["serve", "--http", "127.0.0.1:0"], flags].concat());
        let child = command.stdin(Stdio::null()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let mut server = Self { child, address: String::new(), log };
        loop {
            let log = server.log();
            if let Some((address, _)) =
                log.split_once("url=http://").and_then(|(_, rest)| rest.split_once("/mcp"))
            {
                address.clone_into(&mut server.address);
                return server;
            }
            assert!(server.child.try_wait().unwrap().is_none(), "{}", server.log());
            thread::sleep(Duration::from_millis(20));
        }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Sends a request. `head` lacks only the lines that describe the body and the connection.
    pub(crate) fn send(&self, head: &str, body: &str) -> Exchange {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let request = format!(
            "{head}\r\naccept: application/json, text/event-stream\r\nconnection: close\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(request.as_bytes()).unwrap();
        Exchange(stream)
    }

    pub(crate) fn ask(&self, token: &str, method: &str, params: Value) -> Exchange {
        let head =
            format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}");
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.send(&head, &message.to_string())
    }

    pub(crate) fn call(&self, token: &str, tool: &str, arguments: Value) -> Exchange {
        self.ask(token, "tools/call", json!({"name": tool, "arguments": arguments}))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It fails only if the server has already ended.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// A request that has been sent. Dropping it drops the connection.
pub(crate) struct Exchange(TcpStream);

impl Exchange {
    fn text(mut self) -> String {
        let mut text = String::new();
        self.0.read_to_string(&mut text).unwrap();
        text
    }

    pub(crate) fn status(self) -> u16 {
        self.text().split(' ').nth(1).unwrap().parse().unwrap()
    }

    /// The JSON-RPC response.
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(self.text().split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    /// The object that answers a call.
    pub(crate) fn envelope(self) -> Value {
        let mut response = self.json();
        assert!(response["result"].is_object(), "{response:#}");
        response["result"]["structuredContent"].take()
    }
}

pub(crate) fn issue(bursar: &Bursar, agent: &str) -> String {
    bursar.run(&["token", "issue", "--agent", agent]).exits(0).stdout.trim().to_owned()
}
