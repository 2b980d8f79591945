//! What is measured. `docs/internals/performance.md` describes each method.

mod bare_loop;
mod batches;
mod calls;
mod endurance;
mod history;
mod payments;
mod purchases;
mod reloads;
mod servers;
mod sessions;
mod size;
mod start;

use anyhow::Result;

use crate::Programs;
use crate::report::Row;

/// How many payments are under way at once, wherever there are several.
const IN_FLIGHT: usize = 64;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Race {
    /// From spawning to the list of tools, with few manifests and with many.
    Start,
    /// The time and memory of HTTP tool calls.
    Calls,
    /// Memory with many manifests, after they have been read again.
    Reloads,
    /// What it adds to an HTTP call to make it as a step.
    Steps,
    /// The CPU time of an x402 purchase.
    Purchases,
    /// Payments a second on Surfpool, and RPC requests for each.
    Payments,
    /// The rows of a batch that settle in a second, on Surfpool.
    Batches,
    /// Payments a second of three servers on one PostgreSQL database.
    Servers,
    /// The ledger's bytes for each payment.
    Size,
    /// Durable sessions a second, on each database.
    Sessions,
    /// Opening a session after a million payments, on SQLite.
    History,
    /// The same on PostgreSQL.
    PostgresHistory,
    /// Memory over 100,000 payments.
    Endurance,
}

impl Race {
    pub(crate) fn run(self, programs: &Programs) -> Result<Vec<Row>> {
        match self {
            Self::Start => start::run(programs),
            Self::Calls => calls::run(programs),
            Self::Reloads => reloads::run(programs),
            Self::Steps => calls::as_steps(programs),
            Self::Purchases => purchases::run(programs),
            Self::Payments => payments::run(programs),
            Self::Batches => batches::run(programs),
            Self::Servers => servers::run(programs),
            Self::Size => size::run(programs),
            Self::Sessions => sessions::run(programs),
            Self::History => history::on_sqlite(),
            Self::PostgresHistory => history::on_postgres(programs),
            Self::Endurance => endurance::run(programs),
        }
    }
}
