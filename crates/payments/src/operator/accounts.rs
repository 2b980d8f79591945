//! The accounts that the books' money is in.

use errors_core::Result;
use ledger::{Lane, Ledger};
use policy::Asset;
use wallet::{Cluster, Landed, Pubkey};

use crate::async_ledger::AsyncLedger;
use crate::transfer::{pubkey, token};

/// Whose money it is.
pub(super) struct Holders {
    /// The ledger's wallet, and each former one.
    pub(super) wallets: Vec<Pubkey>,
    treasury: Option<Pubkey>,
}

impl Holders {
    pub(super) async fn of(ledger: &AsyncLedger, cluster: &Cluster) -> Result<Self> {
        let former = ledger.run(Lane::Read, Ledger::former_wallets).await?;
        let wallets = former.iter().map(|it| pubkey(it.wallet)).chain([ledger.wallet()]).collect();
        Ok(Self { wallets, treasury: cluster.treasury() })
    }

    /// Those that could hold `asset`, whether or not they exist. A treasury's SOL is not the books'.
    pub(super) fn accounts(&self, asset: &Asset) -> Vec<Pubkey> {
        let Some(token) = token(asset) else { return self.wallets.clone() };
        let owners =
            self.wallets.iter().chain(self.treasury.iter().filter(|it| !self.wallets.contains(it)));
        owners.flat_map(|owner| token.accounts_of(*owner)).collect()
    }
}

/// What `landed` added to `accounts` together, and who is on its other side.
pub(super) fn change(
    landed: &Landed,
    asset: &Asset,
    accounts: &[Pubkey],
) -> (i128, Option<Pubkey>) {
    let change = |&account: &Pubkey| {
        let (before, after) = landed.balance_of(account, asset.mint().is_some());
        i128::from(after) - i128::from(before)
    };
    let units: i128 = accounts.iter().map(change).sum();
    let changed = accounts.iter().find(|it| change(it) != 0);
    (units, changed.and_then(|&account| landed.other_party(account, units > 0)))
}
