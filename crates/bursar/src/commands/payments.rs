//! `bursar payments`: the operator's commands on every agent's payments.

mod cancel;
mod export;
mod filters;
mod list;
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
    /// Call off a payment that is not signed, such as one that is scheduled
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
            Self::Cancel(cancel) => cancel.run(invocation).await,
            Self::Resolve(resolve) => resolve.run(invocation).await,
        }
    }
}
