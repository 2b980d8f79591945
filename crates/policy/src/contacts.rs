//! Names for addresses.

use std::collections::BTreeMap;

use errors_core::nearest_names;

use crate::{Address, AddressError, Memo, MemoError};

/// Keyed by [`Contacts::key`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Contacts(BTreeMap<String, (Address, Option<Memo>)>);

/// A recipient that is neither an address nor a contact.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RecipientError {
    /// It looks like an address, and is not one.
    #[error(transparent)]
    Address(AddressError),
    /// It looks like a name, and no contact has it.
    #[error("must be a Solana address or one of the policy's contacts")]
    #[non_exhaustive]
    UnknownContact {
        /// Contacts with a similar name.
        nearest: Vec<String>,
    },
}

impl Contacts {
    pub(crate) fn at(&self, address: Address) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(_, it)| it.0 == address).map(|(name, _)| name.as_str())
    }
    fn key(name: &str) -> String {
        name.trim().to_lowercase()
    }

    /// Adds a contact. False if there already was one of that name, in any letter case.
    pub(crate) fn insert(&mut self, name: &str, address: Address, memo: Option<Memo>) -> bool {
        self.0.insert(Self::key(name), (address, memo)).is_none()
    }

    pub(crate) fn has(&self, address: Address) -> bool {
        self.0.values().any(|(known, _)| *known == address)
    }

    pub(crate) fn memo_for(
        &self,
        recipient: &str,
        address: Address,
        asked: Option<&Memo>,
    ) -> Result<Option<Memo>, MemoError> {
        let meant = match self.0.get_key_value(&Self::key(recipient)) {
            Some(named) => vec![named],
            None => Vec::from_iter(self.0.iter().filter(|(_, (known, _))| *known == address)),
        };
        let mut memos = meant.iter().map(|(_, (_, memo))| memo.as_ref());
        let first = memos.clone().next();
        match first {
            None => Ok(asked.cloned()),
            _ if memos.clone().any(|memo| memo.is_none() || memo == asked) => Ok(asked.cloned()),
            Some(first) if asked.is_none() && memos.all(|memo| memo == first) => Ok(first.cloned()),
            _ => Err(MemoError::NotTheContacts(
                meant.iter().take(5).map(|it| it.0.clone()).collect(),
            )),
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn resolve(&self, recipient: &str) -> Result<Address, RecipientError> {
        self.look_up(recipient).map_err(|mut error| {
            if let RecipientError::UnknownContact { nearest } = &mut error {
                nearest.extend(nearest_names(recipient, self.names()).into_iter().map(Into::into));
            }
            error
        })
    }

    /// As [`Self::resolve`], but without the search for similar names.
    pub(crate) fn look_up(&self, recipient: &str) -> Result<Address, RecipientError> {
        let not_an_address = match recipient.parse() {
            Ok(address) => return Ok(address),
            Err(error) => error,
        };
        if let Some(&(address, _)) = self.0.get(&Self::key(recipient)) {
            return Ok(address);
        }
        if recipient.len() >= 30 && !recipient.contains('@') {
            return Err(RecipientError::Address(not_an_address));
        }
        Err(RecipientError::UnknownContact { nearest: Vec::new() })
    }
}

#[cfg(test)]
mod tests;
