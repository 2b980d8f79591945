//! An MCP client on stdio that does as little as it can, so that the server's time shows.

use std::ops::Range;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Process;

pub(crate) struct Client {
    pub(crate) server: Process,
    last_id: u64,
}

impl Client {
    /// Starts the server, and shakes hands.
    pub(crate) fn connect(command: &mut Command) -> Result<Self> {
        let mut client = Self { server: Process::spawn(command)?, last_id: 0 };
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        });
        client.send("initialize", hello)?;
        client.receive()?;
        client.server.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(client)
    }

    pub(crate) fn count_tools(&mut self, prefix: &str) -> Result<usize> {
        self.send("tools/list", json!({}))?;
        let answer = self.receive()?;
        let tools = answer["tools"].as_array().context("no list of tools")?;
        let names = tools.iter().filter_map(|tool| tool["name"].as_str());
        Ok(names.filter(|name| name.starts_with(prefix)).count())
    }

    /// The result of a call that succeeded.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))?;
        self.receive()
    }

    /// Makes one payment for each of `numbers`, with `in_flight` under way. All must settle.
    pub(crate) fn pay(
        &mut self,
        numbers: Range<u32>,
        in_flight: usize,
        arguments: impl Fn(u32) -> Value,
    ) -> Result<()> {
        let mut calls =
            numbers.clone().map(|n| json!({"name": "x402_pay", "arguments": arguments(n)}));
        calls.by_ref().take(in_flight).try_for_each(|call| self.send("tools/call", call))?;
        for _ in numbers {
            let answer = &self.receive()?["structuredContent"];
            ensure!(answer["result"]["paid"] == true, "a payment did not settle: {answer}");
            calls.next().map(|call| self.send("tools/call", call)).transpose()?;
        }
        Ok(())
    }

    fn send(&mut self, method: &str, params: Value) -> Result<()> {
        self.last_id += 1;
        let id = self.last_id;
        self.server.write(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    }

    /// The next result, of whichever request.
    fn receive(&mut self) -> Result<Value> {
        let mut response = self.server.read()?;
        let has_succeeded = response["result"].is_object() && response["result"]["isError"] != true;
        ensure!(has_succeeded, "the server answered {response}");
        Ok(response["result"].take())
    }
}
