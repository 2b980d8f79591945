//! How text, money, times and statuses are written.

use std::collections::BTreeMap;
use std::time::Duration;

use errors_core::printable;
use ledger::{Session, Status, TaskBudget};
use maud::{Markup, html};
use policy::{Amount, Calendar, Timestamp};

/// Text that is not ours. It can neither act as markup nor reorder what stands around it.
pub(super) fn text(words: &str) -> Markup {
    html! { bdi { (printable(words)) } }
}

/// A sentence of ours, which may quote others, with what it has in backticks set as code.
pub(super) fn prose(sentence: &str) -> Markup {
    if !sentence.matches('`').count().is_multiple_of(2) {
        return text(sentence);
    }
    html! {
        @for (place, part) in sentence.split('`').enumerate() {
            @if place.is_multiple_of(2) { (printable(part)) } @else { code { (text(part)) } }
        }
    }
}

/// An exact amount such as `1250.5 USDC`, with its unit set apart.
pub(super) fn money(amount: &(impl ToString + ?Sized)) -> Markup {
    let amount = amount.to_string();
    let (number, unit) = amount.split_once(' ').unwrap_or((&amount, ""));
    html! { span.money { (figure(number)) " " span.unit { (unit) } } }
}

/// `1250.5` as `1,250.50`. No digit is ever dropped.
fn figure(number: &str) -> String {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    format!("{}.{fraction:0<2}", grouped(whole))
}

pub(super) fn grouped(digits: &str) -> String {
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(&count.to_string()), if count == 1 { "" } else { "s" })
}

pub(super) fn time(at: Timestamp, calendar: &Calendar) -> Markup {
    html! { time datetime=(at.to_rfc3339()) { (calendar.format(at, "%-d %b %Y, %H:%M:%S")) } }
}

/// Sums in several assets, as `5.00 USDC and 0.10 SOL`.
pub(super) fn sums<'a>(amounts: impl IntoIterator<Item = &'a Amount>) -> Markup {
    let mut sums: BTreeMap<String, Vec<Amount>> = BTreeMap::new();
    for amount in amounts {
        // A sum that no amount can hold is shown in parts.
        let parts = sums.entry(amount.asset().meter().to_string()).or_default();
        match parts.last_mut().and_then(|sum| Some((sum.units().checked_add(amount.units())?, sum)))
        {
            Some((units, sum)) => *sum = Amount::new(amount.asset().clone(), units),
            None => parts.push(amount.clone()),
        }
    }
    html! {
        @for (place, sum) in sums.values().flatten().enumerate() {
            @if place > 0 { " and " }
            (money(sum))
        }
    }
}

/// A task budget's name, which leads to its payments.
pub(super) fn task_budget(budget: &TaskBudget) -> Markup {
    html! { a href={ "/payments?budget=" (budget.id) } { (text(budget.name.as_deref().unwrap_or(budget.key.as_str()))) } }
}

/// Who is paid, as briefly as it can be said.
pub(super) fn payee(session: &Session) -> Markup {
    text(session.terms.kind.request().map_or(&session.terms.recipient, |it| &it.host))
}

pub(super) fn ago(at: Timestamp, now: Timestamp) -> Markup {
    html! { time datetime=(at.to_rfc3339()) title=(at) { (span(now.since(at))) " ago" } }
}

pub(super) fn span(time: Duration) -> String {
    match time.as_secs() / 60 {
        0 => "under a minute".to_owned(),
        minutes @ ..60 => format!("{minutes}\u{a0}min"),
        minutes @ ..2880 => format!("{}\u{a0}h\u{a0}{}\u{a0}min", minutes / 60, minutes % 60),
        minutes => format!("{}\u{a0}days", minutes / 1440),
    }
}

/// A status's name, and the class that colours it.
pub(super) fn standing(status: Status) -> (&'static str, &'static str) {
    match status {
        Status::PendingApproval => ("Needs approval", "warn"),
        Status::Scheduled => ("Scheduled", "info"),
        Status::Ready => ("Ready", "info"),
        Status::Submitted => ("Submitted", "info"),
        Status::Settled => ("Settled", "good"),
        Status::Failed => ("Failed", "bad"),
        Status::Rejected => ("Rejected", "bad"),
        Status::Expired => ("Expired", "plain"),
        Status::Cancelled => ("Cancelled", "plain"),
        other => (other.as_str(), "plain"),
    }
}

pub(super) fn badge((name, tone): (&str, &str)) -> Markup {
    html! { span.badge.(tone) { (name) } }
}

/// Words that nothing has checked, set apart from Bursar's facts.
pub(super) fn agents_words(words: &[(&str, Option<&str>)]) -> Markup {
    html! {
        @if words.iter().any(|(_, said)| said.is_some()) {
            figure.words {
                figcaption { "In the agent's own words, unchecked" }
                dl.facts {
                    @for (label, said) in words {
                        @if let Some(said) = said { dt { (label) } dd { (text(said)) } }
                    }
                }
            }
        }
    }
}

/// `part` of `whole` in hundredths of a percent, and never more than all.
pub(super) fn share(part: u128, whole: u128) -> u128 {
    part.min(whole).saturating_mul(10_000).checked_div(whole).unwrap_or(0)
}

/// A [`share`] as a length in an SVG.
pub(super) fn percent(share: u128) -> String {
    format!("{}.{:02}%", share / 100, share % 100)
}

#[cfg(test)]
mod tests;
