//! Reading mints and token accounts, and writing them without a transaction.

use solana_sdk::{account::Account, program_pack::Pack, pubkey::Pubkey, rent::Rent};
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;
use spl_token_2022_interface::{
    extension::{BaseState, StateWithExtensions},
    state::{Account as TokenAccount, AccountState, Mint},
};

use crate::{SandboxError, store::Store};

/// The program that owns a mint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenProgram {
    /// The original SPL Token program.
    Token,
    /// Token-2022, also called Token Extensions.
    Token2022,
}

impl TokenProgram {
    /// The program's address.
    pub fn id(self) -> Pubkey {
        match self {
            Self::Token => spl_token_interface::ID,
            Self::Token2022 => spl_token_2022_interface::ID,
        }
    }
}

/// The mint or token account in `account`. Both programs share one layout for these.
pub(crate) fn unpack<State: BaseState + Pack>(account: &Account) -> Option<State> {
    if ![spl_token_interface::ID, spl_token_2022_interface::ID].contains(&account.owner) {
        return None;
    }
    StateWithExtensions::<State>::unpack(&account.data).ok().map(|state| state.base)
}

pub(crate) fn create_mint(
    store: &Store<'_>,
    address: &Pubkey,
    program: TokenProgram,
    decimals: u8,
    authority: &Pubkey,
) -> Result<(), SandboxError> {
    let mint = Mint {
        mint_authority: Some(*authority).into(),
        freeze_authority: Some(*authority).into(),
        supply: 0,
        decimals,
        is_initialized: true,
    };
    store.put_account(address, &rent_exempt(&mint, program.id()))
}

/// Adds to `owner`'s associated token account, creating it if need be, and returns its address.
pub(crate) fn mint_to(
    store: &Store<'_>,
    owner: &Pubkey,
    mint: &Pubkey,
    amount: u64,
) -> Result<Pubkey, SandboxError> {
    let (mut mint_account, mut mint_state) = load_mint(store, mint)?;
    let program = mint_account.owner;
    let address = get_associated_token_address_with_program_id(owner, mint, &program);
    let existing = store.account(&address)?.and_then(|account| Some((unpack(&account)?, account)));
    let (mut state, mut account) = existing.unwrap_or_else(|| {
        let state = AccountState::Initialized;
        let empty = TokenAccount { mint: *mint, owner: *owner, state, ..TokenAccount::default() };
        (empty, rent_exempt(&empty, program))
    });

    state.amount = state.amount.checked_add(amount).ok_or(SandboxError::Overflow)?;
    mint_state.supply = mint_state.supply.checked_add(amount).ok_or(SandboxError::Overflow)?;
    state.pack_into_slice(&mut account.data);
    mint_state.pack_into_slice(&mut mint_account.data);
    store.put_account(&address, &account)?;
    store.put_account(mint, &mint_account)?;
    Ok(address)
}

/// Lets `delegate` spend `amount` from `owner`'s associated token account. Zero revokes.
pub(crate) fn approve(
    store: &Store<'_>,
    (owner, mint): (&Pubkey, &Pubkey),
    delegate: &Pubkey,
    amount: u64,
) -> Result<(), SandboxError> {
    let address = mint_to(store, owner, mint, 0)?;
    let mut account = store.account(&address)?.unwrap_or_default();
    let mut state: TokenAccount = unpack(&account).ok_or(SandboxError::NotAMint(*mint))?;
    (state.delegate, state.delegated_amount) = ((amount > 0).then_some(*delegate).into(), amount);
    state.pack_into_slice(&mut account.data);
    store.put_account(&address, &account)
}

/// What `owner`'s associated token account holds; zero if there is none.
pub(crate) fn balance(
    store: &Store<'_>,
    owner: &Pubkey,
    mint: &Pubkey,
) -> Result<u64, SandboxError> {
    let program = load_mint(store, mint)?.0.owner;
    let address = get_associated_token_address_with_program_id(owner, mint, &program);
    Ok(store.account(&address)?.as_ref().and_then(unpack::<TokenAccount>).map_or(0, |a| a.amount))
}

fn load_mint(store: &Store<'_>, mint: &Pubkey) -> Result<(Account, Mint), SandboxError> {
    let account = store.account(mint)?.unwrap_or_default();
    let state = unpack(&account).ok_or(SandboxError::NotAMint(*mint))?;
    Ok((account, state))
}

fn rent_exempt<State: Pack>(state: &State, owner: Pubkey) -> Account {
    let mut data = vec![0; State::LEN];
    state.pack_into_slice(&mut data);
    let lamports = Rent::default().minimum_balance(data.len());
    Account { lamports, data, owner, executable: false, rent_epoch: u64::MAX }
}
