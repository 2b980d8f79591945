//! The payments of a batch or a series, on its card.

use std::collections::BTreeSet;

use errors_core::excerpt;
use ledger::{Session, Status};
use maud::{Markup, html};
use payments::ApprovalRequest;

use super::is_waiting;
use crate::app::show::{badge, counted, money, standing, text, time};

/// Terms of a definition list. None for a single payment.
pub(super) fn summary(case: &ApprovalRequest) -> Markup {
    let (Session { terms, .. }, payments) = (&case.session, counted(case.members.len(), "payment"));
    let new = BTreeSet::from_iter(
        case.members.iter().filter(|(_, was_paid)| !was_paid).map(|(it, _)| it.payee),
    );
    html! {
        @if let Some(repeat) = &terms.repeat {
            dt { "Series" } dd { (payments) " of " (money(&terms.amount)) ", one each " (repeat.every.as_str()) }
        } @else if case.session.batch().is_some() {
            dt { "Batch" }
            dd {
                (payments) " "
                @if is_waiting(case) && !new.is_empty() {
                    (badge((&format!("{} never paid before", counted(new.len(), "recipient")), "warn")))
                }
            }
        }
    }
}

pub(super) fn list(case: &ApprovalRequest, calendar: &policy::Calendar) -> Markup {
    let is_batch = case.session.batch().is_some();
    html! {
        div.wide-table tabindex="0" role="group" aria-label="Its payments" { table {
            thead { tr {
                th { "No." } th.figure { "Amount" }
                @if !is_waiting(case) { th { "Status" } }
                @if is_batch { th { "To" } th { "In the agent's words, unchecked" } } @else { th { "Due" } }
            } }
            tbody {
                @for (session, was_paid) in &case.members {
                    tr {
                        td data-label="No." { @if let Some(parent) = &session.parent { (parent.number) } }
                        td.figure { (money(&session.terms.amount)) }
                        @if !is_waiting(case) { td { a href={ "/payments/" (session.id) } { (badge(standing(session.state.status()))) } } }
                        @if is_batch {
                            td { code { (session.payee) } @if !was_paid { " " (badge(("New", "warn"))) } }
                            td { (text(&words(session))) }
                        } @else {
                            td { @if let Some(due) = session.terms.execute_at { (time(due, calendar)) } }
                        }
                    }
                }
            }
        } }
    }
}

/// How many have each status, as a sentence.
pub(super) fn standing_of(case: &ApprovalRequest) -> String {
    let count = |status| case.members.iter().filter(|(it, _)| it.state.status() == status).count();
    let counts = Status::ALL
        .iter()
        .filter(|&&it| count(it) > 0)
        .map(|&it| format!("{}: {}.", standing(it).0, count(it)));
    Vec::from_iter(counts).join(" ")
}

fn words(Session { terms, payee, .. }: &Session) -> String {
    let memo = terms.public_memo().map(|memo| format!("memo {memo}"));
    let named = Some(&terms.recipient).filter(|it| **it != payee.to_string());
    let words = [named, memo.as_ref(), terms.reference.as_ref(), terms.purpose.as_ref()];
    Vec::from_iter(words.into_iter().flatten().map(|it| excerpt(it, 80))).join(" · ")
}
