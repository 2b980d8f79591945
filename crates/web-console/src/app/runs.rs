//! The runs of tools with steps.

use axum::extract::{Path, State};
use axum::response::Redirect;
use chain_exec::{Run, RunStatus};
use errors_core::ErrorCode;
use ledger::Session;
use maud::{Markup, html};
use payments::{Operator, advice};
use policy::Timestamp;

use super::fields::{Fields, link};
use super::layout::{self, Tab};
use super::show::{badge, money, prose, task_budget, text, time};
use super::situation::{STEP_IN_DOUBT, Situation, next_step};
use super::viewer::{Posted, Viewer};
use super::{Answer, Problem, Shared};

pub(super) async fn page(
    State(app): State<Shared>,
    viewer: Viewer,
    Path(id): Path<String>,
    query: Fields,
) -> Answer {
    let run = find(&app.operator, &id).await?;
    let situation = situation(&run);
    let payments = link("/payments", [("q", run.key.as_str()), ("agent", run.agent.as_str())]);
    let choice =
        |action: &str, label: &str| html! { button name="action" value=(action) { (label) } };
    let content = html! {
            (layout::heading("Run", &html! { "One call of a tool with steps. " a href=(payments) { "Find its payments" } }, &html! {}))
    @if query.get("late").is_some() {
                p #late .notice.warn role="alert" { "The run had already moved on, so your last choice changed nothing." }
            }
            section #run .card.case aria-label="Details" {
                header { code.amount { (text(&run.tool)) } (badge(situation.verdict)) }
                div.notice.explained.(situation.verdict.1) role="status" { (situation.explained()) }
                dl.facts {
                    dt { "Agent" } dd { (text(&run.agent)) }
                    dt { "Key" } dd { (text(&run.key)) }
                    dt { "Began" } dd { (time(Timestamp::from_millis(run.started_at), &viewer.calendar)) }
                    dt { "Steps" }
                    dd {
                        @for step in &run.finished { div.signed { (text(step)) } }
                        @if let Some(begun) = &run.unfinished { div { (text(&begun.step)) ", which has begun" } }
                        @else if run.finished.is_empty() { span.muted { "None has finished" } }
                    }
                    @if let Some(id) = &run.waits_for {
                        dt { "Waits for" }
                        dd { a href=(link("/payments", [(if id.starts_with("sess_") { "q" } else { "batch" }, id.as_str())])) { code { (id) } } }
                    }
                }
            }
            @if !run.status.is_final() && viewer.may_decide() {
                form id={ "decide-" (run.version) } .card.choices method="post" action={ "/runs/" (run.id) } {
                    (viewer.proof())
    input type="hidden" name="version" value=(run.version);
                    @if run.status == RunStatus::InDoubt {
                        (choice("ran", "It ran: go on after it"))
                        (choice("did-not-run", "It did not run: run it now"))
                    }
                    (choice("cancel", "Cancel the remaining steps"))
                }
            }
        };
    Ok(layout::page(&viewer, Tab::Payments, "Run", &content))
}

pub(super) async fn decide(
    State(app): State<Shared>,
    Path(id): Path<String>,
    Posted(viewer, fields): Posted,
) -> Answer<Redirect> {
    viewer.check_may_decide()?;
    let (operator, by) = (&app.operator, &viewer.actor);
    let Run { id, .. } = find(operator, &id).await?;
    let outcome = match fields.get("action") {
        Some("cancel") => operator.cancel_run(&id, by).await,
        Some(finding @ ("ran" | "did-not-run")) => {
            let version = fields.get("version").and_then(|it| it.parse().ok()).unwrap_or(0);
            operator.resolve_run(&id, Some(version), finding == "ran", by).await
        }
        _ => return Err(Problem::bad_request("The form does not say what to do.")),
    };
    match outcome {
        Ok(_) => Ok(Redirect::to(&format!("/runs/{id}"))),
        Err(error) if error.code == ErrorCode::InvalidSessionState => {
            Ok(Redirect::to(&format!("/runs/{id}?late=1")))
        }
        Err(error) => Err(error.into()),
    }
}

pub(super) fn situation(run: &Run) -> Situation {
    let calm = |verdict, cause: &str| Situation { verdict, cause: prose(cause), next_step: None };
    let trouble = |verdict, advice: &str| Situation {
        verdict,
        cause: html! { @if let Some(error) = &run.error { (prose(&advice::problem(error))) "." } },
        next_step: Some(next_step(advice, &[])),
    };
    match run.status {
        RunStatus::InDoubt => trouble(
            STEP_IN_DOUBT,
            "Find out whether that step took effect, and then say which it was.",
        ),
        RunStatus::Failed if run.wake_at.is_some() => {
            trouble(("Retrying", "warn"), "A running server tries the step again by itself.")
        }
        RunStatus::Failed => trouble(
            ("Step failed", "bad"),
            "Put that right, and have the agent repeat its call with the same key. The finished steps are not taken again.",
        ),
        RunStatus::Completed => calm(("Completed", "good"), "Every step has finished."),
        RunStatus::Cancelled => {
            calm(("Cancelled", "plain"), "No further step runs. The finished ones are not undone.")
        }
        RunStatus::Waiting => calm(
            ("Waiting", "info"),
            "Once the payment has ended, it goes on while `bursar serve` runs.",
        ),
        _ => calm(
            ("Running", "info"),
            "It goes on while `bursar serve` runs, or when the agent repeats its call.",
        ),
    }
}

/// Terms of a definition list, for the task budget and the run that a payment belongs to.
pub(super) async fn context(operator: &Operator, payment: &Session) -> Answer<Markup> {
    let budget = match payment.budgets.first() {
        Some(id) => operator.task_budget(id.clone()).await?,
        None => None,
    };
    let run = operator.run_of(payment).await?;
    Ok(html! {
        @if let Some(budget) = budget {
            dt { "Task budget" }
            dd { (task_budget(&budget)) ", with " (money(&budget.remaining())) " of " (money(&budget.max)) " remaining" }
        }
        @if let Some(run) = run {
            dt { "Step of" }
            dd {
                a href={ "/runs/" (run.id) } { code { (text(&run.tool)) } }
                @if payment.state.is_live() { ", whose other steps go on once it is paid" }
            }
        }
    })
}

async fn find(operator: &Operator, id: &str) -> Answer<Run> {
    operator.run(id).await.map_err(|error| match error.code {
        ErrorCode::SessionNotFound => Problem::not_found("This wallet's ledger has no such run."),
        _ => error.into(),
    })
}
