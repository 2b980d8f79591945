//! `bursar audit verify`: whether the log, the books and the cluster tell one story.

use std::process::ExitCode;

use errors_core::printable;
use ledger::Inspection;
use payments::Comparison;
use policy::Timestamp;
use runtime::wiring::App;
use serde_json::json;

use crate::commands::on_books::on_books;
use crate::commands::payments::moment;
use crate::commands::{Invocation, exit_status};
use crate::terminal::{GREEN, RED, YELLOW, count, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// A head that an earlier run printed, which must still be in the chain
    #[arg(long, value_name = "HASH", value_parser = hash)]
    head: Option<String>,
    /// Also check the books against the cluster, and the wallet's history against the books
    #[arg(long)]
    cluster: bool,
    /// Compare with the cluster only from this day (UTC) or RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = moment, requires = "cluster")]
    since: Option<Timestamp>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_books(invocation, self.json, async |app| self.verify(app).await).await
    }

    async fn verify(&self, app: &App) -> anyhow::Result<ExitCode> {
        let (operator, network) = (app.payments.operator(), app.settings.network.value.name());
        let log = operator.inspect(self.head.clone()).await?;
        let is_sound = log.as_ref().map_or(self.head.is_none(), |log| log.problems.is_empty());
        // Books that contradict their own log are no measure of the cluster.
        let cluster = match self.cluster && is_sound && log.is_some() {
            true => Some(operator.compare_with_cluster(self.since).await?),
            false => None,
        };
        let success = is_sound && cluster.as_ref().is_none_or(Comparison::agrees);

        if self.json {
            say_json(
                &json!({"success": success, "network": network, "log": log, "cluster": cluster}),
            )?;
        } else if let Some(log) = &log {
            let cluster = cluster.iter().flat_map(cluster_lines);
            log_lines(log, network).into_iter().chain(cluster).try_for_each(|line| say(&line))?;
        } else if success {
            say(&format!("There is no ledger on {network}, and so nothing to verify."))?;
        } else {
            say(&problem(&format!("there is no ledger on {network} that could have that head")))?;
        }
        Ok(exit_status(success))
    }
}

fn log_lines(log: &Inspection, network: &str) -> Vec<String> {
    let Some(head) = log.head.as_ref().filter(|_| log.problems.is_empty()) else {
        let advice = "Do not rely on these books. Run `bursar freeze`, keep a copy of the ledger, \
                      and compare it with a backup or an earlier export.";
        return log.problems.iter().map(|it| problem(it)).chain([advice.to_owned()]).collect();
    };
    let mut lines = vec![format!(
        "{GREEN}The audit log is intact{GREEN:#}: {} on {network}, in agreement with {}.",
        counted(head.records, "record"),
        counted(log.payments, "payment"),
    )];
    if !log.has_policy {
        lines.push(format!(
            "{YELLOW}warning{YELLOW:#}: the policy is broken or not trusted, so the running totals \
             of its limits were not checked."
        ));
    }
    lines.extend(log.kept_at.map(|seq| format!("The head that you kept is record {seq}.")));
    if head.records > 0 {
        lines.push(format!("Head: {}", head.hash));
        lines.push("Keep it elsewhere, and give it to a later run with --head.".to_owned());
    }
    lines
}

fn cluster_lines(found: &Comparison) -> Vec<String> {
    let unconfirmed = |why: &String| format!("{YELLOW}unconfirmed{YELLOW:#}: {}", printable(why));
    let mut lines: Vec<String> = found.problems.iter().map(|it| problem(it)).collect();
    lines.extend(found.unconfirmed.iter().map(unconfirmed));
    let verdict = match (found.agrees(), found.problems.is_empty()) {
        (true, _) => format!("{GREEN}The books match the cluster{GREEN:#}"),
        (_, true) => format!("{YELLOW}This node cannot confirm all of the books{YELLOW:#}"),
        (_, false) => format!("{RED}The books do not match the cluster{RED:#}"),
    };
    lines.push(format!(
        "{verdict}: {} confirmed with amount, fee and rent, {} absent as booked, {} under way.",
        counted(found.confirmed, "transaction"),
        found.confirmed_dead,
        found.under_way,
    ));
    lines.push(format!("The cluster confirms {} in deposits.", found.deposits));
    if !found.unconfirmed.is_empty() {
        lines.push("Ask a node with the full history (--rpc-url), or use --since.".to_owned());
    }
    lines
}

fn problem(text: &str) -> String {
    format!("{RED}problem{RED:#}: {}", printable(text))
}

fn counted(number: impl TryInto<usize>, noun: &str) -> String {
    count(number.try_into().unwrap_or(usize::MAX), noun)
}

fn hash(text: &str) -> Result<String, &'static str> {
    let bytes = hex::decode(text.trim()).ok().filter(|bytes| bytes.len() == 32);
    bytes.map(hex::encode).ok_or("must be the 64 hex digits that `bursar audit verify` printed")
}
