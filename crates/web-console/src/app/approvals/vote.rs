//! Approving and rejecting.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use errors_core::{ErrorCode, ToolChainError};
use ledger::SessionId;
use maud::{Markup, html};
use payments::ApprovalRequest;

use super::{is_waiting, payments, selection, totals};
use crate::app::fields::{Fields, link};
use crate::app::show::{counted, prose};
use crate::app::viewer::{Posted, Viewer};
use crate::app::{Answer, Problem, Shared, layout};

const REASON_CHARS: usize = 500;

/// Each form names the payments that it decides, and its button says what they come to.
pub(super) fn forms(cases: &[ApprovalRequest], viewer: &Viewer) -> Markup {
    let is_signed = |case: &ApprovalRequest| {
        case.session.approval.as_ref().is_some_and(|it| it.signers().contains(&viewer.actor.name))
    };
    let waiting = Vec::from_iter(cases.iter().filter(|case| is_waiting(case)));
    let unsigned = Vec::from_iter(waiting.iter().copied().filter(|case| !is_signed(case)));
    let naming = |chosen: &[&ApprovalRequest]| {
        html! {
            (viewer.proof())
            @for case in chosen {
                input type="hidden" name="id" value=(case.session.approval_token());
            }
        }
    };
    html! {
        @if !waiting.is_empty() {
            section #decision .card.decision aria-label="Your decision" {
                @if !unsigned.is_empty() {
                    form #approve method="post" action="/approve" {
                        (naming(&unsigned))
                        p.muted.small { "A payment that has gone out cannot be called back." }
                        button.primary {
                            "Approve "
                            @if payments(cases) > 1 { (counted(payments(unsigned.iter().copied()), "payment")) " for " }
                            (totals(unsigned.iter().copied()))
                        }
                    }
                }
                form #reject method="post" action="/reject" {
                    (naming(&waiting))
                    label #reason {
                        "Or reject, and tell the agent why"
                        input name="reason" required maxlength=(REASON_CHARS) autocomplete="off";
                    }
                    button #reject-button .danger {
                        "Reject" @if payments(cases) > 1 { " " (counted(payments(waiting.iter().copied()), "payment")) }
                    }
                }
            }
        }
    }
}

pub(in crate::app) async fn approve(
    State(app): State<Shared>,
    Posted(viewer, fields): Posted,
) -> Answer<Response> {
    let (ids, mut refusals) = (chosen(&fields)?, Vec::new());
    for id in &ids {
        refusals.extend(app.operator.approve(id, &viewer.actor).await.err());
    }
    Ok(outcome(&ids, &refusals))
}

pub(in crate::app) async fn reject(
    State(app): State<Shared>,
    Posted(viewer, fields): Posted,
) -> Answer<Response> {
    let words = fields.get("reason").unwrap_or_default().split_whitespace();
    let reason = Vec::from_iter(words).join(" ");
    if !(1..=REASON_CHARS).contains(&reason.chars().count()) {
        let why =
            format!("A reason must have 1 to {REASON_CHARS} characters. Nothing was changed.");
        return Err(Problem::bad_request(why));
    }
    let (ids, mut refusals) = (chosen(&fields)?, Vec::new());
    for id in &ids {
        refusals.extend(app.operator.reject(id, &viewer.actor, Some(&reason)).await.err());
    }
    Ok(outcome(&ids, &refusals))
}

fn chosen(fields: &Fields) -> Answer<Vec<SessionId>> {
    let ids = Some(selection(fields)?).filter(|ids| !ids.is_empty());
    ids.ok_or_else(|| Problem::bad_request("The form names no payment."))
}

/// Each payment is decided on its own, so one refusal does not undo the other votes.
fn outcome(ids: &[SessionId], refusals: &[ToolChainError]) -> Response {
    let tokens = Vec::from_iter(ids.iter().map(SessionId::approval_token));
    let review = match tokens.as_slice() {
        [token] => format!("/approvals/{token}"),
        tokens => link("/review", tokens.iter().map(|token| ("id", token.as_str()))),
    };
    if refusals.is_empty() {
        return Redirect::to(&review).into_response();
    }
    let (status, title) = if refusals.iter().any(|error| error.code == ErrorCode::StorageError) {
        (StatusCode::SERVICE_UNAVAILABLE, "Your vote may not have been kept".to_owned())
    } else if ids.len() == refusals.len() {
        (StatusCode::CONFLICT, "Your vote did not count".to_owned())
    } else {
        (
            StatusCode::CONFLICT,
            format!("{} of {} votes counted", ids.len() - refusals.len(), ids.len()),
        )
    };
    let content = html! {
        @for error in refusals { p.notice.bad { (prose(&error.message)) "." } }
        a.button href=(review) { "See how things stand" }
    };
    (status, layout::lone(&title, None, &content)).into_response()
}
