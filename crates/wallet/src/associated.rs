//! The addresses of associated token accounts.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use solana_sdk::pubkey::Pubkey;
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;

pub(crate) const TOKEN_PROGRAMS: [Pubkey; 2] =
    [spl_token_interface::ID, spl_token_2022_interface::ID];

/// Where an owner's token account is under each token program. Asking for both saves the round
/// trip of reading the mint first.
#[derive(Clone, Copy)]
pub(crate) struct Associated(pub(crate) [Pubkey; 2]);

impl Associated {
    pub(crate) fn of(owner: &Pubkey, mint: &Pubkey) -> Self {
        Self(
            TOKEN_PROGRAMS
                .map(|program| get_associated_token_address_with_program_id(owner, mint, &program)),
        )
    }

    pub(crate) fn under(self, program: &Pubkey) -> Pubkey {
        let [classic, token_2022] = self.0;
        if *program == spl_token_interface::ID { classic } else { token_2022 }
    }
}

/// Those of the latest owners and mints. Deriving one takes a search for a point off the curve.
#[derive(Default)]
pub(crate) struct KnownAssociated(Mutex<BTreeMap<(Pubkey, Pubkey), Associated>>);

impl KnownAssociated {
    const MOST: usize = 1024;

    pub(crate) fn of(&self, owner: &Pubkey, mint: &Pubkey) -> Associated {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() > Self::MOST {
            known.clear();
        }
        *known.entry((*owner, *mint)).or_insert_with(|| Associated::of(owner, mint))
    }
}
