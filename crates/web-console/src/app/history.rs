//! Every payment: the list, and its export.

mod cancelling;
mod detail;
mod filters;
mod totals;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Redirect, Response};
use errors_core::excerpt;
use futures::{StreamExt, stream};
use ledger::{SessionId, Status};
use maud::{Markup, html};
use payments::{Entry, Format, Operator, Selection};

pub(super) use self::cancelling::cancel;
pub(super) use self::detail::detail;
use self::filters::Filters;
pub(super) use self::totals::Totals;
use super::fields::Fields;
use super::layout::{self, Tab};
use super::show::{badge, money, standing, task_budget, text};
use super::situation::UNDELIVERED;
use super::viewer::Viewer;
use super::{Answer, MOST_AGENTS, Problem, Shared};

const PAGE: u32 = 50;
/// Any word that a search knows is shorter than a signature.
const SIGNATURE_CHARS: usize = 64;

pub(super) async fn list(
    State(app): State<Shared>,
    viewer: Viewer,
    query: Fields,
) -> Answer<Response> {
    let (filters, after) = (Filters(&query), query.get("after").map(session_id).transpose()?);
    if let Some(sought) = query.get("q")
        && (session_id(sought).is_ok() || sought.len() >= SIGNATURE_CHARS)
        && let Ok(found) = app.operator.timeline(sought).await
    {
        return Ok(Redirect::to(&format!("/payments/{}", found.payment.session_id)).into_response());
    }
    let (operator, agents) = (&app.operator, app.operator.agents(MOST_AGENTS).await?);
    let selection = filters.selection(&viewer.calendar, &agents)?;
    // One more than a page shows whether there is another.
    let entries = operator.list(&selection, after.clone(), PAGE + 1).await?;
    let (shown, older) = entries.split_at(entries.len().min(PAGE as usize));
    let last = shown.last().filter(|_| !older.is_empty()).map(|last| &last.session_id);
    let (title, about) = subject(operator, &selection, &viewer).await?;
    let totals = app.totals.of(operator, filters.link("", None), &selection).await;
    let unsigned = match &selection.parent {
        Some(parent) => cancelling::of_all(operator, parent, &viewer, &query).await?,
        None => html! {},
    };
    let content = html! {
        (layout::heading(title, &about, &html! {}))
        (filters.form(&agents))
        (totals)
        (unsigned)
        div #results .card.flush {
            @if !shown.is_empty() {
                (table(shown, &viewer, &filters.link("", after.as_ref())))
            } @else if filters.are_set() {
                (layout::empty("No payment matches", &html! {
                    "A search finds whole words. Try fewer, or " a href="/payments" { "clear the filters" } "."
                }))
            } @else {
                (layout::empty("No payments yet", &html! {
                    "They appear here as soon as an agent calls a tool such as " code { "x402_pay" } "."
                }))
            }
        }
        nav #pages .pages aria-label="More payments" {
            @if after.is_some() { a.button href=(filters.link("/payments", None)) { "Newest" } }
            @if last.is_some() { a.button href=(filters.link("/payments", last)) { "Older" } }
        }
    };
    Ok(layout::page(&viewer, Tab::Payments, title, &content).into_response())
}

/// The list's title, and what it is a list of.
async fn subject(
    operator: &Operator,
    selection: &Selection,
    viewer: &Viewer,
) -> Answer<(&'static str, Markup)> {
    let all = html! { a href="/payments" { "See all payments" } };
    if let Some(id) = &selection.parent {
        let title = if id.as_str().starts_with("series_") { "Series" } else { "Batch" };
        return Ok((title, html! { "The payments of " code { (text(id.as_str())) } ". " (all) }));
    }
    let Some(id) = &selection.budget else {
        return Ok(("Payments", html! { "Every agent's, the last to be opened first." }));
    };
    let budget = operator.task_budget(id.clone()).await?;
    let budget = budget
        .ok_or_else(|| Problem::not_found("This wallet's ledger has no such task budget."))?;
    let about = html! {
        (task_budget(&budget)) ", of " (text(budget.agent.as_str())) ", is " (budget.status(viewer.now)) ". "
        (money(&budget.remaining())) " of its " (money(&budget.max)) " is neither spent nor held. " (all)
    };
    Ok(("Task budget", about))
}

/// A page at a time. A failure breaks the connection off, so that half a file is not taken for one.
pub(super) async fn export(
    State(app): State<Shared>,
    viewer: Viewer,
    query: Fields,
) -> Answer<Response> {
    let agents = app.operator.agents(MOST_AGENTS).await?;
    let selection = Filters(&query).selection(&viewer.calendar, &agents)?;
    let export = app.operator.export(&selection, Format::Csv).await?;
    let lines = stream::try_unfold(export, async |mut export| {
        export.next_lines().await.map(|lines| lines.map(|lines| (lines, export)))
    });
    // Without the byte-order mark, Excel does not read it as UTF-8.
    let lines = stream::iter([Ok("\u{feff}".into())]).chain(lines);
    let today = viewer.calendar.format(viewer.now, "%Y-%m-%d");
    let name = format!("attachment; filename=\"payments-{today}.csv\"");
    let headers = [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &name)];
    Ok((headers, Body::from_stream(lines)).into_response())
}

/// The session that an id or an approval token names. It is safe to put in an address.
pub(super) fn session_id(reference: &str) -> Answer<SessionId> {
    let id = SessionId::from_id_or_token(reference);
    match id.as_str().strip_prefix("sess_") {
        Some(rest) if rest.bytes().all(|byte| byte.is_ascii_alphanumeric()) => Ok(id),
        _ => Err(Problem::not_found("That is neither a payment's id nor an approval token.")),
    }
}

/// Each payment's link carries `query`, so that its page can lead back to this very list.
fn table(entries: &[Entry], viewer: &Viewer, query: &str) -> Markup {
    let brief = |words: &Option<String>| text(&excerpt(words.as_deref().unwrap_or_default(), 120));
    html! {
        table.ledger {
            thead { tr {
                th { "Paid, or else opened" } th { "To" } th { "Agent" } th { "Reference" }
                th { "Purpose, in the agent's words" } th { "Status" } th.number { "Amount" }
            } }
            tbody {
                @for entry in entries {
                    tr id=(entry.session_id) {
                        td.when {
                            a href={ "/payments/" (entry.session_id) (query) } {
                                (viewer.calendar.format(entry.settled_at.unwrap_or(entry.created_at), "%-d %b %Y, %H:%M"))
                            }
                            @if let Some(due) = entry.execute_at.filter(|_| entry.status == Status::Scheduled) {
                                div.small { "Due " (viewer.calendar.format(due, "%-d %b %Y")) }
                            }
                        }
                        td.to { (text(entry.purchase.as_ref().map_or(&entry.recipient, |it| &it.host))) }
                        td.agent { (text(entry.agent.as_str())) }
                        td.reference { (brief(&entry.reference)) }
                        td.purpose { (brief(&entry.purpose)) }
                        td.status { (status(entry)) }
                        td.number { (money(&entry.amount)) }
                    }
                }
            }
        }
    }
}

fn status(entry: &Entry) -> Markup {
    let is_undelivered = entry.purchase.as_ref().is_some_and(|purchase| !purchase.delivered);
    badge(match entry.status {
        Status::Settled if entry.refunded.as_ref() == Some(&entry.amount) => ("Refunded", "plain"),
        Status::Settled if is_undelivered => UNDELIVERED,
        status => standing(status),
    })
}
