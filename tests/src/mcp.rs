//! A small MCP client that speaks raw JSON-RPC, so that it sees exactly what the server wrote.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::answer::assert_well_formed;
use crate::{Answer, Json, Output};

/// Only there to turn a hang into a failure: no test measures time.
const PATIENCE: Duration = Duration::from_secs(120);

/// A running `bursar serve`. Any line on its stdout that is not JSON-RPC fails the test.
///
/// Dropping it is `kill -9`. If the test is failing, the server's log is printed.
pub struct Client {
    child: Child,
    lines: Receiver<String>,
    transcript: String,
    stderr: NamedTempFile,
    private: PathBuf,
    last_id: u64,
    /// Responses that came while another was awaited.
    early: HashMap<u64, Value>,
    /// The methods of the notifications that no test has waited for.
    notifications: Vec<String>,
    /// What a stateless client adds to each request.
    meta: Option<Value>,
}

impl Client {
    fn spawn(mut command: Command, private: &Path) -> Self {
        let stderr = NamedTempFile::new().expect("a file for stderr");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(stderr.reopen().expect("a file")).spawn().expect("a server");
        let stdout = BufReader::new(child.stdout.take().expect("a pipe"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
        });

        let (transcript, private, early) = (String::new(), private.into(), HashMap::new());
        let (notifications, meta) = (Vec::new(), None);
        Self { child, lines, transcript, stderr, private, last_id: 0, early, notifications, meta }
    }

    pub(crate) fn discover(command: Command, private: &Path) -> Self {
        let mut client = Self::spawn(command, private);
        client.meta = Some(json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "black-box", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        }));
        client.request("server/discover", json!({})).assert_has(json!({"result": {}}));
        client
    }

    pub(crate) fn connect(command: Command, private: &Path) -> Self {
        let mut client = Self::spawn(command, private);
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "black-box", "version": "1"},
        });
        let response = client.request("initialize", hello);
        response.assert_has(json!({"result": {"protocolVersion": "2025-11-25"}}));
        client.write_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        client
    }

    /// Writes one line to the server, whatever it holds.
    pub fn write_line(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().expect("stdin is open");
        writeln!(stdin, "{line}").expect("the server reads");
    }

    /// Sends a request, and returns the whole response.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    /// The listed tools.
    pub fn tools(&mut self) -> Value {
        self.request("tools/list", json!({}))["result"]["tools"].take()
    }

    /// Calls a tool.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let id = self.start(tool, arguments);
        self.finish(id)
    }

    /// Calls a tool that does not exist, and returns the error inside JSON-RPC's.
    #[track_caller]
    pub fn call_missing(&mut self, tool: &str) -> Value {
        let mut response = self.request("tools/call", json!({"name": tool}));
        response.assert_has(json!({"error": {"code": -32602}}));
        let error = response["error"]["data"].take();
        assert_well_formed(&error);
        error
    }

    /// Calls `x402_pay`.
    #[track_caller]
    pub fn pay(&mut self, arguments: Value) -> Answer {
        self.call("x402_pay", arguments)
    }

    /// Opens a session, and returns `{"session_id": …}` for the tools that take it.
    #[track_caller]
    pub fn open(&mut self, arguments: Value) -> Value {
        let session = self.call("x402_initialize_payment", arguments).result();
        json!({"session_id": session["session_id"]})
    }

    /// The entry of `x402_query_balance` for the limit with this name.
    #[track_caller]
    pub fn budget(&mut self, name: &str) -> Value {
        let balance = self.call("x402_query_balance", json!({})).result();
        let budget = balance["budgets"].items().iter().find(|budget| budget["name"] == name);
        budget.unwrap_or_else(|| panic!("no budget `{name}` in {balance:#}")).clone()
    }

    /// Sends a call without waiting, and returns the id for [`Client::finish`].
    pub fn start(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Waits for a call's answer, and checks that its text and structured content agree.
    #[track_caller]
    pub fn finish(&mut self, id: u64) -> Answer {
        let response = self.response(id);
        let result = &response["result"];
        let Some([block]) = result["content"].as_array().map(Vec::as_slice) else {
            panic!("expected one block of content in {response:#}");
        };
        let text = block["text"].text();
        let answer = Answer::check(text, &self.private);
        assert_eq!(serde_json::from_str::<Value>(text).expect("JSON"), result["structuredContent"]);
        assert_eq!(result["isError"] == true, !answer.is_success(), "{result:#}");
        answer
    }

    /// Closes stdin, as a host does when it quits, and waits for the server to end.
    pub fn close(mut self) -> Output {
        drop(self.child.stdin.take());
        while self.next_message().is_some() {}
        let status = self.child.wait().expect("the server ends").code();
        Output { status, stdout: self.transcript.clone(), stderr: self.log() }
    }

    /// Waits for a notification that no earlier wait has taken.
    pub fn notification(&mut self, method: &str) {
        loop {
            if let Some(at) = self.notifications.iter().position(|seen| seen == method) {
                self.notifications.remove(at);
                return;
            }
            self.receive();
        }
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.last_id += 1;
        let id = self.last_id;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.write_line(&request.to_string());
        id
    }

    fn response(&mut self, id: u64) -> Value {
        loop {
            if let Some(response) = self.early.remove(&id) {
                return response;
            }
            self.receive();
        }
    }

    fn receive(&mut self) {
        let message = self.next_message().expect("the server ended without answering");
        self.notifications.extend(message["method"].as_str().map(str::to_owned));
        self.early.extend(message["id"].as_u64().map(|id| (id, message)));
    }

    fn next_message(&mut self) -> Option<Value> {
        let line = match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => line,
            Err(RecvTimeoutError::Disconnected) => return None,
            Err(RecvTimeoutError::Timeout) => panic!("the server hangs"),
        };
        self.transcript.extend([&line, "\n"]);
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        assert!(message["jsonrpc"] == "2.0", "stdout has a line that is not JSON-RPC: {line}");
        Some(message)
    }

    fn log(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap_or_default()
    }
}

impl Drop for Client {
    #[expect(clippy::print_stderr, reason = "the test runner shows it beside the failure")]
    fn drop(&mut self) {
        // It fails only if the server has already ended.
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if thread::panicking() {
            eprintln!("The server's log:\n{}", self.log());
        }
    }
}
