//! The freeze switch.

use axum::extract::State;
use axum::response::Redirect;
use ledger::Agent;
use maud::{Markup, html};
use payments::Operator;

use crate::app::fields::Fields;
use crate::app::show::text;
use crate::app::viewer::{Posted, Viewer};
use crate::app::{Answer, MOST_AGENTS, Problem, Shared, layout};

const LONGEST_NAME: usize = 128;

/// Each action has to be opened first and has an id of its own, so that a refresh cannot put
/// "Lift" under a finger that was going for "Freeze".
pub(super) async fn panel(operator: &Operator, viewer: &Viewer, is_lifting: bool) -> Markup {
    let agents = operator.agents(MOST_AGENTS).await.unwrap_or_default();
    // A mistyped name stops nobody, and must not look as if it did.
    let mut strangers = Vec::new();
    for agent in viewer.freezes.iter().filter_map(|freeze| freeze.agent.as_ref()) {
        if operator.knows_agent(agent.clone()).await.is_ok_and(|is_known| !is_known) {
            strangers.push(agent);
        }
    }
    let may_lift = viewer.freezes.is_empty() || operator.check_may_unfreeze(&viewer.actor).is_ok();
    let content = html! {
            p.muted.small { "Stops all new signing, on every server. What is already signed may land." }
            @for agent in strangers {
                p.notice.warn.small { "No agent called " (text(agent.as_str())) " has ever paid. Check the name." }
            }
            @if !may_lift {
                p.small { "Only the operator, or an approver whom the policy names, can lift a freeze." }
            }
            @for freeze in viewer.freezes.iter().filter(|_| may_lift) {
                @let agent = freeze.agent.as_ref().map(Agent::as_str);
                details id={ "lift-" (hex::encode(agent.unwrap_or_default())) } open[is_lifting] {
                    summary.button {
                        span { "Lift the freeze on " (text(agent.unwrap_or("all agents"))) "…" }
                    }
                    form.stack method="post" action="/unfreeze" {
                        (viewer.proof())
                        input type="hidden" name="agent" value=[agent];
                        p.small { "Payments that were approved or fell due meanwhile go out at once." }
                        button.primary { "Lift the freeze" }
                    }
                }
            }
            @if viewer.freezes.iter().all(|freeze| freeze.agent.is_some()) {
                details #freezing {
                    summary.button.danger { "Freeze payments…" }
                    form.stack method="post" action="/freeze" {
                        (viewer.proof())
                        label {
                            "An agent's name, a pattern such as research-*, or empty for all"
                            input name="agent" list="agents" maxlength=(LONGEST_NAME) placeholder="All agents"
                                autocomplete="off" autocapitalize="none";
                        }
    datalist #agents { @for agent in &agents { option value=(agent) {} } }
                        button.danger.solid { "Freeze now" }
                    }
                }
            }
        };
    layout::panel("freeze", "Freeze", &html! {}, &content)
}

pub(in crate::app) async fn freeze(
    State(app): State<Shared>,
    Posted(viewer, fields): Posted,
) -> Answer<Redirect> {
    app.operator.freeze(agent(&fields)?, viewer.actor).await?;
    Ok(Redirect::to("/"))
}

pub(in crate::app) async fn unfreeze(
    State(app): State<Shared>,
    Posted(viewer, fields): Posted,
) -> Answer<Redirect> {
    app.operator.unfreeze(agent(&fields)?, viewer.actor).await?;
    Ok(Redirect::to("/"))
}

fn agent(fields: &Fields) -> Answer<Option<Agent>> {
    match fields.get("agent") {
        Some(name) if name.chars().count() > LONGEST_NAME || name.contains(char::is_control) => {
            Err(Problem::bad_request("No agent can have that name. Nothing was changed."))
        }
        name => Ok(name.map(Agent::new)),
    }
}
