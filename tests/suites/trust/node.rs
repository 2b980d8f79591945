//! A sandbox on loopback that can claim mainnet's genesis.

use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest::{self, *};
use solana_client::rpc_sender::RpcSender;
use tests::{Reply, Upstream};

const MAINNET_GENESIS: &str = "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d";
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

pub(super) fn serving(sandbox: &Sandbox, as_mainnet: bool) -> Upstream {
    let sandbox = sandbox.clone();
    Upstream::new(move |request| {
        let request: Value = serde_json::from_str(&request.body).unwrap();
        let method = *METHODS.iter().find(|it| request["method"] == it.to_string()).unwrap();
        let outcome = match method {
            GetGenesisHash if as_mainnet => Ok(MAINNET_GENESIS.into()),
            _ => futures::executor::block_on(sandbox.send(method, request["params"].clone())),
        };
        let mut reply = match outcome {
            Ok(result) => json!({"result": result}),
            Err(error) => json!({"error": {"code": -32002, "message": error.to_string()}}),
        };
        (reply["jsonrpc"], reply["id"]) = ("2.0".into(), request["id"].clone());
        Reply::With("200 OK", reply.to_string())
    })
}
