//! Solana's JSON-RPC methods, in the shapes a node gives them.

mod accounts;
mod cluster;
mod error;
mod history;
mod params;
mod submit;

use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;

pub(crate) use self::error::RequestError;
use self::params::Params;
use crate::{bank::Bank, blocks::Height};

type Answer = Result<Value, RequestError>;

/// The release of the node software whose runtime executes transactions.
const NODE_VERSION: &str = "4.2.2";

pub(crate) fn answer(bank: &Bank<'_>, request: RpcRequest, params: &Value) -> Answer {
    let params = Params(params);
    match request {
        RpcRequest::GetGenesisHash => Ok(json!(bank.genesis.hash().to_string())),
        RpcRequest::GetHealth => Ok(json!("ok")),
        RpcRequest::GetVersion => Ok(json!({ "solana-core": NODE_VERSION, "feature-set": null })),
        // History is never pruned.
        RpcRequest::GetFirstAvailableBlock | RpcRequest::MinimumLedgerSlot => Ok(json!(0)),
        // Nothing competes for a block.
        RpcRequest::GetRecentPrioritizationFees => {
            Ok(json!([{ "slot": bank.tip.height.slot(), "prioritizationFee": 0 }]))
        }
        RpcRequest::GetSlot => Ok(json!(params.view(0, bank)?.slot())),
        RpcRequest::GetBlockHeight => Ok(json!(params.view(0, bank)?.0)),
        RpcRequest::GetEpochInfo => cluster::epoch_info(bank, params),
        RpcRequest::GetLatestBlockhash => cluster::latest_blockhash(bank, params),
        RpcRequest::IsBlockhashValid => cluster::is_blockhash_valid(bank, params),
        RpcRequest::GetBalance => accounts::balance(bank, params),
        RpcRequest::GetAccountInfo => accounts::one(bank, params),
        RpcRequest::GetMultipleAccounts => accounts::many(bank, params),
        RpcRequest::GetTokenAccountBalance => accounts::token_balance(bank, params),
        RpcRequest::GetMinimumBalanceForRentExemption => accounts::rent_exemption(params),
        RpcRequest::SimulateTransaction => submit::simulate(bank, params),
        RpcRequest::SendTransaction => submit::send(bank, params),
        RpcRequest::RequestAirdrop => submit::airdrop(bank, params),
        RpcRequest::GetSignatureStatuses => history::statuses(bank, params),
        RpcRequest::GetTransaction => history::transaction(bank, params),
        RpcRequest::GetSignaturesForAddress => history::signatures(bank, params),
        _ => Err(RequestError::MethodNotFound),
    }
}

fn in_context(height: Height, value: Value) -> Answer {
    Ok(json!({ "context": { "slot": height.slot(), "apiVersion": NODE_VERSION }, "value": value }))
}
