//! A node's record of a transaction that is in a block.

use serde::Deserialize;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_response::EncodedTransaction;
use solana_sdk::message::VersionedMessage;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use spl_associated_token_account_interface::program::ID as ASSOCIATED_TOKEN_PROGRAM;

use super::{Node, RequestFailure};

#[derive(Deserialize)]
pub(crate) struct Record {
    pub(crate) slot: Option<u64>,
    pub(crate) transaction: EncodedTransaction,
    pub(crate) meta: Meta,
    #[serde(default)]
    pub(crate) version: Value,
}

/// How running it went.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Meta {
    pub(crate) err: Value,
    pub(crate) fee: u64,
    pre_balances: Vec<u64>,
    post_balances: Vec<u64>,
    pre_token_balances: Option<Vec<TokenBalance>>,
    post_token_balances: Option<Vec<TokenBalance>>,
    loaded_addresses: Option<LoadedAddresses>,
    pub(crate) log_messages: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenBalance {
    account_index: usize,
    owner: Option<String>,
    ui_token_amount: TokenAmount,
}

#[derive(Deserialize)]
struct TokenAmount {
    amount: String,
}

#[derive(Deserialize)]
struct LoadedAddresses {
    writable: Vec<String>,
    readonly: Vec<String>,
}

impl Meta {
    /// The lamports that `message` put into new token accounts. `None` if the record lacks their
    /// balances.
    pub(crate) fn rent(&self, message: &VersionedMessage) -> Option<u64> {
        let keys = message.static_account_keys();
        let creations = (message.instructions().iter()).filter(|it| {
            keys.get(usize::from(it.program_id_index)) == Some(&ASSOCIATED_TOKEN_PROGRAM)
        });
        let gain = |index: usize| {
            Some(self.post_balances.get(index)?.saturating_sub(*self.pre_balances.get(index)?))
        };
        creations.map(|creation| gain(usize::from(*creation.accounts.get(1)?))).sum()
    }

    /// The balances before and after: of each token account of `message` in tokens, and of each
    /// other account in lamports. Without `keeps_all`, those whose SOL has not changed are left out.
    pub(crate) fn balances(
        &self,
        message: &VersionedMessage,
        keeps_all: bool,
    ) -> Vec<(Pubkey, u64, u64)> {
        let balances = self.keys(message).enumerate().filter_map(|(index, key)| {
            let units = |balances| find(balances, index)?.ui_token_amount.amount.parse().ok();
            let (before, after) =
                (units(&self.pre_token_balances), units(&self.post_token_balances));
            if before.or(after).is_some() {
                return Some((key, before.unwrap_or(0), after.unwrap_or(0)));
            }
            let (&before, &after) =
                self.pre_balances.get(index).zip(self.post_balances.get(index))?;
            (keeps_all || before != after).then_some((key, before, after))
        });
        balances.collect()
    }

    /// Each token account of `message`, with its owner.
    pub(crate) fn owners(&self, message: &VersionedMessage) -> Vec<(Pubkey, Pubkey)> {
        let before = |index| find(&self.pre_token_balances, index)?.owner.as_ref()?.parse().ok();
        let owner = |(index, key)| Some((key, self.owner(index).or_else(|| before(index))?));
        self.keys(message).enumerate().filter_map(owner).collect()
    }

    fn keys(&self, message: &VersionedMessage) -> impl Iterator<Item = Pubkey> {
        let loaded =
            self.loaded_addresses.iter().flat_map(|it| it.writable.iter().chain(&it.readonly));
        let loaded = loaded.map(|address| address.parse().unwrap_or_default());
        message.static_account_keys().iter().copied().chain(loaded)
    }

    /// Who owned the token account at `index` afterwards.
    pub(crate) fn owner(&self, index: usize) -> Option<Pubkey> {
        find(&self.post_token_balances, index)?.owner.as_ref()?.parse().ok()
    }
}

fn find(balances: &Option<Vec<TokenBalance>>, index: usize) -> Option<&TokenBalance> {
    balances.iter().flatten().find(|balance| balance.account_index == index)
}

impl Node {
    /// The confirmed transaction `id`.
    pub(crate) async fn transaction(
        &self,
        id: Signature,
    ) -> Result<Option<Record>, RequestFailure> {
        let config = json!({"encoding": "base64", "commitment": "confirmed", "maxSupportedTransactionVersion": 1});
        Ok(self.client.send(RpcRequest::GetTransaction, json!([id.to_string(), config])).await?)
    }
}
