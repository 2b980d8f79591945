//! What a person must know of a payment to decide on it. Bursar's facts come first.

use ledger::{Approval, Session};
use maud::{Markup, html};
use payments::{ApprovalRequest, Operator};
use policy::{Amount, Approver, Memo, Requirement};
use sha2::{Digest, Sha256};

use super::{is_waiting, members, payments, totals};
use crate::app::show::{agents_words, ago, badge, prose, span, text, time};
use crate::app::situation::Situation;
use crate::app::viewer::Viewer;
use crate::app::{Answer, runs};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Queue,
    Review,
}

pub(super) async fn card(
    case: &ApprovalRequest,
    operator: &Operator,
    viewer: &Viewer,
    place: Place,
) -> Answer {
    let context = runs::context(operator, &case.session).await?;
    Ok(draw(case, &Situation::of(&case.session, viewer, operator), &context, viewer, place))
}

fn draw(
    case: &ApprovalRequest,
    situation: &Situation,
    context: &Markup,
    viewer: &Viewer,
    place: Place,
) -> Markup {
    let Session { id, terms, agent, created_at, expires_at, .. } = &case.session;
    let (token, approval) =
        (case.session.approval_token(), case.session.approval.clone().unwrap_or_default());
    let request = terms.kind.request().map(|it| format!("{} {}", it.method, it.url));
    let is_batch = case.session.batch().is_some();
    html! {
        article.card.case id=(token) {
            header {
                label.amount {
                    @if place == Place::Queue { @let amounts = Vec::from_iter(case.totals().iter().map(Amount::to_string));
                        input type="checkbox" name="id" value=(token)
                            data-count=(payments([case])) data-amounts=(amounts.join(";")); }
                    (totals([case]))
                }
                p.muted {
                    "Asked by " strong { (text(agent.as_str())) } ", " (ago(*created_at, viewer.now))
                    @if is_waiting(case) { ". Expires in " (span(expires_at.since(viewer.now))) }
                    "."
                }
                @match place {
                    Place::Queue => {
                        a.button href={ "/approvals/" (token) } aria-label={ "Review " (Amount::in_words(&case.totals())) } {
                            "Review"
                        }
                    }
                    Place::Review if !is_waiting(case) && !case.members.is_empty() => {},
                    Place::Review => (badge(situation.verdict)),
                }
            }
            dl.facts {
                (members::summary(case))
                @if !is_batch { (recipient(case, viewer)) }
                (context)
                (consent(&approval, case, viewer))
            }
            @if !is_batch {
                (agents_words(&[
                    ("Purpose", terms.purpose.as_deref()),
                    ("Reference", terms.reference.as_deref()),
                    ("Memo", terms.public_memo().map(Memo::as_str)),
                    ("Request", request.as_deref()),
                ]))
            }
            @if let (Place::Review, Some(parent)) = (place, &case.session.parent) {
                (members::list(case, &viewer.calendar))
                p.follow_up role="status" {
                    @if is_waiting(case) { (follow_up(case, &approval, viewer)) } @else { (members::standing_of(case)) }
                    " " a href={ "/payments?batch=" (parent.id) } { "See its payments" }
                }
            } @else if place == Place::Review {
                div.follow_up.explained role="status" {
                    @if is_waiting(case) { p { (follow_up(case, &approval, viewer)) } } @else { (situation.explained()) }
                    p { a href={ "/payments/" (id) } { "See its timeline" } }
                }
            }
        }
    }
}

fn recipient(case: &ApprovalRequest, viewer: &Viewer) -> Markup {
    let Session { terms, payee, destination, .. } = &case.session;
    html! {
        dt { "To" }
        dd {
            code.address { (payee) } " "
            // Once it has settled, it is itself such a payment.
            @if case.session.state.is_live() {
                (badge(match case.was_paid_before {
                    true => ("Paid before", "plain"),
                    false => ("Never paid before", "warn"),
                }))
            }
        }
        @if destination != payee { dt { "Account" } dd { code.address { (destination) } } }
        @if terms.recipient != destination.to_string() {
            dt { "Named as" } dd { (text(&terms.recipient)) }
        }
        @if let Some(purchase) = terms.kind.request() {
            dt { "Seller" } dd { (text(&purchase.host)) }
            @if purchase.body != hex::encode(Sha256::digest([])) {
                dt { "Not shown" }
                dd { "The request has a body, which may say what is bought. Bursar does not keep it." }
            }
        }
        @if let Some(due) = terms.execute_at { dt { "Due" } dd { (time(due, &viewer.calendar)) } }
    }
}

fn consent(approval: &Approval, case: &ApprovalRequest, viewer: &Viewer) -> Markup {
    let signers = approval.signers();
    html! {
            @for rule in &approval.needs.requirements {
                dt { "Rule" }
                dd {
                    span.name { (prose(&rule.reason)) "." } " "
                    @if is_waiting(case) { (wanted(rule, &signers)) }
                    div.muted.small {
                        code { (text(&rule.rule)) }
                        @if let Some(line) = rule.line { ", policy line " (line) }
                    }
                }
            }
    @if case.is_outdated {
                dt { "Changed" }
                dd { "The policy has changed since. Approve it to have it judged by today's rules." }
            }
            dt { "Signed by" }
            dd {
                @for (person, at) in &approval.given {
                    div {
                        span.signed { (text(person.as_str())) }
                        @if *person == viewer.actor.name { " (you)" }
                        span.muted { ", " (ago(*at, viewer.now)) }
                    }
                }
                @if signers.is_empty() { span.muted { "Nobody" @if is_waiting(case) { " yet" } } }
            }
        }
}

fn wanted(rule: &Requirement, signers: &[Approver]) -> Markup {
    let others = rule.approvers.iter().filter(|person| !signers.contains(person));
    let others = Vec::from_iter(others.map(Approver::as_str));
    html! {
        @match rule.missing(signers) {
            0 => span.signed { "Met" },
            _ if others.is_empty() => strong { "Needs any approver." },
            missing if missing >= others.len() => {
                strong { "Needs " (text(&others.join(" and "))) "." }
            }
            missing => strong { "Needs " (missing) " of " (text(&others.join(", "))) "." },
        }
    }
}

/// What comes next for one that waits.
fn follow_up(case: &ApprovalRequest, approval: &Approval, viewer: &Viewer) -> &'static str {
    let me = &viewer.actor.name;
    if approval.is_complete() {
        "It has all the approvals that the policy now asks for. Approve it once more to release it."
    } else if case.is_outdated {
        "Nothing has been paid."
    } else if approval.signers().contains(me) {
        "You have approved it. It waits for the others."
    } else if !approval.needs.accepts(me) {
        "Its rules do not name you, so your vote counts only if the policy has changed since."
    } else {
        "Nothing has been paid."
    }
}
