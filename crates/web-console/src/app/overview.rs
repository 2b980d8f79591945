//! The overview. Each panel fails by itself, so that a broken policy does not hide the freeze.

mod budgets;
mod chart;
mod freezing;
mod health;
mod spend;

use std::convert::identity;
use std::time::Duration;

use axum::extract::State;
use errors_core::{ErrorCode, Result};
use maud::{Markup, html};

pub(super) use self::freezing::{freeze, unfreeze};
use super::fields::Fields;
use super::layout::{self, Tab};
use super::show::{grouped, percent, prose, share, text};
use super::viewer::Viewer;
use super::{Shared, attention};

const DAY: Duration = Duration::from_hours(24);

pub(super) async fn page(State(app): State<Shared>, viewer: Viewer, query: Fields) -> Markup {
    let operator = &app.operator;
    let (readings, attention, spend, errors, freezing, tasks) = tokio::join!(
        app.probes.read(operator),
        attention::summary(operator, &viewer),
        spend::panel(operator, &viewer, query.get("asset")),
        operator.error_counts(viewer.now.minus(DAY)),
        freezing::panel(operator, &viewer, query.get("lift").is_some()),
        budgets::of_tasks(operator),
    );
    let budgets = match readings.budgets.clone() {
        Some(budgets) => or_why(budgets, budgets::bars),
        None => html! { p.muted { "Adding up past payments…" } },
    };
    let about = html! { "What your agents have spent, and what is left." };
    let content = html! {
        (layout::heading("Overview", &about, &html! {}))
        div #tiles .tiles {
            (readings.balances())
            a #waiting .card.tile href="/approvals" {
                span.muted { "Waiting for approval" }
                strong.urgent[viewer.waiting > 0] { (viewer.waiting) }
            }
        }
        div #panels .columns {
            div.stack {
                (spend)
                (layout::panel("budgets", "Budgets", &budgets::key(), &budgets))
                (or_why(tasks, identity))
            }
            div.stack {
                (layout::panel("attention", "Needs attention", &html! {}, &or_why(attention, identity)))
                (layout::panel("health", "Health", &html! {}, &readings.health()))
                (layout::panel("errors", "Errors", &html! { "Last 24 hours" }, &or_why(errors, by_code)))
                (freezing)
            }
        }
    };
    layout::page(&viewer, Tab::Overview, "Overview", &content)
}

fn or_why<T>(outcome: Result<T>, show: impl FnOnce(T) -> Markup) -> Markup {
    outcome.map_or_else(|error| html! { p.notice.bad { (prose(&error.message)) } }, show)
}

fn by_code(counts: Vec<(String, u64)>) -> Markup {
    let Some(most) = counts.iter().map(|(_, count)| *count).max() else {
        return html! { p.muted { "No call has failed." } };
    };
    html! {
        ul.rows {
            @for (code, count) in counts {
                li title=[ErrorCode::from_name(&code).map(|code| code.explain().cause)] {
                    div.between { code { (text(&code)) } span { (grouped(&count.to_string())) } }
                    svg.meter.thin aria-hidden="true" {
                        rect.tally width=(percent(share(count.into(), most.into()))) height="100%" {}
                    }
                }
            }
        }
    }
}
