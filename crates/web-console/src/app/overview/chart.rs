//! Stacked bars, one for each day. Lengths are percentages, so the labels keep their size.

use errors_core::printable;
use maud::{Markup, html};
use policy::{Amount, Asset};

use crate::app::show::{grouped, money, percent, share, text};

pub(super) const DAYS: usize = 30;
const WHOLE: u128 = 10_000;
const COLUMN: u128 = WHOLE / DAYS as u128;
const GAP: u128 = COLUMN / 4;

pub(super) struct Series {
    pub(super) name: String,
    /// In the asset's smallest units, oldest first.
    pub(super) days: [u128; DAYS],
}

impl Series {
    pub(super) fn total(&self) -> u128 {
        self.days.iter().sum()
    }
}

pub(super) fn draw(asset: &Asset, dates: &[String], series: &[Series]) -> Markup {
    let amount = |units: u128| Amount::new(asset.clone(), units.try_into().unwrap_or(u64::MAX));
    // What the first `count` series come to on a day.
    let stack = |day: usize, count| series.iter().take(count).map(|it| it.days[day]).sum::<u128>();
    let (step, lines) = scale((0..DAYS).map(|day| stack(day, series.len())).max().unwrap_or(0));
    let y = |units| WHOLE - share(units, step * lines);
    let columns = dates.iter().zip((0..).map(|place| place * COLUMN)).take(DAYS).enumerate();
    html! {
        p.total { (money(&amount(series.iter().map(Series::total).sum()))) }
        div.chart {
            svg role="img" aria-label="Spend on each day, by agent. The totals follow." {
                @for units in (0..=lines).map(|line| line * step) {
                    line x2="100%" y1=(percent(y(units))) y2=(percent(y(units))) {}
                    text x="-8" y=(percent(y(units))) dy="4" text-anchor="end" {
                        (tick(&amount(units)))
                    }
                }
                @for (day, (date, x)) in columns {
                    @for (rank, it) in series.iter().enumerate().filter(|(_, it)| it.days[day] > 0) {
                        @let (top, bottom) = (y(stack(day, rank + 1)), y(stack(day, rank)));
                        rect class={ "series-" (rank) } x=(percent(x + GAP / 2)) y=(percent(top))
                            width=(percent(COLUMN - GAP)) height=(percent(bottom - top)) {
                            title {
                                (date) ": " (amount(it.days[day])) " by "
                                (printable(&it.name))
                            }
                        }
                    }
                    @if (DAYS - 1 - day).is_multiple_of(7) {
                        text x=(percent(x + COLUMN / 2)) y="100%" dy="18" text-anchor="middle" {
                            (date)
                        }
                    }
                }
            }
        }
        ul.legend {
            @for (rank, it) in series.iter().enumerate() {
                li.between {
                    span class={ "key series-" (rank) } { (text(&it.name)) }
                    (money(&amount(it.total())))
                }
            }
        }
    }
}

/// A round step between the grid's lines, and how many steps reach `highest`.
fn scale(highest: u128) -> (u128, u128) {
    let powers = std::iter::successors(Some(1_u128), |power| power.checked_mul(10));
    let mut steps = powers.flat_map(|power| [1, 2, 5].map(|times| power.saturating_mul(times)));
    let step = steps.find(|step| highest.div_ceil(*step) <= 5).unwrap_or(highest);
    (step, highest.div_ceil(step).max(1))
}

/// A line of the grid is at a round number, so its short form is exact.
fn tick(amount: &Amount) -> String {
    let amount = amount.to_string();
    let number = amount.split(' ').next().unwrap_or_default();
    let short = [("000000000", "B"), ("000000", "M"), ("000", "k"), ("", "")].into_iter();
    let mut short = short.filter(|_| !number.contains('.'));
    (short.find_map(|(zeros, unit)| Some(grouped(number.strip_suffix(zeros)?) + unit)))
        .unwrap_or_else(|| number.to_owned())
}

#[cfg(test)]
mod tests;
