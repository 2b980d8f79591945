//! The queue of what waits for approval.
//!
//! It changes under the reader, so nothing is decided there, but only on a [review](review).

mod card;
mod members;
mod outcome;
mod review;
mod vote;

use std::collections::HashSet;

use axum::extract::State;
use ledger::{SessionId, Status};
use maud::{Markup, html};
use payments::{ApprovalRequest, Queue};
use sha2::{Digest, Sha256};

use self::card::Place;
pub(super) use self::review::{review_one, review_selection};
pub(super) use self::vote::{approve, reject};
use super::fields::Fields;
use super::history::session_id;
use super::layout::{self, Tab};
use super::show::{counted, sums};
use super::viewer::Viewer;
use super::{Answer, Problem, Shared};

/// On a page of the queue, and in one review.
const MOST_SHOWN: usize = 50;

pub(super) async fn queue(State(app): State<Shared>, viewer: Viewer, query: Fields) -> Answer {
    let page = query.get("page").map_or(Ok(1), str::parse::<usize>).ok().filter(|it| *it > 0);
    let page = page.ok_or_else(|| Problem::bad_request("`page` must be a number from 1."))?;
    let skipped = (page - 1).saturating_mul(MOST_SHOWN);
    let Queue { cases, needing, total, .. } =
        app.operator.queue(&viewer.actor.name, skipped, MOST_SHOWN).await?;
    let about = html! {
            @if total == 0 {
                "Payments that your policy puts before a person."
    } @else if cases.is_empty() {
                "The queue no longer has this page."
            } @else if total > MOST_SHOWN {
                (total) " wait, and " (needing) " of them for you. This is page " (page) " of " (total.div_ceil(MOST_SHOWN)) "."
            } @else {
                (counted(payments(&cases), "payment")) " for " (totals(&cases)) ", oldest first."
            }
        };
    let mut cards = Vec::new();
    for case in &cases {
        cards.push(card::card(case, &app.operator, &viewer, Place::Queue).await?);
    }
    let (ours, others) = cards.split_at(needing.saturating_sub(skipped).min(cards.len()));
    let content = html! {
        (layout::heading("Approvals", &about, &html! {}))
        @if total == 0 {
            div.card {
                (layout::empty("Nothing waits for approval", &html! {
                    "When an agent asks for more than the policy lets it pay alone, the payment \
                     appears here by itself."
                }))
            }
        } @else {
            // On going back, a browser would restore the ticks by their place, and so on other payments.
            form #queue .stack action="/review" autocomplete="off" {
                @for (id, title, cards) in [("ours", "Needs you", ours), ("others", "Waits for others", others)] {
                    @if !cards.is_empty() { h2 id=(id) { (title) } }
                    @for card in cards { (card) }
                }
                div #selection .dock {
                    output #ticked .scripted {}
                    button #select-all .scripted type="button" { "Select all" }
                    button.primary { "Review selected" }
                }
            }
            nav #pages .pages aria-label="More approvals" {
                @if page > 1 { a.button href={ "/approvals?page=" ((page - 1).min(total.div_ceil(MOST_SHOWN))) } { "Previous" } }
                @if skipped + cases.len() < total { a.button href={ "/approvals?page=" (page + 1) } { "Next" } }
            }
        }
    };
    Ok(layout::page(&viewer, Tab::Approvals, "Approvals", &content))
}

/// The payments that the `id` fields name, each once.
fn selection(fields: &Fields) -> Answer<Vec<SessionId>> {
    let mut ids = fields.all("id").map(session_id).collect::<Answer<Vec<_>>>()?;
    let mut seen = HashSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    if ids.len() > MOST_SHOWN {
        return Err(Problem::bad_request(format!("Select at most {MOST_SHOWN} payments at once.")));
    }
    Ok(ids)
}

fn is_waiting(case: &ApprovalRequest) -> bool {
    case.session.state.status() == Status::PendingApproval
}

/// Stands for just those of its payments that wait.
fn digest(case: &ApprovalRequest) -> String {
    let ids = case.payments().filter(|_| is_waiting(case)).map(|it| it.id.as_str());
    format!("{:.24x}", Sha256::digest(String::from_iter(ids)))
}

/// For each case, whether the very payments wait that the viewer was first shown, as `shown` says.
fn are_as_shown(cases: &[ApprovalRequest], fields: &Fields) -> Vec<bool> {
    let Some(shown) = fields.get("shown") else { return vec![true; cases.len()] };
    let mut digests = shown.split('.');
    cases.iter().map(|case| digests.next() == Some(&digest(case))).collect()
}

/// The value of `shown` for these cases as they are now.
fn shown<'a>(cases: impl IntoIterator<Item = &'a ApprovalRequest>) -> String {
    Vec::from_iter(cases.into_iter().map(digest)).join(".")
}

/// How many payments a vote on them all decides.
fn payments<'a>(cases: impl IntoIterator<Item = &'a ApprovalRequest>) -> usize {
    cases.into_iter().flat_map(ApprovalRequest::payments).count()
}

fn totals<'a>(cases: impl IntoIterator<Item = &'a ApprovalRequest>) -> Markup {
    sums(cases.into_iter().flat_map(ApprovalRequest::payments).map(|it| &it.terms.amount))
}
