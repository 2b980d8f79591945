//! Purchases that were paid and not delivered.

use ledger::Filter;
use payments::Operator;
use payments::advice::UNDELIVERED;
use serde_json::json;

use super::{Finding, Verdict};
use crate::advice::Commands;
use crate::elapsed::{since, span};
use crate::terminal::count;

const DELIVERY: &str = "delivery";
const MOST_COUNTED: u32 = 1000;

/// Nothing, unless there is one. It is a seller's fault, and stops no payment.
pub(super) async fn check(operator: &Operator, commands: &Commands) -> Option<Finding> {
    let mut filter = Filter::newest(MOST_COUNTED);
    filter.undelivered = true;
    let sessions = match operator.sessions(filter).await {
        Ok(sessions) => sessions,
        Err(error) => return Some(Finding::failed(DELIVERY, &error)),
    };
    let age = span(since(sessions.first()?.created_at));
    let more = if sessions.len() == MOST_COUNTED as usize { " or more" } else { "" };
    let summary = format!(
        "{}{more} paid and not delivered, the newest opened {age} ago",
        count(sessions.len(), "purchase")
    );
    let finding = Finding::new(Verdict::Warning, DELIVERY, summary)
        .with_fix(format!("{UNDELIVERED} See what to ask for with:"))
        .with_commands([commands.line("payments list --undelivered")]);
    Some(finding.with_details(json!({"undelivered": sessions.len()})))
}
