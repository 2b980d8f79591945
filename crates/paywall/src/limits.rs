//! How much of a challenge is read.

/// The most that is read of a header or a body, as sent.
pub(crate) const MAX_BYTES: usize = 256 * 1024;

pub(crate) const MAX_OFFERS: usize = 64;
