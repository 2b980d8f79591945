//! The wallet's history, from the balances before and after each of its transactions.

use std::fmt;

use anyhow::{Context, Result, ensure};
use ledger::{Seed, SessionId, TxSignature};
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use wallet::Pubkey;

use crate::money::{Coin, Money};
use crate::network::{Chain, Sighting};

pub(super) struct Landed {
    pub(super) id: TxSignature,
    /// The wallet's, which for a purchase is not the id.
    pub(super) signature: TxSignature,
    pub(super) session: SessionId,
    /// The seller that it went to, if it is a purchase.
    pub(super) host: Option<String>,
    pub(super) slot: u64,
    /// Zero if another paid it.
    pub(super) fee: u64,
    pub(super) rent: u64,
    /// What it added to the wallet's sequence accounts.
    pub(super) deposit: u64,
    /// `None` if it failed.
    pub(super) transfer: Option<Transfer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Transfer {
    pub(super) amount: Money,
    pub(super) to: Pubkey,
}

/// Oldest first.
pub(super) fn history(chain: &Chain, sent: &[Sighting]) -> Result<Vec<Landed>> {
    let params = json!([chain.wallet.to_string(), {"commitment": "confirmed"}]);
    let entries = chain.ask(RpcRequest::GetSignaturesForAddress, params)?;
    let history: Vec<Landed> = list(&entries)
        .iter()
        .rev()
        .map(|entry| landed(chain, sent, entry))
        .collect::<Result<_>>()?;
    ensure!(history.len() as u64 == chain.sandbox.transaction_count()?, "the history has gaps");
    Ok(history)
}

fn landed(chain: &Chain, sent: &[Sighting], entry: &Value) -> Result<Landed> {
    let config =
        json!({"encoding": "json", "commitment": "confirmed", "maxSupportedTransactionVersion": 0});
    let params = json!([entry["signature"], config]);
    let record = chain.ask(RpcRequest::GetTransaction, params)?;
    let (meta, keys) = (&record["meta"], list(&record["transaction"]["message"]["accountKeys"]));
    let tokens = |when: &str, index: usize| {
        list(&meta[when]).iter().find(|balance| balance["accountIndex"] == index)
    };
    let units = |balance: Option<&Value>| -> Result<u64> {
        balance.map_or(Ok(0), |balance| Ok(text(&balance["uiTokenAmount"]["amount"])?.parse()?))
    };

    let signature = list(&record["transaction"]["signatures"]).last().context("no signature")?;
    let signature = TxSignature::new(text(signature)?);
    let sighting = sent.iter().find(|sighting| sighting.signature == signature);
    let Sighting { session, host, stored, .. } = sighting.cloned().context("it was never sent")?;
    let sequence = stored.sequence.iter().flat_map(|it| it.closes.iter().chain([&it.opens]));
    let sequence = sequence.map(|account| Ok(sequence_address(chain, &account.seed)?.to_string()));
    let sequence = sequence.collect::<Result<Vec<_>>>()?;

    let (mut rent, mut opened, mut closed, mut transfers) = (0, 0, 0, Vec::new());
    for (index, key) in keys.iter().enumerate() {
        let (before, after) = (&meta["preBalances"][index], &meta["postBalances"][index]);
        let lamports = number(after)?.saturating_sub(number(before)?);
        if sequence.iter().any(|address| key == address) {
            opened += lamports;
            closed += number(before)?.saturating_sub(number(after)?);
            continue;
        }
        let (coin, gain, to) = match tokens("postTokenBalances", index) {
            None => (Coin::Sol, lamports, key),
            Some(after) => {
                rent += lamports;
                let before = units(tokens("preTokenBalances", index))?;
                (Coin::Usdc, units(Some(after))?.saturating_sub(before), &after["owner"])
            }
        };
        if gain > 0 {
            transfers
                .push(Transfer { amount: Money { coin, units: gain }, to: text(to)?.parse()? });
        }
    }
    ensure!(transfers.len() == usize::from(meta["err"].is_null()), "{entry} made {transfers:?}");

    let ours = keys.iter().position(|key| *key == chain.wallet.to_string()).context("not ours")?;
    Ok(Landed {
        id: TxSignature::new(text(&entry["signature"])?),
        signature,
        session,
        host,
        slot: number(&record["slot"])?,
        fee: if ours == 0 { number(&meta["fee"])? } else { 0 },
        rent,
        deposit: opened - closed,
        transfer: transfers.pop(),
    })
}

pub(super) fn sequence_address(chain: &Chain, seed: &Seed) -> Result<Pubkey> {
    Ok(Pubkey::create_with_seed(&chain.wallet, seed.as_str(), &Pubkey::default())?)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> Result<&str> {
    value.as_str().with_context(|| format!("the cluster gave {value} for a string"))
}

fn number(value: &Value) -> Result<u64> {
    value.as_u64().with_context(|| format!("the cluster gave {value} for a number"))
}

impl fmt::Display for Landed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.8} of {} in slot {}", self.signature, self.session, self.slot)
    }
}
