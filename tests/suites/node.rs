//! A sandbox on loopback that can claim a public network's genesis.

use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest::{self, *};
use solana_client::rpc_sender::RpcSender;
use tests::{Reply, Upstream};

pub(crate) const DEVNET_GENESIS: &str = "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG";
pub(crate) const MAINNET_GENESIS: &str = "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d";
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

pub(crate) fn serving(sandbox: &Sandbox, as_mainnet: bool) -> Upstream {
    let (sandbox, genesis) = (sandbox.clone(), as_mainnet.then_some(MAINNET_GENESIS));
    Upstream::new(move |request| {
        answer(&sandbox, genesis, &serde_json::from_str(&request.body).unwrap())
    })
}

/// The sandbox's reply to a JSON-RPC request, with `genesis` in place of its own.
pub(crate) fn answer(sandbox: &Sandbox, genesis: Option<&str>, request: &Value) -> Reply {
    let method = *METHODS.iter().find(|it| request["method"] == it.to_string()).unwrap();
    let outcome = match (method, genesis) {
        (GetGenesisHash, Some(genesis)) => Ok(genesis.into()),
        _ => futures::executor::block_on(sandbox.send(method, request["params"].clone())),
    };
    match outcome {
        Ok(result) => reply(request, json!({"result": result})),
        Err(error) => {
            reply(request, json!({"error": {"code": -32002, "message": error.to_string()}}))
        }
    }
}

pub(crate) fn reply(request: &Value, mut body: Value) -> Reply {
    (body["jsonrpc"], body["id"]) = ("2.0".into(), request["id"].clone());
    Reply::With("200 OK", body.to_string())
}
