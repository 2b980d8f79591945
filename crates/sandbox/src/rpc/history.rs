//! Methods about transactions that have landed.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use solana_client::rpc_config::{
    RpcSignaturesForAddressConfig, RpcTransactionConfig, UiTransactionEncoding,
};
use solana_commitment_config::CommitmentLevel;
use solana_sdk::message::VersionedMessage;
use solana_sdk::transaction::{TransactionError, VersionedTransaction};

use super::{Answer, Params, RequestError, accounts::token_amount, in_context};
use crate::{
    SandboxError,
    bank::Bank,
    store::{Balance, Landed, Outcome, Page, Status},
};

const MAX_STATUSES: usize = 256;
const MAX_PAGE: usize = 1000;

pub(super) fn statuses(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    let mut statuses = Vec::new();
    for signature in params.base58_list(0, MAX_STATUSES)? {
        statuses.push(bank.store.transaction::<Status>(&signature)?.map(|landed| {
            let commitment = commitment(bank, &landed);
            let depth = bank.tip.height.0.saturating_sub(landed.height.0);
            json!({
                "slot": landed.height.slot(),
                "confirmations": (commitment != CommitmentLevel::Finalized).then_some(depth),
                "confirmationStatus": commitment,
                "err": landed.outcome.error,
                "status": status(landed.outcome.error.as_ref()),
            })
        }));
    }
    in_context(bank.tip.height, json!(statuses))
}

pub(super) fn transaction(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    // `RpcClient::get_transaction` sends an older form: an encoding in place of the settings.
    let (config, view): (RpcTransactionConfig, _) = match params.get(1) {
        Ok(encoding @ Some(_)) => (
            RpcTransactionConfig { encoding, ..RpcTransactionConfig::default() },
            bank.tip.at(CommitmentLevel::Finalized),
        ),
        _ => (params.config(1)?, params.view(1, bank)?),
    };
    let landed = bank.store.transaction::<Outcome>(&params.base58(0)?)?;
    let Some(landed) = landed.filter(|landed| landed.height <= view) else {
        return Ok(Value::Null);
    };
    let outcome = &landed.outcome;
    let mut answer = json!({
        "slot": landed.height.slot(),
        "blockTime": landed.landed_at / 1000,
        "transaction": encode(&landed.transaction, config.encoding)?,
        "meta": {
            "err": outcome.error,
            "status": status(outcome.error.as_ref()),
            "fee": outcome.fee,
            "preBalances": lamports(&outcome.before),
            "postBalances": lamports(&outcome.after),
            "preTokenBalances": tokens(&outcome.before),
            "postTokenBalances": tokens(&outcome.after),
            "innerInstructions": null,
            "logMessages": outcome.logs,
            "rewards": [],
            "loadedAddresses": { "writable": [], "readonly": [] },
            "computeUnitsConsumed": outcome.compute_units,
        },
    });
    let legacy = matches!(landed.transaction.message, VersionedMessage::Legacy(_));
    match config.max_supported_transaction_version {
        Some(_) => answer["version"] = json!(landed.transaction.version()),
        None if legacy => {}
        None => return Err(RequestError::UnsupportedVersion),
    }
    Ok(answer)
}

pub(super) fn signatures(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    let config: RpcSignaturesForAddressConfig = params.config(1)?;
    let limit = config.limit.unwrap_or(MAX_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(RequestError::invalid(format!("Invalid limit; max {MAX_PAGE}")));
    }
    let id_of = |text: String| -> Result<u64, RequestError> {
        let signature = text.parse().map_err(RequestError::invalid)?;
        let landed = bank.store.transaction::<Status>(&signature)?;
        Ok(landed.ok_or(RequestError::CursorNotFound(text))?.id)
    };
    let page = Page {
        before: config.before.map_or(Ok(bank.store.transaction_count()? + 1), id_of)?,
        after: config.until.map_or(Ok(0), id_of)?,
        newest: params.view(1, bank)?,
        limit: limit as u64,
    };
    let entries = bank.store.history(&params.base58(0)?, &page)?.into_iter().map(|landed| {
        json!({
            "signature": landed.signature.to_string(),
            "slot": landed.height.slot(),
            "err": landed.outcome.error,
            "memo": memos(&landed.transaction.message),
            "blockTime": landed.landed_at / 1000,
            "confirmationStatus": commitment(bank, &landed),
        })
    });
    Ok(entries.collect())
}

pub(super) fn lamports(balances: &[Balance]) -> Value {
    balances.iter().map(|balance| balance.lamports).collect()
}

pub(super) fn tokens(balances: &[Balance]) -> Value {
    let entries = balances.iter().enumerate().filter_map(|(index, balance)| {
        let tokens = balance.tokens.as_ref()?;
        Some(json!({
            "accountIndex": index,
            "mint": tokens.mint.to_string(),
            "owner": tokens.owner.to_string(),
            "programId": tokens.program.to_string(),
            "uiTokenAmount": token_amount(tokens),
        }))
    });
    entries.collect()
}

fn commitment(bank: &Bank<'_>, landed: &Landed<Status>) -> CommitmentLevel {
    if landed.height <= bank.tip.at(CommitmentLevel::Finalized) {
        CommitmentLevel::Finalized
    } else {
        CommitmentLevel::Confirmed
    }
}

fn status(error: Option<&TransactionError>) -> Value {
    json!(error.map_or(Ok(()), Err))
}

/// Each memo after its length in brackets, as a node lists them.
fn memos(message: &VersionedMessage) -> Option<String> {
    let programs = [spl_memo_interface::v1::ID, spl_memo_interface::v3::ID];
    let memos: Vec<String> = (message.instructions().iter())
        .filter(|call| programs.contains(call.program_id(message.static_account_keys())))
        .map(|call| format!("[{}] {}", call.data.len(), String::from_utf8_lossy(&call.data)))
        .collect();
    (!memos.is_empty()).then(|| memos.join("; "))
}

fn encode(transaction: &VersionedTransaction, encoding: Option<UiTransactionEncoding>) -> Answer {
    let wire = || bincode::serialize(transaction).map_err(SandboxError::from);
    match encoding.unwrap_or(UiTransactionEncoding::Json) {
        UiTransactionEncoding::Base64 => Ok(json!([BASE64_STANDARD.encode(wire()?), "base64"])),
        UiTransactionEncoding::Base58 => Ok(json!([bs58::encode(wire()?).into_string(), "base58"])),
        UiTransactionEncoding::Json => Ok(as_json(transaction)),
        other => {
            Err(RequestError::invalid(format!("the sandbox does not support encoding {other}")))
        }
    }
}

fn as_json(VersionedTransaction { signatures, message }: &VersionedTransaction) -> Value {
    let instructions = message.instructions().iter().map(|call| {
        json!({
            "programIdIndex": call.program_id_index,
            "accounts": call.accounts,
            "data": bs58::encode(&call.data).into_string(),
            "stackHeight": 1,
        })
    });
    let keys = message.static_account_keys().iter().map(ToString::to_string);
    json!({
        "signatures": signatures.iter().map(ToString::to_string).collect::<Value>(),
        "message": {
            "header": message.header(),
            "accountKeys": keys.collect::<Value>(),
            "recentBlockhash": message.recent_blockhash().to_string(),
            "instructions": instructions.collect::<Value>(),
        },
    })
}
