//! `bursar payments cancel`: calling off any agent's payment before it is signed.

use std::process::ExitCode;

use errors_core::printable;
use ledger::SessionId;
use payments::Entry;
use serde_json::json;

use crate::commands::Invocation;
use crate::commands::actor::ActingAs;
use crate::commands::on_books::on_books;
use crate::payment_view;
use crate::terminal::{GREEN, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Cancel {
    /// Its session id or approval token
    payment: String,
    #[command(flatten)]
    acting_as: ActingAs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Cancel {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let (id, by) = (SessionId::from_id_or_token(&self.payment), self.acting_as.actor()?);
        on_books(invocation, self.json, async |app| {
            let session = app.payments.operator().cancel(&id, &by).await?;
            if self.json {
                say_json(&json!({"payment": Entry::from(session)}))?;
            } else {
                say(&format!(
                    "{}\n{GREEN}Cancelled{GREEN:#}, with nothing paid.",
                    printable(&payment_view::summary(&session))
                ))?;
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}
