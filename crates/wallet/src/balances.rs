//! What an address holds, and who holds a token account.

use errors_core::Result;
use solana_sdk::pubkey::Pubkey;

use crate::accounts::Accounts;
use crate::associated::Associated;
use crate::{Cluster, Token, sequence};

/// An owner's funds, in base units.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Balances {
    /// The SOL balance.
    pub lamports: u64,
    /// The balance of each token asked about, in the order asked.
    pub tokens: Vec<u64>,
}

impl Token {
    /// Where `owner`'s associated account for this token is, under either token program.
    pub fn accounts_of(&self, owner: Pubkey) -> [Pubkey; 2] {
        Associated::of(&owner, &self.mint).0
    }
}

impl Cluster {
    /// What each of the sequence accounts of `payer` holds, on a node that has reached `slot`.
    pub async fn sequence_balances(
        &self,
        payer: Pubkey,
        seeds: &[&str],
        slot: u64,
    ) -> Result<Vec<u64>> {
        let addresses = &Vec::from_iter(seeds.iter().map(|seed| sequence::address(&payer, seed)));
        self.ask(|node| async move {
            let accounts = Accounts::read_since(node, addresses, slot).await?;
            Ok(addresses.iter().map(|it| accounts.lamports(it)).collect())
        })
        .await
    }

    /// What one account holds, in tokens or else in lamports.
    pub async fn balance_of(&self, account: Pubkey, in_tokens: bool) -> Result<u64> {
        let addresses = [account];
        let accounts = self.ask(|node| Accounts::read(node, &addresses)).await?;
        let tokens = || accounts.token_account(&account).map_or(0, |it| it.amount);
        Ok(if in_tokens { tokens() } else { accounts.lamports(&account) })
    }

    /// The owner of each of `addresses` that is a token account, in their order.
    pub async fn token_account_owners(&self, addresses: &[Pubkey]) -> Result<Vec<Option<Pubkey>>> {
        let accounts = self.ask(|node| Accounts::read(node, addresses)).await?;
        Ok(addresses.iter().map(|it| Some(accounts.token_account(it)?.owner)).collect())
    }
    /// Reads what `owner` can spend: its SOL, and its associated account for each of `tokens`.
    /// An account that does not exist holds zero.
    pub async fn balances(&self, owner: Pubkey, tokens: &[Token]) -> Result<Balances> {
        let associated: Vec<_> =
            tokens.iter().map(|token| Associated::of(&owner, &token.mint)).collect();
        let mut addresses = vec![owner];
        addresses.extend(associated.iter().flat_map(|candidates| candidates.0));
        let accounts = self.ask(|node| Accounts::read(node, &addresses)).await?;
        let held = |candidates: &Associated| {
            let mut existing =
                candidates.0.iter().filter_map(|address| accounts.token_account(address));
            existing.find(|account| account.owner == owner).map_or(0, |account| account.amount)
        };
        Ok(Balances {
            lamports: accounts.lamports(&owner),
            tokens: associated.iter().map(held).collect(),
        })
    }
}
