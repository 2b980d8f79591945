//! A run of a tool with steps, as far as the ledger knows it.

use std::time::Duration;

use policy::Timestamp;

use crate::{Agent, IdempotencyKey};

/// What a run is found by, and its record, which means nothing to the ledger.
#[derive(Clone, Debug)]
#[expect(clippy::exhaustive_structs, reason = "its caller builds it whole")]
pub struct StoredRun {
    /// Its id.
    pub id: String,
    /// Who began it.
    pub agent: Agent,
    /// The agent's own name for it.
    pub key: IdempotencyKey,
    /// The project whose tool it runs.
    pub origin: String,
    /// How often it has been saved, this time included.
    pub version: u32,
    /// Whether no step will ever run again.
    pub has_ended: bool,
    /// When a server should go on with it.
    pub wake_at: Option<Timestamp>,
    /// The session or batch that must first stop waiting for people, or for its time.
    pub waits_for: Option<String>,
    /// The rest.
    pub record: String,
}

impl StoredRun {
    /// How long the entries of a run are kept once it has ended. Its key is kept for ever.
    pub const KEPT: Duration = Duration::from_hours(30 * 24);
}
