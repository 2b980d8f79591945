//! A rule that names a token account is about whoever owns it. Only the cluster knows who that is.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Address, Policy};

impl Policy {
    /// The addresses that `recipients.deny` and the limits' `when.recipient` name.
    pub fn restricted_addresses(&self) -> BTreeSet<Address> {
        let limited = self.limits.iter().flat_map(|limit| &limit.scope.recipients);
        self.recipients.deny.keys().chain(limited).copied().collect()
    }

    /// The same policy, in which each [restricted](Self::restricted_addresses) token account also
    /// stands for its owner. `owners` has the owner of each account that is one.
    #[must_use]
    pub fn with_owners(mut self, owners: &BTreeMap<Address, Address>) -> Self {
        for (account, owner) in owners {
            if let Some(&line) = self.recipients.deny.get(account) {
                self.recipients.deny.entry(*owner).or_insert(line);
            }
        }
        for limit in &mut self.limits {
            let named = &limit.scope.recipients;
            let all = named.iter().chain(named.iter().filter_map(|it| owners.get(it))).copied();
            limit.scope.recipients = BTreeSet::from_iter(all).into_iter().collect();
        }
        self
    }
}
