//! JSON-RPC as a Solana node speaks it, for an [`Upstream`](crate::Upstream) that stands in for one.

use base64::prelude::{BASE64_STANDARD, Engine};
use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest::{self, *};
use solana_client::rpc_sender::RpcSender;
use solana_sdk::signature::Signature;

use crate::{Reply, Request};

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
    RequestAirdrop,
    SendTransaction,
    SimulateTransaction,
];

/// A request to a node.
#[derive(Clone, Debug)]
pub struct RpcCall {
    /// What it asks.
    pub method: RpcRequest,
    /// Its arguments.
    pub params: Value,
    /// The request line and the headers, one a line.
    pub head: String,
    id: Value,
}

impl RpcCall {
    /// Reads the call in `request`.
    pub fn of(request: &Request) -> Self {
        let mut call: Value = serde_json::from_str(&request.body).expect("JSON-RPC");
        let method = METHODS.iter().find(|it| call["method"] == it.to_string());
        Self {
            method: *method.expect("a method that Bursar is known to use"),
            params: call["params"].take(),
            head: request.head.clone(),
            id: call["id"].take(),
        }
    }

    /// What `sandbox` answers.
    pub fn relay(&self, sandbox: &Sandbox) -> Reply {
        match futures::executor::block_on(sandbox.send(self.method, self.params.clone())) {
            Ok(value) => self.result(value),
            Err(error) => self.refusal(-32002, &error.to_string()),
        }
    }

    /// An answer with this result.
    pub fn result(&self, value: Value) -> Reply {
        self.response("result", value)
    }

    /// What a node answers to a transaction that it takes, whatever it then does with it.
    pub fn acknowledge(&self) -> Reply {
        let bytes = BASE64_STANDARD.decode(self.params[0].as_str().expect("a transaction"));
        // One byte counts the signatures, and the first follows.
        let signature = Signature::try_from(&bytes.expect("base64")[1..65]).expect("a signature");
        self.result(signature.to_string().into())
    }

    /// An answer with this error.
    pub fn refusal(&self, code: i32, message: &str) -> Reply {
        self.response("error", json!({"code": code, "message": message}))
    }

    fn response(&self, field: &str, value: Value) -> Reply {
        Reply::With("200 OK", json!({"jsonrpc": "2.0", "id": self.id, field: value}).to_string())
    }
}
