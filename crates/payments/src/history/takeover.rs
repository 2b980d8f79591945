//! The memo by which a new wallet says whose books it has taken over.
//!
//! A ledger that is lost later finds it in the new wallet's history, and so finds the old wallet's
//! payments too. It holds the old key of digests, sealed under the new one.

use ledger::DigestKey;
use policy::Address;

pub(crate) struct Takeover {
    pub(crate) from: Address,
    pub(crate) digest_key: Option<DigestKey>,
}

impl Takeover {
    pub(crate) const MEMO: &str = "bursar took over ";

    pub(crate) fn memo(&self, new_key: &DigestKey) -> String {
        let sealed =
            self.digest_key.as_ref().map(|key| format!(" {}", new_key.seal(self.from, key)));
        format!("{}{}{}", Self::MEMO, self.from, sealed.unwrap_or_default())
    }

    pub(super) fn read(memo: &str, new_key: &DigestKey) -> Option<Self> {
        let mut words = memo.strip_prefix(Self::MEMO)?.split(' ');
        let from = words.next()?.parse().ok()?;
        Some(Self {
            from,
            digest_key: words.next().and_then(|sealed| new_key.unseal(from, sealed)),
        })
    }
}
