//! `bursar payments resolve`: the operator's word, where the cluster has none.

use std::process::ExitCode;

use clap::ArgGroup;
use errors_core::printable;
use ledger::{ManualResolution, SessionId};
use runtime::wiring::App;

use crate::commands::Invocation;
use crate::commands::actor::ActingAs;
use crate::commands::on_books::on_books;
use crate::payment_view;
use crate::terminal::{GREEN, YELLOW, complain, say};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("resolution").required(true))]
pub(crate) struct Resolve {
    /// The payment's session, as `bursar doctor` shows it
    session: String,
    /// The money moved. It counts as spent, and a repeat of the call is told so
    #[arg(long, group = "resolution")]
    paid: bool,
    /// The money did not move. The agent may pay again, so if you are wrong it is paid twice
    #[arg(long, group = "resolution")]
    not_paid: bool,
    /// How you know, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    /// Rule even if no endpoint answers, on a payment that was in doubt when one last did
    #[arg(long)]
    unchecked: bool,
    #[command(flatten)]
    acting_as: ActingAs,
}

impl Resolve {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_books(invocation, false, async |app| self.record(app).await).await
    }

    async fn record(self, app: &App) -> anyhow::Result<ExitCode> {
        let (id, by) = (SessionId::new(self.session.trim()), self.acting_as.actor()?);
        let mut resolution = ManualResolution::new(self.paid, by.clone(), self.reason);
        resolution.unchecked = self.unchecked;
        let session = app.payments.operator().resolve(&id, resolution).await?;
        say(&format!(
            "{}\n{GREEN}Recorded as {}{GREEN:#} by {}.",
            printable(&payment_view::summary(&session)),
            if self.paid { "paid" } else { "not paid" },
            printable(&by.to_string()),
        ))?;
        if session.is_undelivered() {
            say("It is now listed as paid and not delivered.")?;
        }
        if self.not_paid {
            complain(&format!(
                "{YELLOW}warning{YELLOW:#}: the hold is released, and the agent may now pay again. \
                 If this transaction did land, the recipient will be paid twice."
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn reason(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        // The second is what a suggested command says until it is filled in.
        "" | "TEXT" => Err("must say how you know"),
        reason => Ok(reason.to_owned()),
    }
}
