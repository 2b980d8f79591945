//! One payment, and its timeline.

use axum::extract::{Path, State};
use ledger::Status;
use maud::{Markup, html};
use payments::{Entry, Timeline};
use wallet::{Network, Signature};

use super::{session_id, status};
use crate::app::layout::{self, Tab};
use crate::app::show::{agents_words, money, prose, text, time};
use crate::app::viewer::Viewer;
use crate::app::{Answer, Shared};

pub(in crate::app) async fn detail(
    State(app): State<Shared>,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Answer {
    let Timeline { payment, steps, .. } = app.operator.timeline(session_id(&id)?.as_str()).await?;
    let is_in_doubt = payment.status == Status::Submitted
        && app.operator.case(&payment.session_id).await?.session.state.doubt().is_some();
    let review = html! {
        @if payment.status == Status::PendingApproval {
            a.button.primary href={ "/approvals/" (payment.session_id.approval_token()) } { "Review" }
        }
    };
    let request = payment.purchase.as_ref().map(|it| format!("{} {}", it.method, it.url));
    let content = html! {
        (layout::heading("Payment", &html! { a href="/payments" { "Back to all payments" } }, &review))
        @if is_in_doubt {
            p #doubt .notice.bad {
                span {
                    strong { "In doubt." } " It may or may not have been paid, so do not pay it again. \
                    The operator finds out, and records the answer with "
                    code { "bursar payments resolve" } "."
                }
            }
        }
        div #story .columns {
            section.card.case aria-label="Details" {
                header { span.amount { (money(&payment.amount)) } (status(&payment)) }
                (facts(&payment, &viewer.owner.network))
                (agents_words(&[
                    ("Purpose", payment.purpose.as_deref()),
                    ("Reference", payment.reference.as_deref()),
                    ("Memo", payment.memo.as_deref()),
                    ("Metadata", payment.metadata.as_ref().map(ToString::to_string).as_deref()),
                    ("Key", payment.idempotency_key.as_deref()),
                    ("Request", request.as_deref()),
                ]))
            }
            (layout::panel("timeline", "Timeline", &html! { "From the audit log" }, &html! {
                ol.timeline {
                    @for step in &steps {
                        li { p { (prose(&step.text)) } p.muted.small { (time(step.at)) } }
                    }
                }
            }))
        }
    };
    Ok(layout::page(&viewer, Tab::Payments, "Payment", &content))
}

fn facts(payment: &Entry, network: &str) -> Markup {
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
            @if let Some(treasury) = payment.treasury { dt { "From the treasury" } dd { code.address { (treasury) } } }
            @if let Some(back) = &payment.refunded { dt { "Refunded" } dd { (money(back)) } }
            dt { "Opened" } dd { (time(payment.created_at)) }
            @if let Some(at) = payment.settled_at { dt { "Settled" } dd { (time(at)) } }
            @if !payment.approvers.is_empty() {
                dt { "Approved by" } dd { (text(&payment.approvers.join(", "))) }
            }
            @if let Some(why) = &payment.reason { dt { "Not paid" } dd { (prose(why)) } }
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
