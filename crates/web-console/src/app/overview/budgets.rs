//! A bar for each budget: those of the policy, and those of tasks.

use errors_core::Result;
use ledger::TaskBudget;
use maud::{Markup, html};
use payments::Operator;
use policy::{Amount, Standing};

use crate::app::layout;
use crate::app::show::{badge, money, percent, share, task_budget, text};

const MOST_TASKS: u32 = 10;

pub(super) fn key() -> Markup {
    html! { span.key.spent { "Spent" } span.key.held { "Held" } span.key.free { "Remaining" } }
}

pub(super) fn bars(budgets: Vec<Standing>) -> Markup {
    if budgets.is_empty() {
        let advice = html! { "Give a limit a " code { "window" } " in the policy to see it here." };
        return layout::empty("No budgets", &advice);
    }
    html! {
        ul.rows.roomy {
            @for Standing { name, window, fullest, limit, spent, held, remaining, .. } in &budgets {
                @let heading = html! {
                    strong.name title=(name) { (text(&title(name))) }
                    @if let Some(whose) = fullest { " of " (text(whose)) ", the fullest" }
                };
                (bar(&heading, window, [limit, spent, held, remaining]))
            }
        }
    }
}

/// A panel, if any task budget is open.
pub(super) async fn of_tasks(operator: &Operator) -> Result<Markup> {
    let budgets = operator.open_task_budgets(MOST_TASKS).await?;
    let row = |it: &TaskBudget| {
        bar(
            &task_budget(it),
            &format!("for {}", it.agent),
            [&it.max, &it.spent(), &it.held(), &it.remaining()],
        )
    };
    let content = html! { ul.rows.roomy { @for budget in &budgets { (row(budget)) } } };
    Ok(html! {
        @if !budgets.is_empty() {
            (layout::panel("tasks", "Task budgets", &html! { "The newest that agents have open" }, &content))
        }
    })
}

/// A limit with no name of its own is called after its refusal, such as `daily_limit_exceeded_2`,
/// which here would read as an alarm.
fn title(name: &str) -> String {
    name.split("_exceeded").next().unwrap_or(name).replace('_', " ")
}

fn bar(heading: &Markup, scope: &str, [limit, spent, held, remaining]: [&Amount; 4]) -> Markup {
    let of_limit = |units: u128| share(units, limit.units().into());
    let used = of_limit(u128::from(spent.units()) + u128::from(held.units()));
    html! {
        li {
            div.between {
                span {
                    (heading) " "
                    @if remaining.units() == 0 { (badge(("Used up", "bad"))) }
                    @else if used >= 8000 { (badge(("Running low", "warn"))) }
                }
                span.muted { (money(limit)) " " (text(scope)) }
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
