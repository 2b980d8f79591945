//! A sandbox on loopback that can claim a public network's genesis.

use sandbox::Sandbox;
use solana_client::rpc_request::RpcRequest::GetGenesisHash;
use tests::{Reply, RpcCall, Upstream};

const DEVNET_GENESIS: &str = "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG";
const MAINNET_GENESIS: &str = "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d";

/// A node that passes for one of `network`.
pub(crate) fn serving(sandbox: &Sandbox, network: &'static str) -> Upstream {
    let sandbox = sandbox.clone();
    Upstream::new(move |request| answer(&sandbox, network, &RpcCall::of(request)))
}

pub(crate) fn answer(sandbox: &Sandbox, network: &str, call: &RpcCall) -> Reply {
    match (call.method, network) {
        (GetGenesisHash, "devnet") => call.result(DEVNET_GENESIS.into()),
        (GetGenesisHash, "mainnet") => call.result(MAINNET_GENESIS.into()),
        _ => call.relay(sandbox),
    }
}
