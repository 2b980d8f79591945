//! Spend over time, by agent.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ledger::Spend;
use maud::{Markup, html};
use payments::Operator;
use policy::{Asset, Timestamp};

use super::chart::{self, DAYS, Series};
use super::or_why;
use crate::app::fields::link;
use crate::app::layout;
use crate::app::viewer::Viewer;

/// As many as the style sheet has colours. The last is shared by the agents that spent least.
const MOST_SERIES: usize = 6;

/// Of the asset called `chosen`, or else of the one that was spent most often.
pub(super) async fn panel(operator: &Operator, viewer: &Viewer, chosen: Option<&str>) -> Markup {
    let days = viewer.calendar.last_days(viewer.now, DAYS);
    let first_day = days.first().copied().unwrap_or(viewer.now);
    let title = format!("Spend in the last {DAYS} days");
    let mut spent = Vec::new();
    for asset in operator.assets().iter() {
        match operator.spend(asset, first_day).await {
            Ok(spend) if spend.is_empty() => {}
            spend => spent.push((asset, spend)),
        }
    }
    let rank = |(asset, spend): &(&Asset, errors_core::Result<Vec<Spend>>)| {
        (Some(asset.symbol()) == chosen, spend.as_ref().map_or(usize::MAX, Vec::len))
    };
    let Some((shown, spend)) = spent.iter().max_by_key(|it| rank(it)) else {
        let advice = html! { "Each payment that settles is added here, by day and by agent." };
        return layout::panel("spend", &title, &html! {}, &layout::empty("Nothing spent", &advice));
    };
    let choice = html! {
        nav.choice aria-label="Asset" {
            @for (asset, _) in &spent {
                a href=(link("/", [("asset", asset.symbol())]))
                    aria-current=[(asset == shown).then_some("true")] { (asset.symbol()) }
            }
        }
    };
    let draw = |spend: Vec<Spend>| {
        let labels = Vec::from_iter(days.iter().map(|day| viewer.calendar.format(*day, "%-d %b")));
        chart::draw(shown, &labels, &by_agent(&spend, &days))
    };
    layout::panel("spend", &title, &choice, &or_why(spend.clone(), draw))
}

/// The largest spender first. `days` has the start of each day.
fn by_agent(spend: &[Spend], days: &[Timestamp]) -> Vec<Series> {
    let mut agents: BTreeMap<&str, [u128; DAYS]> = BTreeMap::new();
    for Spend { at, agent, units, .. } in spend {
        let place = days.partition_point(|start| start <= at).saturating_sub(1);
        if let Some(total) = agents.entry(agent.as_str()).or_default().get_mut(place) {
            *total += units;
        }
    }
    let series = agents.into_iter().map(|(name, days)| Series { name: name.to_owned(), days });
    let mut series = Vec::from_iter(series);
    series.sort_by_key(|it| Reverse(it.total()));
    if series.len() > MOST_SERIES {
        let rest = series.split_off(MOST_SERIES - 1);
        let days = std::array::from_fn(|day| rest.iter().map(|it| it.days[day]).sum());
        series.push(Series { name: format!("{} other agents", rest.len()), days });
    }
    series
}
