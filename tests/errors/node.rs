//! A sandbox behind JSON-RPC on loopback, with a place to put faults between the two.

use std::sync::{Arc, Mutex};

use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest::{self, *};
use solana_client::rpc_sender::RpcSender;
use tests::{Reply, Request, Upstream};

const METHODS: &[RpcRequest] = &[
    GetAccountInfo,
    GetBlockHeight,
    GetEpochInfo,
    GetFirstAvailableBlock,
    GetGenesisHash,
    GetLatestBlockhash,
    GetMinimumBalanceForRentExemption,
    GetMultipleAccounts,
    GetRecentPrioritizationFees,
    GetSignatureStatuses,
    GetSignaturesForAddress,
    GetTransaction,
    SendTransaction,
    SimulateTransaction,
];

/// Sees each request first. With `None` the cluster answers it.
type Fault = Box<dyn Fn(RpcRequest, &Request, &mut Sandbox) -> Option<Reply> + Send>;

pub(crate) struct Node {
    /// The cluster that it began with.
    pub(crate) cluster: Sandbox,
    state: Arc<Mutex<(Sandbox, Fault)>>,
    front: Upstream,
}

impl Node {
    pub(crate) fn start() -> Self {
        let cluster = Sandbox::in_memory().unwrap();
        let honest: Fault = Box::new(|_, _, _| None);
        let state = Arc::new(Mutex::new((cluster.clone(), honest)));
        let shared = Arc::clone(&state);
        let front = Upstream::new(move |request| {
            let (cluster, fault) = &mut *shared.lock().unwrap();
            let call: Value = serde_json::from_str(&request.body).unwrap();
            let Some(&method) = METHODS.iter().find(|it| call["method"] == it.to_string()) else {
                return refusal(request, -32601, "Method not found");
            };
            fault(method, request, cluster).unwrap_or_else(|| {
                match futures::executor::block_on(cluster.send(method, call["params"].clone())) {
                    Ok(value) => result(request, value),
                    Err(error) => refusal(request, -32002, &error.to_string()),
                }
            })
        });
        Self { cluster, state, front }
    }

    pub(crate) fn url(&self) -> String {
        self.front.url()
    }

    pub(crate) fn inject(
        &self,
        fault: impl Fn(RpcRequest, &Request, &mut Sandbox) -> Option<Reply> + Send + 'static,
    ) {
        self.state.lock().unwrap().1 = Box::new(fault);
    }

    pub(crate) fn transactions(&self) -> u64 {
        self.cluster.transaction_count().unwrap()
    }
}

pub(crate) fn result(request: &Request, value: Value) -> Reply {
    response(request, "result", value)
}

pub(crate) fn refusal(request: &Request, code: i32, message: &str) -> Reply {
    response(request, "error", json!({"code": code, "message": message}))
}

fn response(request: &Request, field: &str, value: Value) -> Reply {
    let call: Value = serde_json::from_str(&request.body).unwrap();
    Reply::With("200 OK", json!({"jsonrpc": "2.0", "id": call["id"], field: value}).to_string())
}
