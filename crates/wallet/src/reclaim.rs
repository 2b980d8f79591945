//! Closing sequence accounts, so that their deposits return to the wallet.

use errors_core::Result;
use solana_sdk::pubkey::Pubkey;
use spl_memo_interface::instruction::build_memo;

use crate::prepare::{failed, simulate};
use crate::{Cluster, SequenceAccount, Unsigned, fees};

/// The memo of a transaction that closes sequence accounts.
pub const RECLAIM_MEMO: &str = "bursar reclaim";
/// As many accounts as one transaction has room to close.
pub const RECLAIMED_AT_ONCE: usize = 8;

impl Cluster {
    /// Builds and simulates a transaction that empties `accounts` into `payer`.
    pub async fn prepare_reclaim(
        &self,
        payer: Pubkey,
        accounts: &[SequenceAccount],
    ) -> Result<Unsigned> {
        let memo = build_memo(&spl_memo_interface::v3::ID, RECLAIM_MEMO.as_bytes(), &[]);
        let closings = accounts.iter().map(|account| account.close(&payer));
        let instructions = &Vec::from_iter(closings.chain([memo]));
        let build = &|blockhash| Ok(Unsigned::new(payer, instructions, blockhash, fees::fee(0, 0)));
        let trial = self.ask_current(|node| simulate(node, 0, build)).await??;
        trial.error.map_or(Ok(trial.unsigned), |error| Err(failed(&error, trial.logs)))
    }
}
