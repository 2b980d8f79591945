//! What waits for approval, and the page on which it is decided.
//!
//! The queue changes under the reader, so nothing is decided there. A review's address names its
//! payments, whose terms never change, so its buttons act only on what it has always shown.

mod card;
mod members;
mod vote;

use std::collections::{BTreeMap, HashSet};

use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use ledger::{SessionId, Status};
use maud::{Markup, html};
use payments::ApprovalRequest;
use policy::Amount;

use self::card::Place;
pub(super) use self::vote::{approve, reject};
use super::fields::Fields;
use super::history::session_id;
use super::layout::{self, Tab};
use super::show::{counted, money};
use super::viewer::Viewer;
use super::{Answer, App, Problem, Shared};

/// In the queue, and in one review.
const MOST_SHOWN: u32 = 50;

pub(super) async fn queue(State(app): State<Shared>, viewer: Viewer) -> Answer {
    let cases = app.operator.queue(MOST_SHOWN).await?;
    let about = html! {
        @if cases.is_empty() {
            "Payments that your policy puts before a person."
        } @else if viewer.waiting > MOST_SHOWN.into() {
            "The " (MOST_SHOWN) " that have waited longest, of " (viewer.waiting) "."
        } @else {
            (counted(payments(&cases), "payment")) " for " (totals(&cases)) ", oldest first."
        }
    };
    let content = html! {
        (layout::heading("Approvals", &about, &html! {}))
        @if cases.is_empty() {
            div.card {
                (layout::empty("Nothing waits for approval", &html! {
                    "When an agent asks for more than the policy lets it pay alone, the payment \
                     appears here by itself."
                }))
            }
        } @else {
            form #queue .stack action="/review" {
                @for case in &cases { (card::card(case, &viewer, Place::Queue)) }
                div #selection .dock {
                    button #select-all .scripted type="button" { "Select all" }
                    button.primary { "Review selected" }
                }
            }
        }
    };
    Ok(layout::page(&viewer, Tab::Approvals, "Approvals", &content))
}

pub(super) async fn review_one(
    State(app): State<Shared>,
    viewer: Viewer,
    Path(token): Path<String>,
) -> Answer {
    review(&app, &viewer, &[session_id(&token)?]).await
}

pub(super) async fn review_selection(
    State(app): State<Shared>,
    viewer: Viewer,
    query: Fields,
) -> Answer<Response> {
    Ok(match selection(&query)?.as_slice() {
        [] => Redirect::to("/approvals").into_response(),
        ids => review(&app, &viewer, ids).await?.into_response(),
    })
}

async fn review(app: &App, viewer: &Viewer, ids: &[SessionId]) -> Answer {
    let mut cases = Vec::new();
    for id in ids {
        let case = app.operator.case(id).await?;
        // Two rows of one batch name the same approval.
        if cases.iter().all(|it: &ApprovalRequest| {
            it.session.approval_token() != case.session.approval_token()
        }) {
            cases.push(case);
        }
    }
    let title = match payments(&cases) {
        1 => "Review a payment".to_owned(),
        count => format!("Review {count} payments"),
    };
    let about = html! { a href="/approvals" { "Back to all approvals" } };
    let content = html! {
        (layout::heading(&title, &about, &html! {}))
        @for case in &cases { (card::card(case, viewer, Place::Review)) }
        (vote::forms(&cases, viewer))
    };
    Ok(layout::page(viewer, Tab::Approvals, &title, &content))
}

/// The payments that the `id` fields name, each once.
fn selection(fields: &Fields) -> Answer<Vec<SessionId>> {
    let mut ids = fields.all("id").map(session_id).collect::<Answer<Vec<_>>>()?;
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    if ids.len() > MOST_SHOWN as usize {
        return Err(Problem::bad_request(format!("Select at most {MOST_SHOWN} payments at once.")));
    }
    Ok(ids)
}

fn is_waiting(case: &ApprovalRequest) -> bool {
    case.session.state.status() == Status::PendingApproval
}

/// How many payments a vote on them all decides.
fn payments<'a>(cases: impl IntoIterator<Item = &'a ApprovalRequest>) -> usize {
    cases.into_iter().map(|case| case.members.len().max(1)).sum()
}

/// The sum in each asset.
fn totals<'a>(cases: impl IntoIterator<Item = &'a ApprovalRequest>) -> Markup {
    let mut sums: BTreeMap<String, Vec<Amount>> = BTreeMap::new();
    for amount in cases.into_iter().flat_map(ApprovalRequest::totals) {
        // A sum that no amount can hold is shown in parts.
        let parts = sums.entry(amount.asset().meter().to_string()).or_default();
        match parts.last_mut().and_then(|sum| Some((sum.units().checked_add(amount.units())?, sum)))
        {
            Some((units, sum)) => *sum = Amount::new(amount.asset().clone(), units),
            None => parts.push(amount.clone()),
        }
    }
    html! {
        @for (place, sum) in sums.values().flatten().enumerate() {
            @if place > 0 { " and " }
            (money(sum))
        }
    }
}
