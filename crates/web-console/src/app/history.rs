//! Every payment: the list, and its export.

mod detail;
mod filters;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Redirect, Response};
use errors_core::excerpt;
use futures::stream;
use ledger::{SessionId, Status};
use maud::{Markup, html};
use payments::{Entry, Format};

pub(super) use self::detail::detail;
use self::filters::Filters;
use super::fields::Fields;
use super::layout::{self, Tab};
use super::show::{badge, date, money, standing, text};
use super::viewer::Viewer;
use super::{Answer, Problem, Shared};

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
    // One more than a page shows whether there is another.
    let entries =
        app.operator.list(&filters.selection(&app.operator)?, after.clone(), PAGE + 1).await?;
    let (shown, older) = entries.split_at(entries.len().min(PAGE as usize));
    let last = shown.last().filter(|_| !older.is_empty()).map(|last| &last.session_id);

    let export = html! { a.button href=(filters.link("/payments.csv", None)) { "Export CSV" } };
    let content = html! {
        (layout::heading("Payments", &html! { "Every agent's, newest first." }, &export))
        (filters.form())
        div #results .card.flush {
            @if !shown.is_empty() {
                (table(shown))
            } @else if filters.are_set() {
                (layout::empty("No payment matches", &html! {
                    "A search finds whole words. Try fewer, or "
                    a href="/payments" { "clear the filters" } "."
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
    Ok(layout::page(&viewer, Tab::Payments, "Payments", &content).into_response())
}

/// A page at a time. A failure breaks the connection off, so that half a file is not taken for one.
pub(super) async fn export(
    State(app): State<Shared>,
    viewer: Viewer,
    query: Fields,
) -> Answer<Response> {
    let export =
        app.operator.export(&Filters(&query).selection(&app.operator)?, Format::Csv).await?;
    let lines = stream::try_unfold(export, async |mut export| {
        export.next_lines().await.map(|lines| lines.map(|lines| (lines, export)))
    });
    let name = format!("attachment; filename=\"payments-{}.csv\"", date(viewer.now, "%Y-%m-%d"));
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

fn table(entries: &[Entry]) -> Markup {
    html! {
        table.ledger {
            thead { tr {
                th { "Opened" } th { "To" } th { "Agent" } th { "Purpose, in the agent's words" }
                th { "Status" } th.number { "Amount" }
            } }
            tbody {
                @for entry in entries {
                    tr id=(entry.session_id) {
                        td.when {
                            a href={ "/payments/" (entry.session_id) } {
                                (date(entry.created_at, "%-d %b %Y, %H:%M"))
                            }
                        }
                        td.to { (text(entry.purchase.as_ref().map_or(&entry.recipient, |it| &it.host))) }
                        td.agent { (text(entry.agent.as_str())) }
                        td.purpose { (text(&excerpt(entry.purpose.as_deref().unwrap_or_default(), 120))) }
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
        Status::Settled if is_undelivered => ("Paid, not delivered", "warn"),
        status => standing(status),
    })
}
