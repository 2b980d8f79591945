//! A real toolbox behind a real server. Tests that wait do so on tokio's paused clock.

mod client;
mod endings;
mod http;
mod wire;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use chain_exec::{CallContext, CancellationToken, Primitive, Toolbox, async_trait};
use errors_core::{ErrorCode, ToolChainError};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};
use tokio::task::JoinHandle;

use crate::{ServeError, Server};

const WORK: &str = "
description: Works for a while
executor_id: worker
aliases: [do.work]
annotations: {read_only: false, idempotent: true}
config: {seconds: '{seconds}', then: '{then}'}
parameters:
  - {name: seconds, type: integer, default: 0, minimum: 0}
  - {name: then, type: string, default: succeed}
";

/// Spends for a given time, and records for each finished call whether it had been cancelled.
#[derive(Default)]
struct Worker(Mutex<Vec<bool>>);

#[async_trait]
impl Primitive for Worker {
    fn id(&self) -> &str {
        "worker"
    }

    fn spends(&self) -> bool {
        true
    }

    fn time_limit(&self, config: &Value) -> Duration {
        Duration::from_secs(if config["then"] == "overrun" { 1 } else { 3600 })
    }

    async fn run(&self, config: Value, call: &CallContext) -> errors_core::Result<Value> {
        tokio::time::sleep(Duration::from_secs(config["seconds"].as_u64().unwrap())).await;
        self.0.lock().unwrap().push(call.cancellation().is_cancelled());
        match config["then"].as_str().unwrap() {
            "refuse" => Err(ToolChainError::new(ErrorCode::PolicyViolation, "Over the limit")),
            "panic" => panic!("injected"),
            _ => Ok(json!({"agent": call.agent()})),
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Era {
    Handshake,
    Stateless,
}

const ERAS: [Era; 2] = [Era::Handshake, Era::Stateless];

struct Running {
    worker: Arc<Worker>,
    shutdown: CancellationToken,
    task: JoinHandle<Result<(), ServeError>>,
}

impl Running {
    /// How serving ended, and the worker's record at that moment.
    async fn end(self) -> (Result<(), ServeError>, Vec<bool>) {
        let ended = self.task.await.unwrap();
        (ended, self.worker.0.lock().unwrap().clone())
    }
}

/// A server, with the streams from it and to it.
fn start() -> (Running, DuplexStream, DuplexStream) {
    let (worker, shutdown) = (Arc::new(Worker::default()), CancellationToken::new());
    let toolbox = Toolbox::builder().primitive(worker.clone()).builtin("work.yaml", WORK).build();
    let ((to_server, input), (output, from_server)) = (duplex(1 << 16), duplex(1 << 16));
    let signal = shutdown.clone().cancelled_owned();
    let task = tokio::spawn(Server::new(toolbox, "ada").serve_until(input, output, signal));
    (Running { worker, shutdown, task }, from_server, to_server)
}

/// A client that writes and reads the lines itself.
struct Raw {
    era: Era,
    to_server: DuplexStream,
    from_server: Lines<BufReader<DuplexStream>>,
}

impl Raw {
    fn connect(era: Era) -> (Running, Self) {
        let (running, from_server, to_server) = start();
        (running, Self { era, to_server, from_server: BufReader::new(from_server).lines() })
    }

    async fn ready(era: Era) -> (Running, Self) {
        let (running, mut raw) = Self::connect(era);
        raw.greet().await;
        (running, raw)
    }

    async fn greet(&mut self) -> Value {
        let hello = match self.era {
            Era::Handshake => self.request(0, "initialize", initialize("2025-11-25")),
            Era::Stateless => self.request(0, "server/discover", json!({})),
        };
        self.send(hello).await;
        self.receive().await.unwrap()["result"].take()
    }

    fn request(&self, id: u32, method: &str, mut params: Value) -> Value {
        if matches!(self.era, Era::Stateless) {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientInfo": {"name": "raw", "version": "1"},
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        // The id comes last, where the TypeScript client puts it.
        json!({"method": method, "params": params, "jsonrpc": "2.0", "id": id})
    }

    fn work(&self, id: u32, arguments: Value) -> Value {
        self.request(id, "tools/call", json!({"name": "work", "arguments": arguments}))
    }

    async fn send(&mut self, message: Value) {
        self.write(format!("{message}\n")).await;
    }

    async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.to_server.write_all(bytes.as_ref()).await.unwrap();
    }

    async fn hang_up(&mut self) {
        self.to_server.shutdown().await.unwrap();
    }

    /// The next line, which must be protocol; `None` once the server has closed its output.
    async fn receive(&mut self) -> Option<Value> {
        let line = tokio::time::timeout(Duration::from_secs(600), self.from_server.next_line());
        let message: Value = serde_json::from_str(&line.await.unwrap().unwrap()?).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        Some(message)
    }
}

fn initialize(version: &str) -> Value {
    let client = json!({"name": "raw", "version": "1"});
    json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client})
}

fn succeeded(answer: Option<Value>, id: u32) {
    let answer = answer.unwrap();
    assert_eq!(answer["id"], id, "{answer}");
    assert_eq!(answer["result"]["structuredContent"]["success"], true, "{answer}");
}
