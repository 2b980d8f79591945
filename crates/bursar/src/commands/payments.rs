//! `bursar payments`: the operator's commands on every agent's payments.

mod cancel;
mod export;
mod filters;
mod import;
mod list;
mod refunded;
mod resolve;
mod show;

use std::process::ExitCode;

pub(super) use self::filters::moment;
use super::Invocation;

#[derive(clap::Subcommand)]
pub(crate) enum Payments {
    /// List payments, newest first
    List(list::List),
    /// Show one payment, and all that happened to it
    Show(show::Show),
    /// Print payments as CSV or JSON Lines, oldest first
    Export(export::Export),
    /// Pay the rows of a CSV file as one batch
    Import(import::Import),
    /// Link a transfer that came in to the payment that it refunds
    Refunded(refunded::Refunded),
    /// Call off what is not signed of a payment, a batch or a series
    Cancel(cancel::Cancel),
    /// Say whether a payment that the cluster cannot decide was made
    Resolve(resolve::Resolve),
}

impl Payments {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        match self {
            Self::List(list) => list.run(invocation).await,
            Self::Show(show) => show.run(invocation).await,
            Self::Export(export) => export.run(invocation).await,
            Self::Import(import) => import.run(invocation).await,
            Self::Refunded(refunded) => refunded.run(invocation).await,
            Self::Cancel(cancel) => cancel.run(invocation).await,
            Self::Resolve(resolve) => resolve.run(invocation).await,
        }
    }
}
