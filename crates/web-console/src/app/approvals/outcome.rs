//! What came of a vote. It is read from the payments, so loading it again changes nothing.

use ledger::{Ballot, Session};
use maud::{Markup, html};
use payments::{ApprovalRequest, Operator};

use super::{is_waiting, payments, totals};
use crate::app::fields::Fields;
use crate::app::show::{badge, counted, payee, sums, text};
use crate::app::situation::Situation;
use crate::app::viewer::Viewer;

/// The field by which a review's address says that it follows this vote.
pub(super) fn field(ballot: &Ballot) -> (&'static str, &'static str) {
    ("voted", if *ballot == Ballot::Approve { "approve" } else { "reject" })
}

pub(super) fn ballot(query: &Fields) -> Option<Ballot> {
    [Ballot::Approve, Ballot::Reject(None)]
        .into_iter()
        .find(|it| query.get("voted") == Some(field(it).1))
}

pub(super) fn summary(
    cases: &[ApprovalRequest],
    ballot: &Ballot,
    operator: &Operator,
    viewer: &Viewer,
) -> Markup {
    let stands =
        |case: &&ApprovalRequest| case.payments().any(|it| ballot.stands(it, &viewer.actor.name));
    let (taken, refused): (Vec<_>, Vec<_>) = cases.iter().partition(stands);
    let verb = if *ballot == Ballot::Approve { "approved" } else { "rejected" };
    let mut kinds: Vec<((&str, &str), Vec<&Session>)> = Vec::new();
    let mut troubles = Vec::new();
    for (case, payment) in taken.iter().flat_map(|case| case.payments().map(move |it| (case, it))) {
        let situation = Situation::of(payment, viewer, operator);
        match kinds.iter_mut().find(|it| it.0 == situation.verdict) {
            Some((_, alike)) => alike.push(payment),
            None => kinds.push((situation.verdict, vec![payment])),
        }
        // A batch's card has its rows.
        if situation.next_step.is_some() && case.members.is_empty() && cases.len() > 1 {
            troubles.push((payment, situation));
        }
    }
    html! {
        @if !taken.is_empty() {
            section #outcome .card.stack aria-label="Your vote" {
                p role="status" {
                    strong { "You " (verb) " " (counted(payments(taken.iter().copied()), "payment")) " for " (totals(taken.iter().copied())) "." }
                }
                @if payments(cases) > 1 {
                    p.totals {
                        @for (verdict, alike) in &kinds {
                            span { (badge(*verdict)) " " (alike.len()) " for " (sums(alike.iter().map(|it| &it.terms.amount))) } " "
                        }
                    }
                }
                @for (payment, situation) in &troubles {
                    div.notice.explained.(situation.verdict.1) {
                        p { strong { (sums([&payment.terms.amount])) " to " (payee(payment)) } }
                        (situation.explained())
                    }
                }
            }
        }
        @for case in refused { (refusal(case, operator, viewer)) }
    }
}

fn refusal(case: &ApprovalRequest, operator: &Operator, viewer: &Viewer) -> Markup {
    let (session, token) = (&case.session, case.session.approval_token());
    let needs = session.approval.clone().unwrap_or_default().needs;
    html! {
        div id={ "refused-" (token) } .notice.explained.bad role="alert" {
            p { strong {
                "Your vote did not count for " (totals([case]))
                @if session.batch().is_some() { " in a batch." } @else { " to " (payee(session)) "." }
            } }
            @if !is_waiting(case) {
                p { "It no longer waited for approval." }
                (Situation::of(session, viewer, operator).explained())
            } @else if needs.accepts(&viewer.actor.name) {
                p { "It changed while you were deciding. " a href={ "/approvals/" (token) } { "Review it afresh" } }
            } @else {
                p { "You are not one of its approvers. Ask " (text(&needs.approvers().join(" or "))) "." }
            }
        }
    }
}
