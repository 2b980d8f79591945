//! What a process remembers of comparing its ledger with the wallet's history.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use errors_core::Result;
use ledger::DigestKey;
use tokio::time::Instant;
use wallet::Pubkey;

/// While several payments are under way they share a comparison for ten times as long as it took,
/// within these bounds. No comparison sees the transactions of the last second or so anyway.
const SHARED_FOR: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));

/// What this process knows of whether its ledger is behind.
#[derive(Default)]
pub(crate) struct HistoryCheck {
    /// Held for the whole of a comparison.
    pub(crate) turn: tokio::sync::Mutex<()>,
    last: Mutex<Option<Checked>>,
    /// Whether every sequence account has been found, and none has been in doubt since.
    pub(crate) has_accounts: AtomicBool,
    /// How many transactions the last comparison listed.
    pub(crate) listed: AtomicUsize,
    /// The key that the last comparison found in the ledger of this wallet.
    digest_key: Mutex<Option<(Pubkey, DigestKey)>>,
}

#[derive(Clone)]
pub(crate) struct Checked {
    pub(crate) began: Instant,
    pub(crate) ended: Instant,
    pub(crate) outcome: Result<()>,
}

impl HistoryCheck {
    /// Makes the next comparison a new one, and has it read the sequence accounts too.
    pub(crate) fn suspect(&self) {
        self.has_accounts.store(false, Ordering::SeqCst);
        *self.last.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub(crate) fn note(&self, checked: Checked) {
        *self.last.lock().unwrap_or_else(PoisonError::into_inner) = Some(checked);
    }

    pub(crate) fn last(&self) -> Option<Checked> {
        self.last.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn note_digest_key(&self, wallet: Pubkey, key: Option<DigestKey>) {
        *self.digest_key.lock().unwrap_or_else(PoisonError::into_inner) = Some(wallet).zip(key);
    }

    pub(crate) fn digest_key(&self, wallet: Pubkey) -> Option<DigestKey> {
        let noted = self.digest_key.lock().unwrap_or_else(PoisonError::into_inner).clone();
        noted.filter(|(of, _)| *of == wallet).map(|(_, key)| key)
    }

    /// Whether the last one passed, and is younger than `times` the time for which it is shared.
    pub(crate) fn is_recent(&self, times: u32) -> bool {
        self.last().is_some_and(|Checked { began, ended, outcome }| {
            let shared_for = ((ended - began) * 10).clamp(SHARED_FOR.0, SHARED_FOR.1);
            outcome.is_ok() && began.elapsed() < shared_for * times
        })
    }
}
