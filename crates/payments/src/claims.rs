//! The names of the [claims](chain_exec::Caller::with_claim) that the payment tools heed.

/// The id of a task budget that the caller is confined to.
pub const BUDGET: &str = "budget";

/// The id of the bearer token that the call came with.
pub const TOKEN: &str = "token";

/// When the caller's credential ends, in milliseconds since 1970.
pub const EXPIRES_AT: &str = "expires_at";
