//! How text, money, times and statuses are written.

use std::time::Duration;

use errors_core::printable;
use ledger::Status;
use maud::{Markup, html};
use policy::Timestamp;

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

/// In UTC, as `strftime` would write it.
pub(super) fn date(at: Timestamp, format: &str) -> String {
    let moment = jiff::Timestamp::from_millisecond(at.millis());
    moment.map_or_else(|_| at.to_string(), |moment| moment.strftime(format).to_string())
}

pub(super) fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at.to_rfc3339()) { (date(at, "%-d %b %Y, %H:%M:%S")) } }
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
