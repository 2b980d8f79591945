//! `bursar payments show`: one payment, and its timeline.

use std::process::ExitCode;

use errors_core::printable;
use payments::{Entry, Step, Timeline};
use serde_json::json;

use crate::commands::Invocation;
use crate::commands::on_books::on_books;
use crate::payment_view::delivery;
use crate::table::table;
use crate::terminal::{BOLD, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Show {
    /// Its session id, approval token or transaction signature
    payment: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Show {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_books(invocation, self.json, async |app| {
            let timeline = app.payments.operator().timeline(&self.payment).await?;
            if self.json {
                say_json(&json!(timeline))?;
            } else {
                say(&text(timeline))?;
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}

fn text(Timeline { payment, steps, .. }: Timeline) -> String {
    let title = format!("{BOLD}{}{BOLD:#}  {}", payment.session_id, payment.status);
    let row = |Step { record, at, text, .. }| [record.to_string(), at.to_string(), text];
    let steps = table(["RECORD", "TIME", "WHAT HAPPENED"], steps.into_iter().map(row));
    format!("{title}\n{}\n{steps}", facts(payment))
}

fn facts(it: Entry) -> String {
    let address = it.recipient_address.to_string();
    let quoted = |words: Option<String>| words.map(|words| format!("(the agent's words) {words}"));
    let bought = it.purchase.as_ref();
    let facts = [
        ("Amount", Some(it.amount)),
        ("Recipient", Some(address.clone())),
        ("Written as", Some(it.recipient).filter(|written| *written != address)),
        ("Request", bought.map(|it| format!("{} {}", it.method, it.url))),
        ("Host", bought.map(|it| it.host.clone())),
        ("Delivered", bought.map(delivery)),
        ("Agent", Some(it.agent.to_string())),
        ("Tool", it.tool),
        ("Approvers", Some(it.approvers.join(", ")).filter(|names| !names.is_empty())),
        ("Signature", it.tx_signature),
        ("Fee", it.network_fee),
        ("Rent", it.account_rent),
        ("Treasury", it.treasury.map(String::from)),
        (
            "Refunded",
            it.refunded.map(|back| format!("{back}, in {}", it.refund_signatures.join(", "))),
        ),
        ("Batch", it.batch_id.zip(it.number).map(|(id, number)| format!("{id}, row {number}"))),
        (
            "Series",
            it.series_id.zip(it.number).map(|(id, number)| format!("{id}, instalment {number}")),
        ),
        ("Memo", quoted(it.memo)),
        ("Key", quoted(it.idempotency_key)),
        ("Reference", quoted(it.reference)),
        ("Purpose", quoted(it.purpose)),
        ("Metadata", quoted(it.metadata.map(|it| it.to_string()))),
    ];
    let line = |(name, value): (&str, Option<String>)| {
        Some(format!("  {name:<12}{}\n", printable(&value?)))
    };
    facts.into_iter().filter_map(line).collect()
}
