//! Events that their receivers have yet to get. None of this stops a payment, so it only warns.

use std::time::Duration;

use ledger::Backlog;
use payments::Operator;
use runtime::settings::Hook;
use runtime::wiring::App;
use serde_json::json;

use super::{Finding, Verdict};
use crate::advice::Commands;
use crate::elapsed::{since, span};
use crate::terminal::count;

const WEBHOOK: &str = "webhook";
/// By now a server would have sent it, even if one had died holding the lease.
const LATE_AFTER: Duration = Duration::from_mins(1);
const LOSS_SHOWN_FOR: Duration = Duration::from_hours(7 * 24);

pub(super) async fn check(app: &App, operator: &Operator, commands: &Commands) -> Vec<Finding> {
    let mut findings = Vec::new();
    for hook in &app.settings.hooks.receivers {
        let subscription = app.resources.subscription(hook);
        findings.push(match operator.backlog(subscription).await {
            Ok(backlog) => finding(hook, backlog, commands),
            Err(error) => Finding::failed(WEBHOOK, &error),
        });
    }
    findings
}

fn finding(hook: &Hook, backlog: Backlog, commands: &Commands) -> Finding {
    let Backlog { waiting, oldest, status, .. } = backlog;
    let (label, age) = (&hook.label, oldest.map(since));
    let mut summary = match age {
        Some(age) => {
            let events = count(waiting as usize, "event");
            format!("{label} has {events} waiting, the oldest for {}", span(age))
        }
        None => format!("{label} has no event waiting"),
    };
    let loss = status.gave_up_at.map(since).filter(|ago| *ago < LOSS_SHOWN_FOR);
    if let Some(ago) = loss {
        summary += &format!(". Given up: {}, the last {} ago", status.given_up, span(ago));
    }
    let warning = || Finding::new(Verdict::Warning, WEBHOOK, &summary);
    let finding = if let Some(problem) = status.problem.as_ref().filter(|_| waiting > 0) {
        let attempts = count(status.failures as usize, "failed attempt");
        (warning().with_note(format!("{attempts} in a row. At the last, {problem}.")))
            .with_fix("Repair the receiver or its `url`. Its events are tried for three days.")
    } else if age.is_some_and(|age| age > LATE_AFTER) {
        warning()
            .with_fix(
                "They are sent while a server runs that has this webhook's variables, or with:",
            )
            .with_commands([commands.line("reconcile")])
    } else if loss.is_some() {
        warning()
            .with_fix("Find what it missed with:")
            .with_commands([commands.line("payments list")])
    } else {
        Finding::new(Verdict::Ok, WEBHOOK, &summary)
    };
    finding.with_details(json!({
        "webhook": label, "waiting": waiting, "oldest": oldest,
        "failures": status.failures, "problem": status.problem, "given_up": status.given_up,
    }))
}
