//! The payments and runs that somebody should look at.

use std::time::Duration;

use axum::extract::State;
use errors_core::Result;
use ledger::{Filter, Session};
use maud::{Markup, html};
use payments::Operator;
use policy::Timestamp;

use super::layout::{self, Tab};
use super::show::{ago, badge, counted, payee, sums, text};
use super::situation::{IN_DOUBT, STEP_IN_DOUBT, Situation};
use super::viewer::Viewer;
use super::{Answer, Shared, runs};

/// How long something that has ended stays here.
const RECENT: Duration = Duration::from_hours(7 * 24);
const MOST_OF_A_KIND: u32 = 200;
const MOST_ON_OVERVIEW: usize = 5;

struct Trouble {
    subject: Markup,
    link: String,
    agent: String,
    at: Timestamp,
    situation: Situation,
}

pub(super) async fn page(State(app): State<Shared>, viewer: Viewer) -> Answer {
    let troubles = find(&app.operator, &viewer).await?;
    let about = html! { "What is held up now, and up to " (MOST_OF_A_KIND) " of each kind that went wrong in the last 7 days." };
    let content = html! {
        (layout::heading("Needs attention", &about, &html! {}))
        div.card { (rows(&troubles, &viewer)) }
    };
    Ok(layout::page(&viewer, Tab::Overview, "Needs attention", &content))
}

/// The first few, for the overview.
pub(super) async fn summary(operator: &Operator, viewer: &Viewer) -> Result<Markup> {
    let troubles = find(operator, viewer).await?;
    let (shown, others) = troubles.split_at(troubles.len().min(MOST_ON_OVERVIEW));
    Ok(html! {
        (rows(shown, viewer))
        @if !others.is_empty() { p.follow_up { a href="/attention" { "See all " (troubles.len()) } } }
    })
}

/// What is in doubt comes first, and then the latest.
async fn find(operator: &Operator, viewer: &Viewer) -> Result<Vec<Trouble>> {
    let (since, mut undelivered) = (viewer.now.minus(RECENT), Filter::newest(MOST_OF_A_KIND));
    (undelivered.undelivered, undelivered.since) = (true, Some(since));
    let dated = |it: Session| (it.paid_at().unwrap_or_else(|| it.under_way_since()), it);
    let mut payments = Vec::from_iter(operator.under_way().await?.into_iter().map(dated));
    payments.extend(operator.sessions(undelivered).await?.into_iter().map(dated));
    payments.extend(
        operator.failures(since, MOST_OF_A_KIND).await?.into_iter().map(|(it, at)| (at, it)),
    );

    // The payments of one batch or series that have one trouble are one row.
    let mut groups: Vec<(Timestamp, Situation, Vec<Session>)> = Vec::new();
    for (at, session) in payments {
        let situation = Situation::of(&session, viewer, operator);
        if situation.next_step.is_none() {
            continue;
        }
        let is_sibling =
            |it: &Session| it.parent.is_some() && it.approval_token() == session.approval_token();
        match groups
            .iter_mut()
            .find(|it| it.1.verdict == situation.verdict && it.2.first().is_some_and(is_sibling))
        {
            Some((.., siblings)) => siblings.push(session),
            None => groups.push((at, situation, vec![session])),
        }
    }
    let mut troubles = Vec::from_iter(
        groups.into_iter().filter_map(|(at, situation, all)| of_payments(at, situation, &all)),
    );
    for run in operator.runs(false, MOST_OF_A_KIND).await? {
        let (situation, at) = (runs::situation(&run), Timestamp::from_millis(run.updated_at));
        if situation.next_step.is_some() && (at >= since || run.unfinished.is_some()) {
            let (subject, link) =
                (html! { "A run of " (text(&run.tool)) }, format!("/runs/{}", run.id));
            troubles.push(Trouble { subject, link, agent: run.agent, at, situation });
        }
    }
    troubles.sort_by_key(|it| {
        (![IN_DOUBT, STEP_IN_DOUBT].contains(&it.situation.verdict), std::cmp::Reverse(it.at))
    });
    Ok(troubles)
}

fn of_payments(at: Timestamp, situation: Situation, all: &[Session]) -> Option<Trouble> {
    let (first, total) = (all.first()?, sums(all.iter().map(|it| &it.terms.amount)));
    let (subject, link) = match first.parent.as_ref().filter(|_| all.len() > 1) {
        Some(parent) => (
            html! { (counted(all.len(), "payment")) " for " (total) },
            format!("/payments?batch={}&status={}", parent.id, first.state.status()),
        ),
        None => (html! { (total) " to " (payee(first)) }, format!("/payments/{}", first.id)),
    };
    Some(Trouble { subject, link, agent: first.agent.to_string(), at, situation })
}

fn rows(troubles: &[Trouble], viewer: &Viewer) -> Markup {
    html! {
        @if troubles.is_empty() {
            p.muted { "No payment is stuck, in doubt or undelivered, and none failed lately." }
        }
        ul.rows.roomy {
            @for Trouble { subject, link, agent, at, situation } in troubles {
                li {
                    div.between { a href=(link) { (subject) } (badge(situation.verdict)) }
                    p.muted.small { (text(agent)) ", " (ago(*at, viewer.now)) }
                    div.small.explained { (situation.explained()) }
                }
            }
        }
    }
}
