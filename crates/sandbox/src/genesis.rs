//! What is fixed when a sandbox is created, and the accounts it starts with.

use solana_sdk::{
    account::Account,
    hash::{Hash, hashv},
    native_token::LAMPORTS_PER_SOL,
    pubkey::Pubkey,
    signature::Keypair,
    signer::Signer,
};

use crate::{
    SandboxError, TokenProgram,
    blocks::Height,
    store::Store,
    token::{create_mint, mint_to},
};

/// Devnet's address, so that one asset table serves every network without real money.
pub(crate) const USDC_MINT: Pubkey =
    Pubkey::from_str_const("4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU");
const USDC_DECIMALS: u8 = 6;
const WALLET_USDC: u64 = 50_000 * 1_000_000;
const WALLET_LAMPORTS: u64 = 100 * LAMPORTS_PER_SOL;
const FAUCET_LAMPORTS: u64 = 1_000_000 * LAMPORTS_PER_SOL;

/// A cluster's identity. Its keys and hashes all derive from `seed`.
#[derive(Clone, Copy)]
pub(crate) struct Genesis {
    pub(crate) seed: [u8; 32],
    /// The length of a block; at least 1.
    pub(crate) block_ms: u64,
}

impl Genesis {
    pub(crate) fn hash(&self) -> Hash {
        self.derive(b"genesis")
    }

    pub(crate) fn wallet(&self) -> Keypair {
        Keypair::new_from_array(self.derive(b"wallet").to_bytes())
    }

    pub(crate) fn faucet(&self) -> Keypair {
        Keypair::new_from_array(self.derive(b"faucet").to_bytes())
    }

    pub(crate) fn seller(&self) -> Keypair {
        Keypair::new_from_array(self.derive(b"seller").to_bytes())
    }

    /// Pays the fees of the seller's customers.
    pub(crate) fn fee_payer(&self) -> Keypair {
        Keypair::new_from_array(self.derive(b"fee payer").to_bytes())
    }

    /// A block's hash ends in its height, so no queue of recent hashes needs keeping.
    pub(crate) fn blockhash(&self, height: Height) -> Hash {
        let height = height.0.to_be_bytes();
        let mut bytes = hashv(&[self.hash().as_ref(), &height]).to_bytes();
        bytes[24..].copy_from_slice(&height);
        Hash::new_from_array(bytes)
    }

    /// The block that has this hash, if it is one of this cluster's.
    pub(crate) fn height_of(&self, blockhash: &Hash) -> Option<Height> {
        let height = Height(u64::from_be_bytes(*blockhash.to_bytes().last_chunk()?));
        (self.blockhash(height) == *blockhash).then_some(height)
    }

    pub(crate) fn create_accounts(&self, store: &Store<'_>) -> Result<(), SandboxError> {
        let wallet = self.wallet().pubkey();
        let holding = |lamports| Account { lamports, rent_epoch: u64::MAX, ..Account::default() };
        store.put_account(&wallet, &holding(WALLET_LAMPORTS))?;
        store.put_account(&self.faucet().pubkey(), &holding(FAUCET_LAMPORTS))?;
        create_mint(store, &USDC_MINT, TokenProgram::Token, USDC_DECIMALS, &wallet)?;
        mint_to(store, &wallet, &USDC_MINT, WALLET_USDC).map(drop)
    }

    fn derive(&self, purpose: &[u8]) -> Hash {
        hashv(&[purpose, &self.seed])
    }
}
