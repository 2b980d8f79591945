//! Methods that read accounts. Only the newest state is kept, so that is what they answer from at
//! every commitment, and their context says so.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use solana_client::rpc_config::RpcAccountInfoConfig;
use solana_sdk::{pubkey::Pubkey, rent::Rent};

use super::{Answer, Params, RequestError, in_context};
use crate::{bank::Bank, store::Tokens};

const MAX_ACCOUNTS: usize = 100;

pub(super) fn balance(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    params.view(1, bank)?;
    let account = bank.account(&params.base58(0)?)?;
    in_context(bank.tip.height, json!(account.map_or(0, |account| account.lamports)))
}

pub(super) fn one(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    params.view(1, bank)?;
    in_context(bank.tip.height, encode(bank, &params.base58(0)?, &params.config(1)?)?)
}

pub(super) fn many(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    params.view(1, bank)?;
    let (addresses, config) = (params.base58_list(0, MAX_ACCOUNTS)?, params.config(1)?);
    let accounts = addresses.iter().map(|address| encode(bank, address, &config));
    in_context(bank.tip.height, accounts.collect::<Answer>()?)
}

pub(super) fn token_balance(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    params.view(1, bank)?;
    let account = bank.account(&params.base58(0)?)?;
    let account = account.ok_or_else(|| RequestError::invalid("could not find account"))?;
    let tokens =
        bank.tokens(&account)?.ok_or_else(|| RequestError::invalid("not a Token account"))?;
    in_context(bank.tip.height, token_amount(&tokens))
}

pub(super) fn rent_exemption(params: Params<'_>) -> Answer {
    let lamports = Rent::default().try_minimum_balance(params.get(0)?);
    Ok(json!(lamports.ok_or_else(|| RequestError::invalid("no account can be that large"))?))
}

pub(super) fn token_amount(&Tokens { amount, decimals, .. }: &Tokens) -> Value {
    let places = usize::from(decimals);
    let digits = format!("{amount:0>width$}", width = places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let text = format!("{whole}.{fraction}");
    let text = text.trim_end_matches('0').trim_end_matches('.');
    json!({
        "amount": amount.to_string(),
        "decimals": decimals,
        "uiAmount": text.parse::<serde_json::Number>().ok(),
        "uiAmountString": text,
    })
}

/// Data is always base64. The reply names its encoding, and clients go by that.
fn encode(bank: &Bank<'_>, address: &Pubkey, config: &RpcAccountInfoConfig) -> Answer {
    let Some(account) = bank.account(address)? else {
        return Ok(Value::Null);
    };
    let (offset, length) = config.data_slice.map_or((0, usize::MAX), |s| (s.offset, s.length));
    let data = account.data.get(offset..).unwrap_or_default();
    Ok(json!({
        "lamports": account.lamports,
        "data": [BASE64_STANDARD.encode(data.get(..length).unwrap_or(data)), "base64"],
        "owner": account.owner.to_string(),
        "executable": account.executable,
        "rentEpoch": account.rent_epoch,
        "space": account.data.len(),
    }))
}
