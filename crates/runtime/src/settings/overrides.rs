//! What a run is told apart from its config.

use std::path::PathBuf;

use wallet::Network;

use super::{LedgerPlace, Rpc, WalletPlace};

/// The values that flags or a builder put over `.ai/bursar.yaml`. Paths are absolute.
#[derive(Default)]
pub struct Overrides {
    pub project: Option<PathBuf>,
    pub state_dir: Option<PathBuf>,
    pub network: Option<Network>,
    pub wallet: Option<WalletPlace>,
    pub rpc: Vec<Rpc>,
    pub ledger: Option<LedgerPlace>,
    /// For a run that neither signs nor asks a cluster, and so can do without the variables of the
    /// signer's secret and of the endpoints.
    pub needs_only_ledger: bool,
}
