//! What came of a vote. It is read from the payments, so loading it again changes nothing.

use ledger::{Ballot, Session};
use maud::{Markup, html};
use payments::{ApprovalRequest, Operator};

use super::{is_waiting, totals};
use crate::app::fields::Fields;
use crate::app::show::{badge, counted, payee, sums, text};
use crate::app::situation::Situation;
use crate::app::viewer::Viewer;

const MOST_TROUBLES: usize = 10;

/// The field by which a review's address says that it follows a vote.
pub(super) const VOTED: &str = "voted";

/// That field's value. It names the voter, since the address may be passed on.
pub(super) fn voted(ballot: &Ballot, viewer: &Viewer) -> String {
    format!(
        "{} {}",
        if *ballot == Ballot::Approve { "approve" } else { "reject" },
        viewer.actor.name.as_str()
    )
}

pub(super) fn ballot(query: &Fields, viewer: &Viewer) -> Option<Ballot> {
    [Ballot::Approve, Ballot::Reject(None)]
        .into_iter()
        .find(|it| query.get(VOTED) == Some(&voted(it, viewer)))
}

pub(super) fn summary(
    cases: &[ApprovalRequest],
    ballot: &Ballot,
    operator: &Operator,
    viewer: &Viewer,
) -> Markup {
    let stands = |it: &&Session| ballot.stands(it, &viewer.actor.name);
    let taken = Vec::from_iter(cases.iter().flat_map(ApprovalRequest::payments).filter(stands));
    let refused = cases.iter().filter(|case| !case.payments().any(|it| stands(&it)));
    let verb = if *ballot == Ballot::Approve { "approved" } else { "rejected" };
    let mut kinds: Vec<((&str, &str), Vec<&Session>)> = Vec::new();
    let mut troubles = Vec::new();
    for &payment in &taken {
        let situation = Situation::of(payment, viewer, operator);
        match kinds.iter_mut().find(|it| it.0 == situation.verdict) {
            Some((_, alike)) => alike.push(payment),
            None => kinds.push((situation.verdict, vec![payment])),
        }
        if situation.next_step.is_some() && taken.len() > 1 {
            troubles.push((payment, situation));
        }
    }
    html! {
        @if !taken.is_empty() {
            section #outcome .card.stack aria-label="Your vote" {
                p role="status" {
                    strong { "You " (verb) " " (counted(taken.len(), "payment")) " for " (sums(taken.iter().map(|it| &it.terms.amount))) "." }
                }
                @if taken.len() > 1 {
                    p.totals {
                        @for (verdict, alike) in &kinds {
                            span { (badge(*verdict)) " " (alike.len()) " for " (sums(alike.iter().map(|it| &it.terms.amount))) } " "
                        }
                    }
                }
                @for (payment, situation) in troubles.iter().take(MOST_TROUBLES) {
                    div.notice.explained.(situation.verdict.1) {
                        p { strong { (sums([&payment.terms.amount])) " to " (payee(payment)) } }
                        (situation.explained())
                    }
                }
                @if troubles.len() > MOST_TROUBLES {
                    p { (troubles.len() - MOST_TROUBLES) " more " a href="/attention" { "need attention" } "." }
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
