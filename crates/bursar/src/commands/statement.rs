//! `bursar statement`: a month's balances and transactions.

use std::process::ExitCode;

use payments::{AssetStatement, StatementLine};
use serde_json::json;

use super::Invocation;
use super::on_books::on_books;
use crate::table::table;
use crate::terminal::{BOLD, YELLOW, pour, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Statement {
    /// Such as 2027-01, in the policy's time zone
    #[arg(long)]
    month: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print one table, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Statement {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_books(invocation, self.json, async |app| {
            let statement = app.payments.operator().statement(&self.month).await?;
            if self.json {
                say_json(&json!(statement))?;
            } else if self.csv {
                pour(&statement.to_csv()?)?;
            } else {
                let payments::Statement { month, time_zone, network, assets, .. } = &statement;
                say(&format!("{BOLD}Statement for {month}{BOLD:#} ({time_zone}), on {network}"))?;
                assets.iter().try_for_each(|part| say(&text(part)))?;
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}

fn text(part: &AssetStatement) -> String {
    let mut figures = vec![("Opening balance", &part.opening_balance)];
    // Only SOL pays fees, rent and deposits.
    figures.extend(part.flows.titled().into_iter().take(if part.asset == "SOL" { 5 } else { 2 }));
    figures.extend((part.unseen.units() != 0).then_some(("Not seen", &part.unseen)));
    figures.push(("Closing balance", &part.closing_balance));
    let mut lines = vec![format!("\n{BOLD}{}{BOLD:#}", part.asset)];
    lines.extend(figures.iter().map(|(title, figure)| format!("  {title:<17}{figure}")));
    lines.extend(part.allowance.iter().map(|left| format!("  {:<17}{left}", "Allowance now")));
    lines.extend(part.gaps.iter().map(|gap| format!("  {YELLOW}{gap}{YELLOW:#}")));
    if !part.lines.is_empty() {
        let titles = ["TIME", "IN", "OUT", "FEES", "RENT", "DEPOSITS", "SIGNATURE", "WITH"];
        lines.push(format!("\n{}", table(titles, part.lines.iter().map(row))));
    }
    lines.join("\n")
}

fn row(line: &StatementLine) -> [String; 8] {
    let [came, went, fees, rent, deposits] = line
        .flows
        .titled()
        .map(|(_, it)| if it.units() == 0 { String::new() } else { it.number() });
    let refund = line.refund_of.as_ref().map(|id| format!("(refund of {id})"));
    let about =
        [line.recipient.clone().or(line.counterparty.clone()), line.reference.clone(), refund];
    let about = Vec::from_iter(about.into_iter().flatten()).join(" ");
    [
        line.time.clone().unwrap_or_default(),
        came,
        went,
        fees,
        rent,
        deposits,
        line.signature.clone(),
        about,
    ]
}
