//! Closing sequence accounts, so that their deposits return to the wallet.

use errors_core::{ErrorCode, Result, ToolChainError};
use serde_json::Value;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::transaction::TransactionError::{
    AccountNotFound, InsufficientFundsForFee, InsufficientFundsForRent,
};
use spl_memo_interface::instruction::build_memo;

use crate::prepare::{failed, simulate};
use crate::rpc::Age;
use crate::token::sol;
use crate::{Cluster, SequenceAccount, Unsigned, fees};

/// The memo of a transaction that closes sequence accounts.
pub const RECLAIM_MEMO: &str = "bursar reclaim";
/// As many accounts as one transaction has room to close.
pub const RECLAIMED_AT_ONCE: usize = 8;
/// In lamports: the fee, and what an account must keep to exist, rounded up.
const ENOUGH_FOR_THE_FEE: u64 = 1_000_000;

impl Cluster {
    /// Builds and simulates a transaction that empties `accounts` into `payer`.
    pub async fn prepare_reclaim(
        &self,
        payer: Pubkey,
        accounts: &[SequenceAccount],
    ) -> Result<Unsigned> {
        self.prepare_upkeep(payer, accounts, RECLAIM_MEMO).await
    }

    /// Builds and simulates a transaction that does nothing but put `memo` on the cluster.
    pub async fn prepare_memo(&self, payer: Pubkey, memo: &str) -> Result<Unsigned> {
        self.prepare_upkeep(payer, &[], memo).await
    }

    async fn prepare_upkeep(
        &self,
        payer: Pubkey,
        accounts: &[SequenceAccount],
        memo: &str,
    ) -> Result<Unsigned> {
        let memo = build_memo(&spl_memo_interface::v3::ID, memo.as_bytes(), &[]);
        let closings = accounts.iter().map(|account| account.close(&payer));
        let instructions = &Vec::from_iter(closings.chain([memo]));
        let build = &|blockhash| Ok(Unsigned::new(payer, instructions, blockhash, fees::fee(0, 0)));
        let trial = self.ask_current(|node| simulate(node, Age::Newest, 0, build)).await??;
        match trial.error {
            None => Ok(trial.unsigned),
            Some(AccountNotFound | InsufficientFundsForFee | InsufficientFundsForRent { .. }) => {
                Err(no_fee(payer))
            }
            Some(error) => Err(failed(&error, trial.logs)),
        }
    }
}

fn no_fee(payer: Pubkey) -> ToolChainError {
    let message = "The wallet has too little SOL for the fee, which is taken before anything else";
    ToolChainError::new(ErrorCode::InsufficientBalance, message)
        .with_detail("required", sol(ENOUGH_FOR_THE_FEE))
        .with_detail("available", Value::Null)
        .with_hint(format!("Send {} to {payer}, then try again.", sol(ENOUGH_FOR_THE_FEE)))
}
