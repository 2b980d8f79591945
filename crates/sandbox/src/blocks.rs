//! Block heights, and how they follow the clock.

use solana_commitment_config::CommitmentLevel;

/// How many blocks after its own a blockhash is still valid in.
const BLOCKHASH_LIFE: u64 = 150;
/// How many blocks must follow one before it is finalized.
const FINALITY_DEPTH: u64 = 8;
/// Slots run ahead of heights, as on a real cluster, so code that confuses the two fails here too.
const SKIPPED_SLOTS: u64 = 10_000;

/// The number of a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Height(pub(crate) u64);

impl Height {
    /// The first tip: deep enough that a finalized block exists.
    pub(crate) const START: Self = Self(FINALITY_DEPTH);

    pub(crate) fn slot(self) -> u64 {
        self.plus(SKIPPED_SLOTS).0
    }

    pub(crate) fn plus(self, blocks: u64) -> Self {
        Self(self.0.saturating_add(blocks))
    }

    /// The `lastValidBlockHeight` of this block's hash.
    pub(crate) fn last_valid(self) -> Self {
        self.plus(BLOCKHASH_LIFE)
    }
}

/// The newest block, which is confirmed as soon as it exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tip {
    pub(crate) height: Height,
    /// When this block began, in Unix milliseconds.
    pub(crate) began_at: u64,
}

impl Tip {
    /// The tip at `now`. A clock that was set back restarts the current block, so the height
    /// neither falls nor stalls until the clock has caught up.
    pub(crate) fn advanced_to(self, now: u64, block_ms: u64) -> Self {
        let Some(elapsed) = now.checked_sub(self.began_at) else {
            return Self { began_at: now, ..self };
        };
        Self { height: self.height.plus(elapsed / block_ms), began_at: now - elapsed % block_ms }
    }

    /// The newest block that has reached `commitment`.
    pub(crate) fn at(self, commitment: CommitmentLevel) -> Height {
        match commitment {
            CommitmentLevel::Finalized => Height(self.height.0.saturating_sub(FINALITY_DEPTH)),
            CommitmentLevel::Confirmed | CommitmentLevel::Processed => self.height,
        }
    }
}
