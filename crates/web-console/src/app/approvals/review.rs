//! The page on which payments are decided.
//!
//! Its address names the payments, whose terms never change, and says which of them waited when
//! it was opened. So its buttons never come to decide more than they first did.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::response::{IntoResponse, Redirect, Response};
use ledger::{SessionId, funds_needed, shortfall};
use maud::{Markup, html};
use payments::ApprovalRequest;

use super::card::{self, Place};
use super::{are_as_shown, is_waiting, outcome, payments, selection, shown, totals, vote};
use crate::app::fields::{Fields, link};
use crate::app::history::session_id;
use crate::app::layout::{self, Tab};
use crate::app::show::sums;
use crate::app::viewer::Viewer;
use crate::app::{Answer, App, Shared};

/// A balance that is shown beside a decision is no older than this.
const BALANCE_LIFETIME: Duration = Duration::from_secs(2);

pub(in crate::app) async fn review_one(
    State(app): State<Shared>,
    viewer: Viewer,
    Path(token): Path<String>,
    query: Fields,
) -> Answer<Response> {
    review(&app, &viewer, &[session_id(&token)?], &query, true).await
}

pub(in crate::app) async fn review_selection(
    State(app): State<Shared>,
    viewer: Viewer,
    query: Fields,
) -> Answer<Response> {
    match selection(&query)?.as_slice() {
        [] => Ok(Redirect::to("/approvals").into_response()),
        ids => review(&app, &viewer, ids, &query, false).await,
    }
}

/// The address of the review of `cases`, with one more field.
pub(super) fn address(cases: &[ApprovalRequest], field: (&str, &str)) -> String {
    let tokens = Vec::from_iter(cases.iter().map(|it| it.session.approval_token()));
    match tokens.as_slice() {
        [token] => link(&format!("/approvals/{token}"), [field]),
        tokens => link("/review", tokens.iter().map(|token| ("id", token.as_str())).chain([field])),
    }
}

async fn review(
    app: &App,
    viewer: &Viewer,
    ids: &[SessionId],
    query: &Fields,
    is_alone: bool,
) -> Answer<Response> {
    let cases = app.operator.cases(ids).await?;
    let (ballot, is_single) =
        (outcome::ballot(query, viewer), is_alone && cases.iter().all(|it| it.members.is_empty()));
    if !is_single && ballot.is_none() && query.get("shown").is_none() {
        return Ok(Redirect::to(&address(&cases, ("shown", &shown(&cases)))).into_response());
    }
    let (open, newer): (Vec<_>, Vec<_>) = cases
        .iter()
        .zip(are_as_shown(&cases, query))
        .filter(|it| is_waiting(it.0))
        .partition(|it| it.1);
    let open =
        Vec::from_iter(open.into_iter().map(|it| it.0).filter(|_| is_single || ballot.is_none()));
    let title = match payments(&cases) {
        _ if ballot.is_some() => "Your vote".to_owned(),
        1 => "Review a payment".to_owned(),
        count => format!("Review {count} payments"),
    };
    let mut cards = Vec::new();
    for case in &cases {
        cards.push(card::card(case, &app.operator, viewer, Place::Review).await?);
    }
    let warning = lacking(app, &open).await;
    let content = html! {
        (layout::heading(&title, &html! { a href="/approvals" { "Back to all approvals" } }, &html! {}))
        @if let Some(ballot) = &ballot { (outcome::summary(&cases, ballot, &app.operator, viewer)) }
        @for card in cards { (card) }
        @for (case, _) in newer {
            @let token = case.session.approval_token();
            p id={ "newer-" (token) } .notice.warn {
                (totals([case])) " has begun to wait, or has changed, since you opened this page, so no button here decides it. "
                a href={ "/approvals/" (token) } { "Review it afresh" }
            }
        }
        (warning)
        (vote::forms(&open, viewer))
    };
    Ok(layout::page(viewer, Tab::Approvals, &title, &content).into_response())
}

/// A warning, if the wallet cannot pay all of `cases`.
async fn lacking(app: &App, cases: &[&ApprovalRequest]) -> Markup {
    if cases.is_empty() {
        return html! {};
    }
    let needed = funds_needed(cases.iter().flat_map(|it| it.payments()));
    let (held, allowances) = tokio::join!(
        app.probes.balances(&app.operator, BALANCE_LIFETIME),
        app.probes.allowances(&app.operator)
    );
    html! {
        @if let Some(missing) = held.and_then(Result::ok).map(|held| shortfall(&needed, &held)).filter(|it| !it.is_empty()) {
            p #shortfall .notice.bad role="alert" {
                strong { "The wallet lacks " (sums(&missing)) "." }
                @if !allowances.is_empty() { " Its tokens are what the treasury both holds and allows." }
                " Put that right before you approve, or what it cannot pay will fail."
            }
        }
    }
}
