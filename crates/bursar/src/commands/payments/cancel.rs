//! `bursar payments cancel`: calling off any agent's payment before it is signed.

use std::process::ExitCode;

use errors_core::printable;
use ledger::SessionId;
use payments::Entry;
use policy::Amount;
use serde_json::json;

use crate::commands::Invocation;
use crate::commands::actor::ActingAs;
use crate::commands::on_books::on_books;
use crate::payment_view;
use crate::terminal::{GREEN, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Cancel {
    /// A session id, an approval token, or the id of a batch or series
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
            let (session, others) = app.payments.operator().cancel_all(&id, &by).await?;
            if self.json {
                say_json(&json!({"payment": Entry::from(session), "cancelled": 1 + others.len()}))?;
            } else if let Some(parent) = session.parent.as_ref().filter(|_| !others.is_empty()) {
                let totals = Amount::totals(
                    [&session].into_iter().chain(&others).map(|it| &it.terms.amount),
                );
                let (number, totals) = (1 + others.len(), Amount::in_words(&totals));
                say(&format!(
                    "{GREEN}Cancelled{GREEN:#} {number} payments of {}, for {totals}.",
                    parent.id
                ))?;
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
