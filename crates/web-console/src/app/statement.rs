//! A month's statement.

use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use payments::{AssetStatement, Figure, Statement, StatementLine};

use super::fields::{Fields, link};
use super::layout::{self, Tab};
use super::show::{grouped, money, text};
use super::viewer::Viewer;
use super::{Answer, App, Problem, Shared};

/// The download has them all.
const MOST_LINES: usize = 500;

pub(super) async fn page(State(app): State<Shared>, viewer: Viewer, query: Fields) -> Answer {
    let statement = statement(&app, &viewer, &query).await?;
    let month = statement.month.as_str();
    let about =
        html! { "For " (month) ", in " (statement.time_zone) " time, as the cluster has it." };
    let export =
        html! { a.button href=(link("/statement.csv", [("month", month)])) { "Export CSV" } };
    let content = html! {
        (layout::heading("Statement", &about, &export))
        form #month .filters action="/statement" {
            label { "Month" input type="month" name="month" value=(month) placeholder="2027-01"; }
            button { "Show" }
        }
        @for asset in &statement.assets { (part(asset)) }
    };
    Ok(layout::page(&viewer, Tab::Statement, "Statement", &content))
}

pub(super) async fn export(
    State(app): State<Shared>,
    viewer: Viewer,
    query: Fields,
) -> Answer<Response> {
    let statement = statement(&app, &viewer, &query).await?;
    let name = format!("attachment; filename=\"statement-{}.csv\"", statement.month);
    let headers = [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &name)];
    // Without the byte-order mark, Excel does not read it as UTF-8.
    Ok((headers, format!("\u{feff}{}", statement.to_csv()?)).into_response())
}

async fn statement(app: &App, viewer: &Viewer, query: &Fields) -> Answer<Statement> {
    let calendar = app.operator.calendar()?;
    let month =
        query.get("month").map_or_else(|| calendar.format(viewer.now, "%Y-%m"), str::to_owned);
    if calendar.month(&month).is_none() {
        return Err(Problem::bad_request("`month` must be a month such as `2027-01`."));
    }
    Ok(app.operator.statement(&month).await?)
}

fn part(part: &AssetStatement) -> Markup {
    // Only SOL pays fees, rent and deposits.
    let kinds = if part.asset == "SOL" { 5 } else { 2 };
    let verdict = html! { @if part.gaps.is_empty() { "It adds up to the cluster's balance" } @else { "Incomplete" } };
    layout::panel(
        &format!("asset-{}", part.asset),
        &part.asset,
        &verdict,
        &html! {
            @for gap in &part.gaps { p.notice.bad { (text(gap)) } }
            dl.facts {
                dt { "Opening balance" } dd { (signed(&part.opening_balance)) }
                @for (title, figure) in part.flows.titled().into_iter().take(kinds) { dt { (title) } dd { (signed(figure)) } }
                @if part.unseen.units() != 0 { dt { "Not seen" } dd { (signed(&part.unseen)) } }
                dt { "Closing balance" } dd { strong { (signed(&part.closing_balance)) } }
                @if let Some(left) = &part.allowance { dt { "Allowance now" } dd { (money(left)) } }
            }
            @if !part.lines.is_empty() {
                div.wide-table tabindex="0" role="group" aria-label={ "Transactions in " (part.asset) } { table {
                    thead { tr {
                        th { "Time" } th { "With" }
                        @for (title, _) in part.flows.titled().into_iter().take(kinds) { th.figure { (title) } }
                        th { "Signature" }
                    } }
                    tbody { @for it in part.lines.iter().take(MOST_LINES) { (line(it, kinds)) } }
                } }
            }
            @if part.lines.len() > MOST_LINES {
                p.muted { "These are the first " (MOST_LINES) " of " (grouped(&part.lines.len().to_string())) " lines. The export has them all." }
            }
        },
    )
}

fn line(line: &StatementLine, kinds: usize) -> Markup {
    let with = text(line.recipient.as_deref().or(line.counterparty.as_deref()).unwrap_or_default());
    html! {
        tr {
            td { (line.time.as_deref().and_then(|it| it.get(..16)).unwrap_or_default().replace('T', " ")) }
            td.party {
                @if line.refund_of.is_some() { "Refund from " }
                @match line.session_id.as_ref().or(line.refund_of.as_ref()) {
                    Some(id) => a href={ "/payments/" (id) } { (with) },
                    None => (with),
                }
                @if let Some(reference) = &line.reference { span.muted { " " (text(reference)) } }
            }
            @for (title, figure) in line.flows.titled().into_iter().take(kinds) {
                td.figure data-label=(title) { @if figure.units() != 0 { (signed(figure)) } }
            }
            td { code { (line.signature) } }
        }
    }
}

fn signed(figure: &Figure) -> Markup {
    html! { @if figure.units() < 0 { "−" } (money(figure.to_string().trim_start_matches('-'))) }
}
