//! The label of a transfer that has a memo of its own.
//!
//! An exchange may read only one memo, so the label cannot be a second. It is written as an address,
//! which the transaction's first instruction names after the payer's [`charge_tag`].

use solana_sdk::instruction::AccountMeta;
use solana_sdk::pubkey::Pubkey;

use crate::sequence;

/// An address that each of `payer`'s charges mentions, and each of its transfers with a memo for the
/// recipient, so that they can be listed. No memo tells them from another program's transactions.
pub fn charge_tag(payer: &Pubkey) -> Pubkey {
    sequence::address(payer, "bursar-charge")
}

/// `None` if `label` is longer than an address.
pub(crate) fn accounts(payer: &Pubkey, label: &str) -> Option<[AccountMeta; 2]> {
    let mut bytes = [0; 32];
    bytes.get_mut(..label.len())?.copy_from_slice(label.as_bytes());
    let named = [charge_tag(payer), Pubkey::new_from_array(bytes)];
    Some(named.map(|it| AccountMeta::new_readonly(it, false)))
}

pub(crate) fn read(payer: &Pubkey, tag: Pubkey, label: Pubkey) -> Option<String> {
    let text = str::from_utf8(label.as_array()).ok().filter(|_| tag == charge_tag(payer))?;
    Some(text.trim_end_matches('\0').to_owned())
}
