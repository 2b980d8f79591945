//! Approving and rejecting.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Redirect;
use errors_core::ErrorCode;
use ledger::Ballot;
use maud::{Markup, html};
use payments::ApprovalRequest;

use super::{are_as_shown, outcome, payments, review, selection, shown, totals};
use crate::app::fields::Fields;
use crate::app::show::counted;
use crate::app::viewer::{Posted, Viewer};
use crate::app::{Answer, App, Problem, Shared};

const REASON_CHARS: usize = 500;

/// Each form names the payments that it decides, and its button says what they come to.
pub(super) fn forms(waiting: &[&ApprovalRequest], viewer: &Viewer) -> Markup {
    let me = &viewer.actor.name;
    let may_vote = |case: &&ApprovalRequest| {
        let is_named = case.session.approval.as_ref().is_some_and(|it| it.needs.accepts(me));
        viewer.may_decide() || (is_named && !case.is_outdated)
    };
    // Once the policy has changed, saying yes again may be all that a payment needs.
    let can_help = |case: &&ApprovalRequest| {
        case.is_outdated
            || case
                .session
                .approval
                .as_ref()
                .is_none_or(|it| it.is_complete() || !it.signers().contains(me))
    };
    let waiting = Vec::from_iter(waiting.iter().copied().filter(may_vote));
    let unsigned = Vec::from_iter(waiting.iter().copied().filter(can_help));
    let naming = |chosen: &[&ApprovalRequest]| {
        html! {
            (viewer.proof())
            input type="hidden" name="shown" value=(shown(chosen.iter().copied()));
            @for case in chosen { input type="hidden" name="id" value=(case.session.approval_token()); }
        }
    };
    let is_several = payments(waiting.iter().copied()) > 1;
    html! {
        @if !waiting.is_empty() {
            section #decision .card.decision aria-label="Your decision" {
                @if !unsigned.is_empty() {
                    form #approve method="post" action="/approve" {
                        (naming(&unsigned))
                        p.muted.small { "A payment that has gone out cannot be called back." }
                        button.primary {
                            "Approve "
                            @if is_several { (counted(payments(unsigned.iter().copied()), "payment")) " for " }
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
                        "Reject"
                        @if is_several { " " (counted(payments(waiting.iter().copied()), "payment")) }
                    }
                }
            }
        }
    }
}

pub(in crate::app) async fn approve(
    State(app): State<Shared>,
    Posted(viewer, fields): Posted,
) -> Answer<Redirect> {
    cast(&app, &viewer, &fields, Ballot::Approve).await
}

pub(in crate::app) async fn reject(
    State(app): State<Shared>,
    Posted(viewer, fields): Posted,
) -> Answer<Redirect> {
    let words = fields.get("reason").unwrap_or_default().split_whitespace();
    let reason = Vec::from_iter(words).join(" ");
    if !(1..=REASON_CHARS).contains(&reason.chars().count()) {
        let why =
            format!("A reason must have 1 to {REASON_CHARS} characters. Nothing was changed.");
        return Err(Problem::bad_request(why));
    }
    cast(&app, &viewer, &fields, Ballot::Reject(Some(reason))).await
}

async fn cast(app: &App, viewer: &Viewer, fields: &Fields, ballot: Ballot) -> Answer<Redirect> {
    let cases = app.operator.cases(&selection(fields)?).await?;
    if cases.is_empty() {
        return Err(Problem::bad_request("The form names no payment."));
    }
    let unchanged = cases.iter().zip(are_as_shown(&cases, fields)).filter(|it| it.1);
    // A vote on a row also decides the rows that opened no later than it did, and no others.
    let newest = unchanged.filter_map(|(case, _)| case.payments().max_by_key(|it| it.created_at));
    let ids = Vec::from_iter(newest.map(|it| it.id.clone()));
    let result = review::address(&cases, (outcome::VOTED, &outcome::voted(&ballot, viewer)));
    match app.operator.vote_on_all(&ids, &viewer.actor, ballot).await {
        Ok(_) => Ok(Redirect::to(&result)),
        Err(error) if error.code == ErrorCode::StorageError => {
            let why = format!(
                "Your vote may not have been kept. {}. Go back and vote again, which does no harm.",
                error.message
            );
            Err(Problem::Other(StatusCode::SERVICE_UNAVAILABLE, why))
        }
        Err(error) => Err(error.into()),
    }
}
