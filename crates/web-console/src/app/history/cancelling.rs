//! Calling off payments that are not signed.

use axum::extract::State;
use axum::response::Redirect;
use errors_core::ErrorCode;
use ledger::{Filter, ParentId, Session, Status};
use maud::{Markup, html};
use payments::Operator;

use super::session_id;
use crate::app::fields::Fields;
use crate::app::show::{counted, sums};
use crate::app::viewer::{Posted, Viewer};
use crate::app::{Answer, Problem, Shared};

pub(in crate::app) async fn cancel(
    State(app): State<Shared>,
    Posted(viewer, fields): Posted,
) -> Answer<Redirect> {
    viewer.check_may_decide()?;
    let id = session_id(
        fields.get("id").ok_or_else(|| Problem::bad_request("The form names no payment."))?,
    )?;
    let named = app.operator.cases(std::slice::from_ref(&id)).await?.pop().map(|it| it.session);
    let page = match named
        .and_then(|it| it.parent)
        .filter(|it| it.id.approval_token() == id.approval_token())
    {
        Some(parent) => format!("/payments?batch={}&cancelled=1", parent.id),
        None => format!("/payments/{id}?cancelled=1"),
    };
    match app.operator.cancel_all(&id, &viewer.actor).await {
        Err(error) if error.code != ErrorCode::InvalidSessionState => Err(error.into()),
        // The page says whether it came too late.
        _ => Ok(Redirect::to(&page)),
    }
}

/// The control for one payment.
pub(super) fn of_one(session: &Session, viewer: &Viewer, query: &Fields) -> Markup {
    let status = session.state.status();
    html! {
        @if session.state.is_unsigned() {
            @let what = if session.series().is_some() { "this payment and the rest of its series" } else { "this payment" };
            (form(session.id.as_str(), &html! { (what) }, viewer))
        } @else if query.get("cancelled").is_some() && matches!(status, Status::Submitted | Status::Settled) {
            p #late .notice.bad role="alert" { "It was already signed, so it could not be cancelled." }
        }
    }
}

/// The control for all of a batch or a series.
pub(super) async fn of_all(
    operator: &Operator,
    parent: &ParentId,
    viewer: &Viewer,
    query: &Fields,
) -> Answer<Markup> {
    let mut unsigned = Vec::new();
    for status in [Status::PendingApproval, Status::Scheduled, Status::Ready] {
        let mut filter = Filter::newest(u32::MAX);
        (filter.parent, filter.status) = (Some(parent.clone()), Some(status));
        unsigned.extend(operator.sessions(filter).await?);
    }
    let total = sums(unsigned.iter().map(|it| &it.terms.amount));
    let what = html! { "the " (counted(unsigned.len(), "unsigned payment")) " for " (total) };
    Ok(html! {
        @if unsigned.iter().any(|it| it.state.status() == Status::PendingApproval) {
            p #review .notice.warn { "It waits for approval. " a href={ "/approvals/" (parent.approval_token()) } { "Review it" } }
        }
        @if !unsigned.is_empty() {
            (form(&parent.approval_token(), &what, viewer))
        } @else if query.get("cancelled").is_some() {
            p #late .notice.plain role="status" { "Nothing unsigned is left. What was already signed could not be cancelled." }
        }
    })
}

fn form(id: &str, what: &Markup, viewer: &Viewer) -> Markup {
    html! {
        @if viewer.may_decide() {
            details #cancelling {
                summary.button.danger { "Cancel…" }
                form.stack method="post" action="/cancel" {
                    (viewer.proof())
                    input type="hidden" name="id" value=(id);
                    button.danger.solid { "Cancel " (what) }
                }
            }
        }
    }
}
