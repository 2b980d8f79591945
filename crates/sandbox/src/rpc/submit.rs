//! Methods that run transactions.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use solana_client::rpc_config::{
    RpcSendTransactionConfig, RpcSimulateTransactionConfig, UiTransactionEncoding,
};
use solana_sdk::{
    signer::Signer,
    transaction::{Transaction, VersionedTransaction},
};

use super::{Answer, Params, RequestError, cluster, history, in_context};
use crate::{bank::Bank, blocks::Height, store::Outcome};

/// What fits in one packet.
const MAX_BYTES: usize = 1232;
/// The longest that `MAX_BYTES` gets in either encoding.
const MAX_ENCODED_BYTES: usize = 1683;

pub(super) fn simulate(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    let config: RpcSimulateTransactionConfig = params.config(1)?;
    let mut transaction = decode(&params.get::<String>(0)?, config.encoding)?;
    let view = params.view(1, bank)?;
    if config.accounts.is_some() {
        return Err(RequestError::invalid(
            "the sandbox does not return accounts from a simulation",
        ));
    }
    if config.sig_verify && config.replace_recent_blockhash {
        return Err(RequestError::invalid("sigVerify may not be used with replaceRecentBlockhash"));
    }
    if config.sig_verify && !is_signed(&transaction) {
        return Err(RequestError::BadSignature);
    }
    if config.replace_recent_blockhash {
        transaction.message.set_recent_blockhash(bank.genesis.blockhash(view));
    }

    let mut simulation = simulation(&bank.try_out(&transaction, view)?.outcome);
    if config.replace_recent_blockhash {
        simulation["replacementBlockhash"] = cluster::blockhash(bank, view);
    }
    in_context(bank.tip.height, simulation)
}

pub(super) fn send(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    let config: RpcSendTransactionConfig = params.config(1)?;
    let transaction = decode(&params.get::<String>(0)?, config.encoding)?;
    if !config.skip_preflight {
        return send_checked(bank, transaction, params.view(1, bank)?);
    }
    // Without preflight a node forwards whatever it can decode, and never says if it was dropped.
    let signature = signature(&transaction);
    if is_signed(&transaction) {
        let trial = bank.try_out(&transaction, bank.tip.height)?;
        bank.land(transaction, trial)?;
    }
    Ok(signature)
}

pub(super) fn airdrop(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    let (faucet, recipient, lamports) = (bank.genesis.faucet(), params.base58(0)?, params.get(1)?);
    // The memo keeps two equal airdrops in one block from being one message.
    let memo = format!("airdrop {}", bank.store.transaction_count()?);
    let instructions = [
        solana_system_interface::instruction::transfer(&faucet.pubkey(), &recipient, lamports),
        spl_memo_interface::instruction::build_memo(
            &spl_memo_interface::v3::ID,
            memo.as_ref(),
            &[],
        ),
    ];
    let mut transaction = Transaction::new_with_payer(&instructions, Some(&faucet.pubkey()));
    let blockhash = bank.genesis.blockhash(bank.tip.height);
    transaction.try_sign(&[&faucet], blockhash).map_err(RequestError::invalid)?;
    send_checked(bank, transaction.into(), bank.tip.height)
}

fn send_checked(bank: &Bank<'_>, transaction: VersionedTransaction, view: Height) -> Answer {
    if !is_signed(&transaction) {
        return Err(RequestError::BadSignature);
    }
    let trial = bank.try_out(&transaction, view)?;
    if let Some(error) = trial.outcome.error.clone() {
        return Err(RequestError::Preflight {
            error,
            simulation: Box::new(simulation(&trial.outcome)),
        });
    }
    let signature = signature(&transaction);
    bank.land(transaction, trial)?;
    Ok(signature)
}

fn decode(
    text: &str,
    encoding: Option<UiTransactionEncoding>,
) -> Result<VersionedTransaction, RequestError> {
    let too_large =
        || RequestError::invalid(format!("transaction too large (max: {MAX_BYTES} bytes)"));
    if text.len() > MAX_ENCODED_BYTES {
        return Err(too_large());
    }
    let bytes = match encoding.unwrap_or(UiTransactionEncoding::Base58) {
        UiTransactionEncoding::Base58 => {
            bs58::decode(text).into_vec().map_err(RequestError::invalid)?
        }
        UiTransactionEncoding::Base64 => {
            BASE64_STANDARD.decode(text).map_err(RequestError::invalid)?
        }
        other => return Err(RequestError::invalid(format!("unsupported encoding: {other}"))),
    };
    if bytes.len() > MAX_BYTES {
        return Err(too_large());
    }
    let transaction: VersionedTransaction =
        bincode::deserialize(&bytes).map_err(RequestError::invalid)?;
    transaction
        .sanitize()
        .map_err(|e| RequestError::invalid(format!("invalid transaction: {e}")))?;
    if transaction.message.address_table_lookups().is_some_and(|tables| !tables.is_empty()) {
        return Err(RequestError::invalid("the sandbox does not support address lookup tables"));
    }
    Ok(transaction)
}

fn is_signed(transaction: &VersionedTransaction) -> bool {
    transaction.verify_and_hash_message().is_ok()
}

fn signature(transaction: &VersionedTransaction) -> Value {
    json!(transaction.signatures.first().map(ToString::to_string))
}

fn simulation(outcome: &Outcome) -> Value {
    json!({
        "err": outcome.error,
        "logs": outcome.logs,
        "accounts": null,
        "unitsConsumed": outcome.compute_units,
        "returnData": null,
        "innerInstructions": null,
        "replacementBlockhash": null,
        "fee": (outcome.fee > 0).then_some(outcome.fee),
        "preBalances": history::lamports(&outcome.before),
        "postBalances": history::lamports(&outcome.after),
        "preTokenBalances": history::tokens(&outcome.before),
        "postTokenBalances": history::tokens(&outcome.after),
    })
}
