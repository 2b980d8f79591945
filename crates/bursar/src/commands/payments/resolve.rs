//! `bursar payments resolve`: the operator's word, where the cluster has none.

use std::process::ExitCode;

use anyhow::Context;
use clap::ArgGroup;
use errors_core::{Redactor, printable};
use ledger::{Actor, Ruling, SessionId};

use crate::commands::Invocation;
use crate::commands::failure::fail;
use crate::payment_view;
use crate::settings::values;
use crate::terminal::{GREEN, YELLOW, complain, say};

#[derive(clap::Args)]
#[command(group = ArgGroup::new("ruling").required(true))]
pub(crate) struct Resolve {
    /// The payment's session, as `bursar doctor` shows it
    session: String,
    /// The money moved. It counts as spent, and a repeat of the call is told so
    #[arg(long, group = "ruling")]
    paid: bool,
    /// The money did not move. The agent may pay again, so if you are wrong it is paid twice
    #[arg(long, group = "ruling")]
    not_paid: bool,
    /// How you know, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    /// Your name, for the audit log, which keeps the OS user beside it
    #[arg(long = "as", value_name = "NAME", value_parser = values::name)]
    name: Option<String>,
}

impl Resolve {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let app = match invocation.start() {
            Ok(app) => app,
            Err(report) => return fail(report.without_values().into(), &Redactor::new(), false),
        };
        // The system's answer, and not `$USER`, which anyone can set.
        let user = whoami::fallible::username().context("cannot tell which OS user this is")?;
        let by = Actor::new(self.name.as_ref().unwrap_or(&user), &user);

        let (id, ruling) =
            (SessionId::new(self.session.trim()), Ruling::new(self.paid, by.clone(), self.reason));
        let resolved = async {
            // So that a key that cannot be read is not taken for a session that does not exist.
            app.resources.ledger_if_any().await?;
            app.payments.operator().resolve(&id, ruling).await
        };
        let session = match resolved.await {
            Ok(session) => session,
            Err(error) => return fail(error, &app.toolbox.redactor(), false),
        };
        say(&format!(
            "{}\n{GREEN}Recorded as {}{GREEN:#} by {}.",
            printable(&payment_view::summary(&session)),
            if self.paid { "paid" } else { "not paid" },
            printable(&by.to_string()),
        ))?;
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
