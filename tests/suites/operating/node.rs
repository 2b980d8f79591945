//! A sandbox behind HTTP on loopback, which can be told to misbehave.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest::{self, *};
use solana_client::rpc_sender::RpcSender;

const METHODS: &[RpcRequest] = &[
    GetAccountInfo,
    GetBlockHeight,
    GetEpochInfo,
    GetFirstAvailableBlock,
    GetGenesisHash,
    GetHealth,
    GetLatestBlockhash,
    GetMinimumBalanceForRentExemption,
    GetMultipleAccounts,
    GetRecentPrioritizationFees,
    GetSignatureStatuses,
    GetSignaturesForAddress,
    GetSlot,
    GetTransaction,
    SendTransaction,
    SimulateTransaction,
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mood {
    Honest,
    /// Answers a transaction with HTTP 503, and forgets it.
    LosesTransactions,
    /// Answers from its status cache, and refuses to search or list anything older.
    KeepsNoHistory,
    /// Keeps a simulation, the last step before signing, waiting until the mood changes.
    Stalls,
    /// Refuses this method, or with `None` every one, quoting the request's URL and headers.
    Echoes(Option<RpcRequest>),
}

struct State {
    sandbox: Sandbox,
    mood: Mood,
    is_stalling: bool,
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) address: SocketAddr,
    state: Arc<(Mutex<State>, Condvar)>,
}

impl Node {
    pub(super) fn serving(sandbox: Sandbox) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Mutex::new(State { sandbox, mood: Mood::Honest, is_stalling: false });
        let state = Arc::new((state, Condvar::new()));
        let node = Self { address: listener.local_addr().unwrap(), state };
        let server = node.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.exchange(&stream));
            }
        });
        node
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(super) fn sandbox(&self) -> Sandbox {
        self.state.0.lock().unwrap().sandbox.clone()
    }

    pub(super) fn set(&self, mood: Mood) {
        self.state.0.lock().unwrap().mood = mood;
        self.state.1.notify_all();
    }

    /// Starts again from another genesis, as a local validator does.
    pub(super) fn reset(&self) {
        self.state.0.lock().unwrap().sandbox = Sandbox::in_memory().unwrap();
    }

    pub(super) fn wait_for_stall(&self) {
        let (state, patience) = (self.state.0.lock().unwrap(), Duration::from_secs(120));
        let waited = self.state.1.wait_timeout_while(state, patience, |it| !it.is_stalling);
        assert!(!waited.unwrap().1.timed_out(), "no payment reached the node");
    }

    fn exchange(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
        let request: Value = serde_json::from_reader(reader.take(length.unwrap_or(0)))?;

        let (status, mut reply) = self.answer(&request, &head.join(" "));
        (reply["jsonrpc"], reply["id"]) = ("2.0".into(), request["id"].clone());
        let reply = reply.to_string();
        let head = format!("content-length: {}\r\nconnection: close", reply.len());
        stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{reply}").as_bytes())
    }

    fn answer(&self, request: &Value, head: &str) -> (&'static str, Value) {
        let refusal = |code: i32, text: &str| json!({"error": {"code": code, "message": text}});
        let Some(&method) = METHODS.iter().find(|it| request["method"] == it.to_string()) else {
            return ("200 OK", refusal(-32601, "Method not found"));
        };
        let mut state = self.state.0.lock().unwrap();
        match (state.mood, method) {
            (Mood::LosesTransactions, SendTransaction) => return ("503 Unavailable", json!({})),
            (Mood::Echoes(refused), _) if refused.is_none_or(|it| it == method) => {
                return ("200 OK", refusal(-32000, &format!("echo of {head}")));
            }
            (Mood::KeepsNoHistory, _)
                if method == GetSignaturesForAddress
                    || request["params"][1]["searchTransactionHistory"] == true =>
            {
                return ("200 OK", refusal(-32011, "Transaction history is not available"));
            }
            (Mood::Stalls, SimulateTransaction) => {
                state.is_stalling = true;
                self.state.1.notify_all();
                state = self.state.1.wait_while(state, |it| it.mood == Mood::Stalls).unwrap();
            }
            _ => {}
        }
        match futures::executor::block_on(state.sandbox.send(method, request["params"].clone())) {
            Ok(result) => ("200 OK", json!({"result": result})),
            Err(error) => ("200 OK", refusal(-32002, &error.to_string())),
        }
    }
}
