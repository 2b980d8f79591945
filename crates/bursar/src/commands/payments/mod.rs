//! `bursar payments`: the operator's commands on every agent's payments.

mod resolve;

use std::process::ExitCode;

use super::Invocation;

#[derive(clap::Subcommand)]
pub(crate) enum Payments {
    /// Say whether a payment that the cluster cannot decide was made
    Resolve(resolve::Resolve),
}

impl Payments {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        match self {
            Self::Resolve(resolve) => resolve.run(invocation).await,
        }
    }
}
