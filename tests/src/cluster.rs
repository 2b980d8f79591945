//! The sandbox's own account of what was paid.

use std::path::Path;

use sandbox::Sandbox;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signer};

/// The address of a wallet that has no account.
pub fn stranger() -> Pubkey {
    Keypair::new().pubkey()
}

/// A project's sandbox, opened beside the server.
pub struct Cluster(Sandbox);

impl Cluster {
    pub(crate) fn open(folder: &Path) -> Self {
        Self(Sandbox::open(folder).expect("the sandbox opens"))
    }

    /// The address that Bursar pays from.
    pub fn wallet(&self) -> Pubkey {
        self.0.keypair().pubkey()
    }

    /// The lamports at an address.
    pub fn lamports(&self, address: Pubkey) -> u64 {
        self.0.balance(&address).expect("a balance")
    }

    /// The millionths of USDC that an address owns.
    pub fn usdc(&self, owner: Pubkey) -> u64 {
        self.0.token_balance(&owner, &self.0.usdc_mint()).expect("a token balance")
    }

    /// How many transactions have landed, failed ones included.
    pub fn transactions(&self) -> u64 {
        self.0.transaction_count().expect("a count")
    }

    /// The sandbox itself, for arranging accounts and blocks.
    pub fn sandbox(&self) -> &Sandbox {
        &self.0
    }
}
