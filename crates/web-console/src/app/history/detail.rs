//! One payment, and its timeline.

use axum::extract::{Path, State};
use ledger::Status;
use maud::{Markup, html};
use payments::{Entry, Timeline};
use wallet::{Network, Signature};

use super::filters::Filters;
use super::{cancelling, session_id};
use crate::app::fields::Fields;
use crate::app::layout::{self, Tab};
use crate::app::show::{agents_words, badge, money, prose, text, time};
use crate::app::situation::Situation;
use crate::app::viewer::Viewer;
use crate::app::{Answer, Problem, Shared, runs};

pub(in crate::app) async fn detail(
    State(app): State<Shared>,
    viewer: Viewer,
    Path(id): Path<String>,
    query: Fields,
) -> Answer {
    let Timeline { payment, steps, .. } = app.operator.timeline(session_id(&id)?.as_str()).await?;
    let session = app.operator.find(payment.session_id.clone()).await?;
    let session =
        session.ok_or_else(|| Problem::not_found("This wallet's ledger has no such payment."))?;
    let situation = Situation::of(&session, &viewer, &app.operator);
    let context = runs::context(&app.operator, &session).await?;
    let after = query.get("after").map(session_id).transpose()?;
    let back = html! { a href=(Filters(&query).link("/payments", after.as_ref())) { "Back to all payments" } };
    let review = html! {
        @if payment.status == Status::PendingApproval {
            a.button.primary href={ "/approvals/" (session.approval_token()) } { "Review" }
        }
    };
    let request = payment.purchase.as_ref().map(|it| format!("{} {}", it.method, it.url));
    let content = html! {
        (layout::heading("Payment", &back, &review))
        div #situation .notice.explained.(situation.verdict.1) role="status" { (situation.explained()) }
        div #story .columns {
            section.card.case aria-label="Details" {
                header { span.amount { (money(&payment.amount)) } (badge(situation.verdict)) }
                (facts(&payment, &context, &viewer))
                (agents_words(&[
                    ("Purpose", payment.purpose.as_deref()),
                    ("Reference", payment.reference.as_deref()),
                    ("Memo", payment.memo.as_deref()),
                    ("Metadata", payment.metadata.as_ref().map(ToString::to_string).as_deref()),
                    ("Key", payment.idempotency_key.as_deref()),
                    ("Request", request.as_deref()),
                ]))
                (cancelling::of_one(&session, &viewer, &query))
            }
            (layout::panel("timeline", "Timeline", &html! { "From the audit log" }, &html! {
                ol.timeline.(situation.verdict.1) {
                    @for step in &steps {
                        li { p { (prose(&step.text)) } p.muted.small { (time(step.at, &viewer.calendar)) } }
                    }
                }
            }))
        }
    };
    Ok(layout::page(&viewer, Tab::Payments, "Payment", &content))
}

fn facts(payment: &Entry, context: &Markup, viewer: &Viewer) -> Markup {
    let (network, time) = (&viewer.owner.network, |at| time(at, &viewer.calendar));
    html! {
            dl.facts {
                dt { "To" } dd { code.address { (payment.recipient_address) } }
                @if payment.recipient != payment.recipient_address.to_string() {
                    dt { "Named as" } dd { (text(&payment.recipient)) }
                }
                @if let Some(purchase) = &payment.purchase {
                    dt { "Seller" }
                    dd {
                        (text(&purchase.host))
                        @if let Some(code) = purchase.status_code { ", which answered HTTP " (code) }
                    }
                }
                dt { "Agent" } dd { (text(payment.agent.as_str())) }
                @if let Some(tool) = &payment.tool { dt { "Tool" } dd { code { (text(tool)) } } }
                @for (name, id) in [("Batch", &payment.batch_id), ("Series", &payment.series_id)] {
                    @if let Some((id, number)) = id.as_ref().zip(payment.number) {
                        dt { (name) } dd { "No. " (number) " of " a href={ "/payments?batch=" (id) } { code { (id) } } }
                    }
                }
    (context)
                @if let Some(treasury) = payment.treasury { dt { "From the treasury" } dd { code.address { (treasury) } } }
                @if let Some(back) = &payment.refunded { dt { "Refunded" } dd { (money(back)) } }
                dt { "Opened" } dd { (time(payment.created_at)) }
                @if let Some(at) = payment.settled_at { dt { "Settled" } dd { (time(at)) } }
                @if !payment.approvers.is_empty() {
                    dt { "Approved by" } dd { (text(&payment.approvers.join(", "))) }
                }
                @if let Some(fee) = &payment.network_fee { dt { "Network fee" } dd { (money(fee)) } }
                @if let Some(rent) = &payment.account_rent { dt { "Account rent" } dd { (money(rent)) } }
                @if let Some(signature) = &payment.tx_signature {
                    dt { "Transaction" }
                    dd {
                        code.address { (text(signature)) }
                        @if let Some(url) = explorer(network, signature) {
                            div { a href=(url) target="_blank" rel="noreferrer" { "See it on Solana Explorer" } }
                        }
                    }
                }
                dt { "Id" } dd { code.address { (payment.session_id) } }
            }
        }
}

/// No explorer knows a private cluster.
fn explorer(network: &str, signature: &str) -> Option<String> {
    let cluster = match network.parse().ok()? {
        Network::Mainnet => "",
        Network::Devnet => "?cluster=devnet",
        Network::Testnet => "?cluster=testnet",
        _ => return None,
    };
    let signature: Signature = signature.parse().ok()?;
    Some(format!("https://explorer.solana.com/tx/{signature}{cluster}"))
}

#[cfg(test)]
mod tests;
