//! The payments of a batch or a series, as its approver sees them.

use std::collections::BTreeSet;

use errors_core::excerpt;
use ledger::{Parent, Session};
use payments::ApprovalRequest;
use policy::Amount;
use serde_json::{Value, json};

use crate::table::table;
use crate::terminal::{BOLD, DIM, YELLOW, count};

/// The first lines of its card. Empty for a single payment.
pub(super) fn summary(case: &ApprovalRequest) -> Vec<(&'static str, String)> {
    let Some(Parent { id, .. }) = &case.session.parent else { return Vec::new() };
    let (payments, total) =
        (count(case.members.len(), "payment"), Amount::in_words(&case.totals()));
    let mut lines = vec![match &case.session.terms.repeat {
        Some(it) => (
            "Series",
            format!(
                "{id}: {payments} of {}, one each {}",
                case.session.terms.amount,
                it.every.as_str()
            ),
        ),
        None => ("Batch", format!("{id}: {payments}")),
    }];
    lines.push(("Total", format!("{BOLD}{total}{BOLD:#}")));
    if let (new @ 1.., None) = (new_recipients(case), &case.session.terms.repeat) {
        lines.push((
            "New",
            format!("{YELLOW}{} never paid before{YELLOW:#}", count(new, "recipient")),
        ));
    }
    if let Some(missing) = case.shortfall.as_ref().filter(|it| !it.is_empty()) {
        lines.push((
            "Shortfall",
            format!("{YELLOW}the wallet lacks {}{YELLOW:#}", Amount::in_words(missing)),
        ));
    }
    lines
}

/// Each payment, while they wait. It starts with a line break, unless it is empty.
pub(super) fn list(case: &ApprovalRequest) -> String {
    let number =
        |it: &Session| it.parent.as_ref().map(|it| it.number.to_string()).unwrap_or_default();
    let waiting =
        case.members.iter().filter(|(it, _)| it.state.status() == ledger::Status::PendingApproval);
    let table = match case.session.batch() {
        _ if waiting.clone().next().is_none() => return String::new(),
        Some(_) => table(
            ["ROW", "AMOUNT", "TO", "NEW", "THE AGENT'S WORDS"],
            waiting.map(|(it, was_paid)| {
                let (terms, payee) = (&it.terms, it.payee.to_string());
                let memo = terms.public_memo().map(|memo| format!("memo {memo}"));
                let words = [
                    Some(&terms.recipient).filter(|it| **it != payee),
                    memo.as_ref(),
                    terms.reference.as_ref(),
                    terms.purpose.as_ref(),
                ];
                let words = Vec::from_iter(words.into_iter().flatten().map(|it| excerpt(it, 60)))
                    .join(" | ");
                [
                    number(it),
                    terms.amount.to_string(),
                    payee,
                    if *was_paid { "" } else { "new" }.to_owned(),
                    words,
                ]
            }),
        ),
        None => table(
            ["NUMBER", "AMOUNT", "DUE"],
            waiting.map(|(it, _)| {
                [
                    number(it),
                    it.terms.amount.to_string(),
                    it.terms.execute_at.map(|at| at.to_string()).unwrap_or_default(),
                ]
            }),
        ),
    };
    format!("\n  {DIM}One vote decides them all:{DIM:#}\n    {}", table.replace('\n', "\n    "))
}

pub(super) fn json(parent: &Parent, case: &ApprovalRequest) -> Value {
    let row = |(it, was_paid): &(Session, bool)| {
        json!({
            "number": it.parent.as_ref().map(|it| it.number),
            "session_id": it.id,
            "amount": it.terms.amount.to_string(),
            "recipient": it.terms.recipient,
            "recipient_address": it.payee,
            "paid_before": was_paid,
            "execute_at": it.terms.execute_at,
            "agent_says": {"purpose": it.terms.purpose, "reference": it.terms.reference, "memo": it.terms.public_memo()},
        })
    };
    json!({
        "id": parent.id,
        "repeat": case.session.terms.repeat,
        "new_recipients": new_recipients(case),
        "shortfall": case.shortfall.as_ref().map(|it| Vec::from_iter(it.iter().map(Amount::to_string))),
        "payments": Vec::from_iter(case.members.iter().map(row)),
    })
}

fn new_recipients(case: &ApprovalRequest) -> usize {
    BTreeSet::from_iter(
        case.members.iter().filter(|(_, was_paid)| !was_paid).map(|(it, _)| it.payee),
    )
    .len()
}
