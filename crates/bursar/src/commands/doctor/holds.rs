//! What people have stopped, or have yet to let through. Neither is a fault.

use ledger::{Filter, Freeze, Status};
use payments::Operator;
use serde_json::json;

use super::{Finding, Verdict};
use crate::advice::Commands;
use crate::elapsed::{since, span};
use crate::terminal::count;

const FREEZE: &str = "freeze";
const APPROVAL: &str = "approval";
const MOST_COUNTED: u32 = 1000;

/// Nothing, unless there is a freeze or a payment that waits.
pub(super) async fn check(operator: &Operator, commands: &Commands) -> Vec<Finding> {
    let mut findings = match operator.freezes().await {
        Ok(freezes) => freezes.iter().map(|freeze| frozen(freeze, commands)).collect(),
        Err(error) => vec![Finding::failed(FREEZE, &error)],
    };
    findings.extend(waiting(operator, commands).await);
    findings
}

fn frozen(freeze: &Freeze, commands: &Commands) -> Finding {
    let who = freeze.agent.as_ref().map_or("any agent".to_owned(), |it| format!("`{it}`"));
    let (by, age) = (freeze.by.name.as_str(), span(since(freeze.at)));
    Finding::new(
        Verdict::Warning,
        FREEZE,
        format!("Nothing is signed for {who}: frozen {age} ago by {by}"),
    )
    .with_fix("Once it is safe, lift it with:")
    .with_commands([commands.unfreeze(freeze.agent.as_ref())])
    .with_details(json!({"agent": freeze.agent, "frozen_at": freeze.at}))
}

async fn waiting(operator: &Operator, commands: &Commands) -> Option<Finding> {
    let mut filter = Filter::newest(MOST_COUNTED);
    (filter.status, filter.oldest_first) = (Some(Status::PendingApproval), true);
    let sessions = match operator.sessions(filter).await {
        Ok(sessions) => sessions,
        Err(error) => return Some(Finding::failed(APPROVAL, &error)),
    };
    let age = span(since(sessions.first()?.created_at));
    let more = if sessions.len() == MOST_COUNTED as usize { " or more" } else { "" };
    let summary = format!(
        "Awaited for {}{more}, the oldest opened {age} ago",
        count(sessions.len(), "payment")
    );
    let finding = Finding::new(Verdict::Warning, APPROVAL, summary)
        .with_fix("See what waits with:")
        .with_commands([commands.line("approvals")]);
    Some(finding.with_details(json!({"waiting": sessions.len()})))
}
