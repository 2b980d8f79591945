//! `bursar payments list`: a page of payments.

use std::process::ExitCode;

use ledger::SessionId;
use payments::Entry;
use serde_json::json;

use super::filters::{ABOUT_AGENTS, Filters};
use crate::commands::Invocation;
use crate::commands::on_books::on_books;
use crate::payment_view::delivery;
use crate::table::table;
use crate::terminal::{say, say_json};

#[derive(clap::Args)]
#[command(after_help = ABOUT_AGENTS)]
pub(crate) struct List {
    #[command(flatten)]
    filters: Filters,
    /// At most so many. `bursar payments export` gives them all
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    limit: u16,
    /// Go on from the page that ended with this session
    #[arg(long, value_name = "SESSION")]
    cursor: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl List {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let Self { filters, limit, cursor, json } = self;
        let after = cursor.as_deref().map(SessionId::from_id_or_token);
        on_books(invocation, json, async |app| {
            // One more than is shown tells whether there is another page.
            let operator = app.payments.operator();
            let mut page =
                operator.list(&filters.selection(&operator)?, after, u32::from(limit) + 1).await?;
            let has_more = page.len() > limit.into();
            page.truncate(limit.into());
            let next = page.last().filter(|_| has_more).map(|last| &last.session_id);

            let network = app.settings.network.value.name();
            if json {
                say_json(&json!({"network": network, "payments": page, "next_cursor": next}))?;
            } else if page.is_empty() {
                say(&format!("No payment on {network} matches."))?;
            } else {
                let titles =
                    ["SESSION", "OPENED", "STATUS", "AMOUNT", "RECIPIENT", "AGENT", "PAID"];
                say(&table(titles, page.iter().map(row)))?;
                let purchases = Vec::from_iter(page.iter().filter_map(purchase_row));
                if !purchases.is_empty() {
                    let titles = ["PURCHASE", "DELIVERED", "HOST", "REQUEST"];
                    say(&format!("\n{}", table(titles, purchases.into_iter())))?;
                }
                if let Some(next) = next {
                    say(&format!("\nFor the next page, add --cursor {next}"))?;
                }
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}

fn row(it: &Entry) -> [String; 7] {
    [
        it.session_id.to_string(),
        it.created_at.to_string(),
        it.status.to_string(),
        it.amount.clone(),
        it.recipient_address.to_string(),
        it.agent.to_string(),
        it.settled_at.map(|at| at.to_string()).unwrap_or_default(),
    ]
}

fn purchase_row(entry: &Entry) -> Option<[String; 4]> {
    let it = entry.purchase.as_ref()?;
    let request = format!("{} {}", it.method, it.url);
    Some([entry.session_id.to_string(), delivery(it), it.host.clone(), request])
}
