//! Reading accounts so that "absent" is never confused with "could not ask".

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use solana_client::rpc_config::{RpcAccountInfoConfig, UiAccountEncoding, UiDataSliceConfig};
use solana_commitment_config::CommitmentConfig;
use solana_sdk::account::Account;
use solana_sdk::pubkey::Pubkey;
use spl_token_2022_interface::extension::{StateWithExtensions, memo_transfer};
use spl_token_2022_interface::state::Account as TokenAccount;

use crate::associated::TOKEN_PROGRAMS;
use crate::rpc::{Node, PAUSES_FOR_LAG, RequestFailure};

/// More than any mint needs. An address that an agent names may hold megabytes.
const MAX_DATA_BYTES: usize = 32 * 1024;

/// Those of the accounts asked for that exist.
pub(crate) struct Accounts {
    existing: Arc<BTreeMap<Pubkey, Account>>,
    /// The node had reached at least this slot when it gave each.
    pub(crate) slot: u64,
}

impl Accounts {
    pub(crate) async fn read(node: &Node, addresses: &[Pubkey]) -> Result<Self, RequestFailure> {
        Self::read_at(node, addresses, node.client.commitment()).await
    }

    /// As [`Self::read`], in one request with what others want at the same time.
    pub(crate) async fn read_shared(
        node: &Node,
        addresses: &[Pubkey],
    ) -> Result<Self, RequestFailure> {
        let read = |all: Vec<Pubkey>| async move {
            Self::read(node, &all).await.map(|it| (it.existing, it.slot))
        };
        let (existing, slot) = node.quoted_accounts.get(addresses, read).await?;
        Ok(Self { existing, slot })
    }

    /// Waits a little for a node that has yet to reach `slot`.
    pub(crate) async fn read_since(
        node: &Node,
        addresses: &[Pubkey],
        slot: u64,
    ) -> Result<Self, RequestFailure> {
        for pause in PAUSES_FOR_LAG {
            let accounts = Self::read(node, addresses).await?;
            if accounts.slot >= slot {
                return Ok(accounts);
            }
            tokio::time::sleep(pause).await;
        }
        Err(RequestFailure::Lagging)
    }

    pub(crate) async fn read_at(
        node: &Node,
        addresses: &[Pubkey],
        commitment: CommitmentConfig,
    ) -> Result<Self, RequestFailure> {
        let config = RpcAccountInfoConfig {
            commitment: Some(commitment),
            encoding: Some(UiAccountEncoding::Base64),
            data_slice: Some(UiDataSliceConfig { offset: 0, length: MAX_DATA_BYTES }),
            ..RpcAccountInfoConfig::default()
        };
        let (mut accounts, mut rest, mut slot) = (BTreeMap::new(), addresses, u64::MAX);
        while !rest.is_empty() {
            let (batch, later) = rest.split_at(rest.len().min(node.accounts_at_once.load(Relaxed)));
            let reply = node.client.get_multiple_ui_accounts_with_config(batch, config.clone());
            let reply = match reply.await.map_err(RequestFailure::from) {
                Err(fault) if fault.is_too_large() && batch.len() > 1 => {
                    node.accounts_at_once.fetch_min(batch.len().div_ceil(2), Relaxed);
                    continue;
                }
                reply => reply?,
            };
            (rest, slot) = (later, slot.min(reply.context.slot));
            if reply.value.len() != batch.len() {
                return Err(RequestFailure::Malformed);
            }
            for (address, account) in batch.iter().zip(reply.value) {
                if let Some(account) = account.filter(|account| account.lamports > 0) {
                    accounts
                        .insert(*address, account.to_account().ok_or(RequestFailure::Malformed)?);
                }
            }
        }
        Ok(Self { existing: Arc::new(accounts), slot })
    }

    pub(crate) fn get(&self, address: &Pubkey) -> Option<&Account> {
        self.existing.get(address)
    }

    pub(crate) fn lamports(&self, address: &Pubkey) -> u64 {
        self.get(address).map_or(0, |account| account.lamports)
    }

    /// The token account at `address`, of either token program.
    pub(crate) fn token_account(&self, address: &Pubkey) -> Option<TokenAccount> {
        let account =
            self.get(address).filter(|account| TOKEN_PROGRAMS.contains(&account.owner))?;
        Some(StateWithExtensions::<TokenAccount>::unpack(&account.data).ok()?.base)
    }

    /// Whether the token account at `address` takes only transfers that come right after a memo.
    pub(crate) fn requires_memo(&self, address: &Pubkey) -> bool {
        self.get(address)
            .and_then(|account| StateWithExtensions::<TokenAccount>::unpack(&account.data).ok())
            .is_some_and(|state| memo_transfer::memo_required(&state))
    }
}
