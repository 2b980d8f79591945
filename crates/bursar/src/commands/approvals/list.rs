//! `bursar approvals`: the payments that wait for people.

use std::process::ExitCode;

use errors_core::Result;
use policy::Amount;
use runtime::wiring::App;
use serde_json::json;

use super::card::Card;
use crate::advice::Commands;
use crate::commands::Invocation;
use crate::commands::on_books::on_books;
use crate::commands::typed_agent::TypedAgent;
use crate::terminal::{count, say, say_json};

#[derive(clap::Args)]
#[command(after_help = "It lists every agent's, unless --agent is typed.")]
pub(crate) struct List {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    agent: TypedAgent,
}

impl List {
    pub(crate) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let commands = Commands::like(&invocation.flags);
        on_books(invocation, self.json, async |app| self.show(app, &commands).await).await
    }

    async fn show(&self, app: &App, commands: &Commands) -> anyhow::Result<ExitCode> {
        let cards = self.cards(app).await?;
        let network = app.settings.network.value.name();
        let totals = Amount::totals(&Vec::from_iter(cards.iter().flat_map(Card::totals)));
        if self.json {
            let approvals = Vec::from_iter(cards.iter().map(Card::json));
            let totals = Vec::from_iter(totals.iter().map(Amount::to_string));
            say_json(&json!({"network": network, "totals": totals, "approvals": approvals}))?;
        } else if cards.is_empty() {
            say(&format!("No payment waits for approval on {network}."))?;
        } else {
            cards.iter().try_for_each(|card| say(&format!("{}\n", card.text())))?;
            say(&format!(
                "{} waiting on {network}, for {}. To decide:\n  {}\n  {}",
                count(cards.iter().map(Card::payments).sum(), "payment"),
                Amount::in_words(&totals),
                commands.line("approve TOKEN --as NAME"),
                commands.line("reject TOKEN --as NAME --reason TEXT"),
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn cards(&self, app: &App) -> Result<Vec<Card>> {
        // So that a key that cannot be read is not taken for a ledger with nothing in it.
        app.has_ledger().await?;
        let (mut cards, operator) = (Vec::new(), app.payments.operator());
        for session in operator.waiting().await? {
            if self.agent.0.as_ref().is_none_or(|agent| *agent == session.agent) {
                cards.push(Card::of(session, &operator).await?);
            }
        }
        Ok(cards)
    }
}
