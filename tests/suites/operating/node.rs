//! A sandbox behind HTTP on loopback, which can be told to misbehave.

use std::net::SocketAddr;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use sandbox::Sandbox;
use solana_client::rpc_request::RpcRequest::{self, *};
use tests::{Reply, RpcCall, Upstream};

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
        let state = Mutex::new(State { sandbox, mood: Mood::Honest, is_stalling: false });
        let state = Arc::new((state, Condvar::new()));
        let shared = Arc::clone(&state);
        let front = Upstream::new(move |request| answer(&shared, &RpcCall::of(request)));
        Self { address: front.address(), state }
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
}

fn answer((state, changed): &(Mutex<State>, Condvar), call: &RpcCall) -> Reply {
    let mut state = state.lock().unwrap();
    match (state.mood, call.method) {
        (Mood::LosesTransactions, SendTransaction) => Reply::With("503 Unavailable", "".into()),
        (Mood::Echoes(refused), method) if refused.is_none_or(|it| it == method) => {
            call.refusal(-32000, &format!("echo of {}", call.head.replace('\n', " ")))
        }
        (Mood::KeepsNoHistory, method)
            if method == GetSignaturesForAddress
                || call.params[1]["searchTransactionHistory"] == true =>
        {
            call.refusal(-32011, "Transaction history is not available")
        }
        (Mood::Stalls, SimulateTransaction) => {
            state.is_stalling = true;
            changed.notify_all();
            call.relay(&changed.wait_while(state, |it| it.mood == Mood::Stalls).unwrap().sandbox)
        }
        _ => call.relay(&state.sandbox),
    }
}
