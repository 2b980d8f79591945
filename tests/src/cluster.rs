//! The sandbox's own account of what was paid.

use std::path::Path;

use sandbox::Sandbox;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signature, Signer};
use solana_sdk::transaction::Transaction;
use spl_memo_interface::instruction::build_memo;

/// The address of a wallet that has no account.
pub fn stranger() -> Pubkey {
    Keypair::new().pubkey()
}

/// Sends 1 SOL from the sandbox's wallet to a stranger, as another program with its key would.
pub fn pay_as_another_program(sandbox: &Sandbox, memo: &str) -> Signature {
    let (key, client) = (sandbox.keypair(), sandbox.client());
    let instructions = [
        solana_system_interface::instruction::transfer(&key.pubkey(), &stranger(), 1_000_000_000),
        build_memo(&spl_memo_interface::v3::ID, memo.as_bytes(), &[]),
    ];
    futures::executor::block_on(async {
        let (payer, blockhash) = (key.pubkey(), client.get_latest_blockhash().await?);
        let signed =
            Transaction::new_signed_with_payer(&instructions, Some(&payer), &[&key], blockhash);
        client.send_transaction(&signed).await
    })
    .expect("the transfer lands")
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
