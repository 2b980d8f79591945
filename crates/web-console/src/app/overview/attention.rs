//! The payments that somebody should look at.

use std::time::Duration;

use errors_core::Result;
use ledger::Status;
use maud::{Markup, html};
use payments::{Entry, Operator, Selection};
use policy::Timestamp;

use super::{DAY, or_why};
use crate::app::layout;
use crate::app::show::{ago, badge, money, text};
use crate::app::viewer::Viewer;

const MOST_OF_A_KIND: u32 = 3;
/// Longer than a blockhash lasts.
const SLOW: Duration = Duration::from_mins(3);

/// Payments with one kind of trouble, and the list that has all of them.
struct Trouble {
    verdict: (&'static str, &'static str),
    payments: Vec<Entry>,
    list: &'static str,
}

pub(super) async fn panel(operator: &Operator, viewer: &Viewer) -> Markup {
    let content = or_why(find(operator, viewer.now).await, |troubles| {
        html! {
            @if troubles.iter().all(|trouble| trouble.payments.is_empty()) {
                p.muted { "No payment is stuck, in doubt or undelivered, and none failed lately." }
            } @else {
                ul.rows { @for trouble in &troubles { (rows(trouble, viewer.now)) } }
            }
        }
    });
    layout::panel("attention", "Needs attention", &html! {}, &content)
}

async fn find(operator: &Operator, now: Timestamp) -> Result<[Trouble; 4]> {
    let (mut in_doubt, mut stuck) = (Vec::new(), Vec::new());
    for session in operator.under_way().await? {
        if session.state.doubt().is_some() {
            in_doubt.push(session.into());
        } else if now.since(session.under_way_since()) > SLOW {
            stuck.push(session.into());
        }
    }
    let (mut undelivered, mut failed) = (Selection::default(), Selection::default());
    (undelivered.undelivered, undelivered.since) = (true, Some(now.minus(DAY * 7)));
    (failed.status, failed.since) = (Some(Status::Failed), Some(now.minus(DAY)));
    let undelivered = operator.list(&undelivered, None, MOST_OF_A_KIND + 1).await?;
    let failed = operator.list(&failed, None, MOST_OF_A_KIND + 1).await?;
    let trouble = |verdict, payments, list| Trouble { verdict, payments, list };
    Ok([
        trouble(("In doubt", "bad"), in_doubt, "/payments?status=submitted"),
        trouble(("Stuck", "warn"), stuck, "/payments"),
        trouble(("Not delivered", "warn"), undelivered, "/payments?status=undelivered"),
        trouble(("Failed", "bad"), failed, "/payments?status=failed"),
    ])
}

fn rows(Trouble { verdict, payments, list }: &Trouble, now: Timestamp) -> Markup {
    html! {
        @for payment in payments.iter().take(MOST_OF_A_KIND as usize) {
            li {
                div.between {
                    a href={ "/payments/" (payment.session_id) } { (money(&payment.amount)) }
                    (badge(*verdict))
                }
                p.muted.small { (text(payment.agent.as_str())) ", " (ago(payment.created_at, now)) }
            }
        }
        @if payments.len() > MOST_OF_A_KIND as usize {
            li.small { a href=(list) { (verdict.0) ": see the others" } }
        }
    }
}
