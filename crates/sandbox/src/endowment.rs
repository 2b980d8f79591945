//! The accounts that a sandbox starts with.

use crate::genesis::{Genesis, USDC_MINT};
use crate::{
    SandboxError, TokenProgram,
    store::Store,
    token::{create_mint, mint_to},
};
use solana_sdk::{account::Account, native_token::LAMPORTS_PER_SOL, signer::Signer};

const USDC_DECIMALS: u8 = 6;
const WALLET_USDC: u64 = 50_000 * 1_000_000;
const WALLET_LAMPORTS: u64 = 100 * LAMPORTS_PER_SOL;
const FAUCET_LAMPORTS: u64 = 1_000_000 * LAMPORTS_PER_SOL;

impl Genesis {
    pub(crate) fn create_accounts(&self, store: &Store<'_>) -> Result<(), SandboxError> {
        let wallet = self.wallet().pubkey();
        let holding = |lamports| Account { lamports, rent_epoch: u64::MAX, ..Account::default() };
        store.put_account(&wallet, &holding(WALLET_LAMPORTS))?;
        store.put_account(&self.faucet().pubkey(), &holding(FAUCET_LAMPORTS))?;
        create_mint(store, &USDC_MINT, TokenProgram::Token, USDC_DECIMALS, &wallet)?;
        mint_to(store, &wallet, &USDC_MINT, WALLET_USDC).map(drop)
    }
}
