//! A bar for each budget.

use maud::{Markup, html};
use policy::Standing;

use crate::app::layout;
use crate::app::show::{badge, money, percent, share, text};

pub(super) fn key() -> Markup {
    html! { span.key.spent { "Spent" } span.key.held { "Held" } span.key.free { "Remaining" } }
}

pub(super) fn bars(budgets: Vec<Standing>) -> Markup {
    if budgets.is_empty() {
        let advice = html! { "Give a limit a " code { "window" } " in the policy to see it here." };
        return layout::empty("No budgets", &advice);
    }
    html! { ul.rows.roomy { @for budget in &budgets { (bar(budget)) } } }
}

/// A limit with no name of its own is called after its refusal, which here would read as an alarm.
fn title(name: &str) -> String {
    name.strip_suffix("_exceeded").unwrap_or(name).replace('_', " ")
}

fn bar(budget: &Standing) -> Markup {
    let Standing { name, window, limit, spent, held, remaining, .. } = budget;
    let of_limit = |units: u128| share(units, limit.units().into());
    let used = of_limit(u128::from(spent.units()) + u128::from(held.units()));
    html! {
        li {
            div.between {
                span {
                    strong.name title=(name) { (text(&title(name))) } " "
                    @if remaining.units() == 0 {
                        (badge(("Used up", "bad")))
                    } @else if used >= 8000 {
                        (badge(("Running low", "warn")))
                    }
                }
                span.muted { (money(limit)) " " (text(window)) }
            }
            svg.meter aria-hidden="true" {
                rect.held width=(percent(used)) height="100%" {}
                rect.spent width=(percent(of_limit(spent.units().into()))) height="100%" {}
            }
            div.between.small {
                span.muted { (money(spent)) " spent, " (money(held)) " held" }
                span { strong { (money(remaining)) } " remaining" }
            }
        }
    }
}
