//! `bursar ledger recover`: books what the cluster has and the ledger lacks.

use std::process::ExitCode;

use errors_core::printable;
use ledger::Agent;
use payments::{Entry, Recovery};
use runtime::settings::values;
use runtime::wiring::App;
use serde_json::json;

use crate::commands::actor::ActingAs;
use crate::commands::on_books::on_app;
use crate::commands::{Invocation, exit_status};
use crate::table::table;
use crate::terminal::{GREEN, RED, YELLOW, count, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Recover {
    /// An agent that may have paid, beside those that the ledger and the settings name. Repeatable
    #[arg(long = "try-agent", value_name = "NAME", value_parser = values::name)]
    agents: Vec<String>,
    /// Let the ledger sign again, although some payments cannot be found or some history cannot be read
    #[arg(long)]
    accept_gaps: bool,
    #[command(flatten)]
    acting_as: ActingAs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Recover {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_app(invocation, self.json, async |app| self.recover(app, invocation).await).await
    }

    async fn recover(&self, app: &App, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let agents = self.agents.iter().chain([&invocation.flags.agent]).map(Agent::new).collect();
        let found = app.recover_ledger(agents, self.accept_gaps, self.acting_as.actor()?).await?;
        if self.json {
            let mut answer = json!(found);
            answer["success"] = found.is_current.into();
            answer["network"] = app.settings.network.value.name().into();
            say_json(&answer)?;
        } else {
            lines(&found).iter().try_for_each(|line| say(line))?;
        }
        Ok(exit_status(found.is_current))
    }
}

fn lines(found: &Recovery) -> Vec<String> {
    let Recovery { payments, without_keys, gaps, unread, is_current, .. } = found;
    let counted = |number: u64, noun| count(number.try_into().unwrap_or(usize::MAX), noun);
    let mut lines = Vec::new();
    if !payments.is_empty() {
        let titles = ["SESSION", "KIND", "STATUS", "AMOUNT", "RECIPIENT", "AGENT", "PAID"];
        lines.push(table(titles, payments.iter().map(row)));
        lines.push(format!(
            "\n{GREEN}Booked{GREEN:#} {} against the limits.",
            count(payments.len(), "payment")
        ));
    } else if *gaps == 0 && unread.is_empty() {
        lines.push("The ledger has every payment that the cluster shows.".to_owned());
    }
    if payments.iter().any(|it| it.agent == Agent::unknown()) {
        lines.push("A payment of an unknown agent counts against every agent's limits.".to_owned());
    }
    if *without_keys > 0 {
        lines.push(format!(
            "{YELLOW}warning{YELLOW:#}: the keys of {} cannot be recognized, because an earlier \
             release signed them. An agent that repeats one would pay it again.",
            counted(*without_keys, "payment")
        ));
    }
    let moved = format!(
        "transactions that no endpoint lists have moved {}",
        counted(*gaps, "sequence account")
    );
    lines
        .extend(unread.iter().map(|why| format!("{YELLOW}not read{YELLOW:#}: {}", printable(why))));
    lines.push(match (*gaps, is_current) {
        (0, false) => format!(
            "{RED}The ledger may still lack payments{RED:#}.\nRun this again once that can be read. \
             To go on without it, when a key that was paid there could be paid again, add \
             --accept-gaps."
        ),
        (0, true) => "The ledger can sign.".to_owned(),
        (_, true) => format!(
            "{YELLOW}warning{YELLOW:#}: {moved}. The ledger can sign, and does not count them."
        ),
        (_, false) => format!(
            "{RED}The ledger is still behind{RED:#}: {moved}.\nRun this again with an endpoint \
             that has the whole history (--rpc-url). To go on without those payments, whose keys \
             could then be paid again, add --accept-gaps."
        ),
    });
    lines
}

fn row(it: &Entry) -> [String; 7] {
    [
        it.session_id.to_string(),
        if it.purchase.is_some() { "purchase" } else { "transfer" }.to_owned(),
        it.status.to_string(),
        it.amount.clone(),
        it.recipient_address.to_string(),
        it.agent.to_string(),
        it.settled_at.map(|at| at.to_string()).unwrap_or_default(),
    ]
}
