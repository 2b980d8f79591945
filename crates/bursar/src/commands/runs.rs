//! `bursar runs`: the runs of tools with steps.

use std::process::ExitCode;

use chain_exec::Run;
use clap::ArgGroup;
use errors_core::printable;
use policy::Timestamp;
use serde_json::{Value, json};

use super::Invocation;
use super::actor::ActingAs;
use super::on_books::on_books;
use crate::table::table;
use crate::terminal::{GREEN, say, say_json};

const MOST_LISTED: u32 = 100;

#[derive(clap::Subcommand)]
pub(crate) enum Runs {
    /// List the newest runs that have not ended, and why each has stopped
    List {
        /// List those that have ended instead
        #[arg(long)]
        ended: bool,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Say whether a step that is in doubt has run, so that its run can go on
    #[command(group(ArgGroup::new("finding").args(["ran", "did_not_run"]).required(true)))]
    Resolve {
        /// The run's id
        run: String,
        /// The step has run: go on after it
        #[arg(long)]
        ran: bool,
        /// The step has not run: run it now
        #[arg(long)]
        did_not_run: bool,
        #[command(flatten)]
        acting_as: ActingAs,
    },
    /// Let no further step of a run begin, and cancel the payment that it waits for
    Cancel {
        /// The run's id
        run: String,
        #[command(flatten)]
        acting_as: ActingAs,
    },
}

impl Runs {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let json = matches!(self, Self::List { json: true, .. });
        on_books(invocation, json, async |app| {
            let operator = app.payments.operator();
            match self {
                Self::List { ended, json } => list(&operator.runs(ended, MOST_LISTED).await?, json)?,
                Self::Resolve { run, ran, acting_as, .. } => {
                    let Run { id, .. } = operator.resolve_run(&run, None, ran, &acting_as.actor()?).await?;
                    say(&format!("{GREEN}Resolved{GREEN:#} {id}. A running server, or a repeat of the call, goes on with it."))?;
                }
                Self::Cancel { run, acting_as } => {
                    let Run { id, .. } = operator.cancel_run(&run, &acting_as.actor()?).await?;
                    say(&format!("{GREEN}Cancelled{GREEN:#} {id}. The steps that have finished are not undone."))?;
                }
            }
            Ok(ExitCode::SUCCESS)
        })
        .await
    }
}

fn list(runs: &[Run], json: bool) -> anyhow::Result<()> {
    if json {
        return say_json(&json!({"runs": Value::from_iter(runs.iter().map(view))}));
    }
    if runs.is_empty() {
        return say("There is no such run.");
    }
    let row = |run: &Run| {
        let note = match (&run.error, &run.waits_for) {
            (Some(error), _) => error.message.clone(),
            (None, Some(payment)) => format!("It waits for {payment}"),
            (None, None) => String::new(),
        };
        let [id, agent, tool, key] =
            [&run.id, &run.agent, &run.tool, &run.key].map(|it| printable(it).into_owned());
        let at = Timestamp::from_millis(run.updated_at).to_string();
        [id, run.status.as_str().to_owned(), at, agent, tool, key, note]
    };
    say(&table(["ID", "STATUS", "CHANGED", "AGENT", "TOOL", "KEY", "NOTE"], runs.iter().map(row)))
}

fn view(run: &Run) -> Value {
    json!({
        "run_id": run.id,
        "status": run.status,
        "agent": run.agent,
        "tool": run.tool,
        "idempotency_key": run.key,
        "started_at": run.started_at,
        "updated_at": run.updated_at,
        "finished_steps": run.finished,
        "step": run.unfinished.as_ref().map(|it| &it.step),
        "waits_for": run.waits_for,
        "error": run.error,
    })
}
