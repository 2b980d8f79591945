//! `bursar payments refunded`: links a transfer that came in to the payment that it refunds.

use std::process::ExitCode;

use errors_core::printable;
use ledger::SessionId;
use payments::Entry;
use policy::Address;
use serde_json::json;
use wallet::Signature;

use crate::commands::Invocation;
use crate::commands::actor::ActingAs;
use crate::commands::on_books::on_books;
use crate::payment_view;
use crate::terminal::{GREEN, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Refunded {
    /// The payment's session id
    #[arg(value_name = "SESSION")]
    payment: String,
    /// The transaction that brought the money back
    #[arg(long, value_name = "SIGNATURE")]
    tx: Signature,
    /// Who sent it, if that was not the address that was paid
    #[arg(long, value_name = "ADDRESS")]
    from: Option<Address>,
    #[command(flatten)]
    acting_as: ActingAs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Refunded {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let (id, by) = (SessionId::from_id_or_token(&self.payment), self.acting_as.actor()?);
        on_books(invocation, self.json, async |app| {
            let session = app.payments.operator().refunded(&id, self.tx, self.from, &by).await?;
            if self.json {
                say_json(&json!({"fully_refunded": session.is_fully_refunded(), "payment": Entry::from(session)}))?;
                return Ok(ExitCode::SUCCESS);
            }
            let rest = match session.is_fully_refunded() {
                true => "That is all of it, so its reference can be paid again, under a new key.",
                false => "Its reference stays paid until all of it has come back.",
            };
            let back = session.refunded().map(|it| it.to_string()).unwrap_or_default();
            let summary = payment_view::summary(&session);
            say(&format!("{}\n{GREEN}Refunded{GREEN:#} {back} so far. {rest}", printable(&summary)))?;
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}
