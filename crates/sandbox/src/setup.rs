//! Arranging and inspecting a cluster directly, for tests and demos.

use solana_sdk::{account::Account, pubkey::Pubkey, signer::Signer};

use crate::{Sandbox, SandboxError, TokenProgram, blocks::Tip, token};

/// These methods block, make no transaction and leave no history.
impl Sandbox {
    /// Adds lamports to an address.
    pub fn airdrop(&self, address: &Pubkey, lamports: u64) -> Result<(), SandboxError> {
        self.with_bank(|bank| {
            let fresh = Account { rent_epoch: u64::MAX, ..Account::default() };
            let account = bank.account(address)?.unwrap_or(fresh);
            let lamports = account.lamports.checked_add(lamports).ok_or(SandboxError::Overflow)?;
            bank.store.put_account(address, &Account { lamports, ..account })
        })
    }

    /// Creates a mint with no supply. The sandbox's wallet may mint and freeze its tokens.
    pub fn create_mint(
        &self,
        address: &Pubkey,
        program: TokenProgram,
        decimals: u8,
    ) -> Result<(), SandboxError> {
        let authority = self.keypair().pubkey();
        self.with_bank(|bank| {
            token::create_mint(&bank.store, address, program, decimals, &authority)
        })
    }

    /// Mints `amount` base units to `owner`'s associated token account, creating it if need be,
    /// and returns that account's address.
    pub fn fund_token_account(
        &self,
        owner: &Pubkey,
        mint: &Pubkey,
        amount: u64,
    ) -> Result<Pubkey, SandboxError> {
        self.with_bank(|bank| token::mint_to(&bank.store, owner, mint, amount))
    }

    /// Lets `delegate` spend `amount` base units of `owner`'s, as SPL `approve` does. Zero revokes.
    pub fn approve(
        &self,
        owner: &Pubkey,
        mint: &Pubkey,
        delegate: &Pubkey,
        amount: u64,
    ) -> Result<(), SandboxError> {
        self.with_bank(|bank| token::approve(&bank.store, (owner, mint), delegate, amount))
    }

    /// Replaces an account. One without lamports is removed.
    pub fn set_account(&self, address: &Pubkey, account: &Account) -> Result<(), SandboxError> {
        self.with_bank(|bank| bank.store.put_account(address, account))
    }

    /// Adds blocks at once, to finalize a transaction or expire a blockhash without waiting.
    pub fn skip_blocks(&self, blocks: u64) -> Result<(), SandboxError> {
        self.with_bank(|bank| {
            bank.store.put_tip(Tip { height: bank.tip.height.plus(blocks), ..bank.tip })
        })
    }

    /// The account at an address.
    pub fn account(&self, address: &Pubkey) -> Result<Option<Account>, SandboxError> {
        self.with_bank(|bank| bank.account(address))
    }

    /// The lamports at an address; zero if it has no account.
    pub fn balance(&self, address: &Pubkey) -> Result<u64, SandboxError> {
        Ok(self.account(address)?.map_or(0, |account| account.lamports))
    }

    /// The base units in `owner`'s associated token account; zero if there is none.
    pub fn token_balance(&self, owner: &Pubkey, mint: &Pubkey) -> Result<u64, SandboxError> {
        self.with_bank(|bank| token::balance(&bank.store, owner, mint))
    }

    /// How many transactions have landed, failed ones included.
    pub fn transaction_count(&self) -> Result<u64, SandboxError> {
        self.with_bank(|bank| bank.store.transaction_count())
    }
}
