//! What a call says of a purchase. Payment and delivery are told apart.

use chain_exec::http::Reply;
use errors_core::{Advice, Effect, ErrorCode, Result, ToolChainError};
use ledger::{Extent, Response, Session, State};
use paywall::Receipt;
use serde_json::{Value, json};

use super::PAYMENT_REQUIRED;
use super::seller::Seller;
use crate::async_ledger::AsyncLedger;
use crate::tools::content::{self, PAGE_BYTES};
use crate::tools::view::Replay;
use crate::tools::{refusals, view};

const UNPAID: &str = "The seller gave this without asking for payment, so it may not be what the \
                      purchase is for. If it is not, repeat the same call later, with the same \
                      key.";

impl Seller<'_> {
    /// `error` is what stopped the driver. Word from the seller, or the session's end, says more.
    pub(super) async fn conclude(
        &self,
        ledger: &AsyncLedger,
        session: &Session,
        error: Option<ToolChainError>,
        replay: Replay,
    ) -> Result<Value> {
        let Self { fault, unstored, unpaid, .. } = self;
        let was_asked =
            unstored.is_some() || unpaid.is_some() || fault.is_some() || session.response.is_some();
        let is_open = session.state.is_live() || session.lacks_response();
        if let Some(error) = error.filter(|_| is_open && !was_asked) {
            return Err(error);
        }

        let mut result = match (unstored, &session.response, &session.state) {
            (Some(reply), ..) => {
                let mut result = self.whole(reply);
                result["hint"] = "The ledger could not store this response, so keep it.".into();
                result
            }
            (_, Some(response), _) if response.is_good() => {
                self.stored(ledger, session, response).await?
            }
            _ if let Some(reply) = unpaid.as_ref().filter(|_| !session.ended_unlanded()) => {
                let mut result = self.free(reply).await;
                result["hint"] = UNPAID.into();
                result
            }
            (.., State::Submitted { .. } | State::Settled { .. }) => {
                return Err(self.undelivered(ledger, session).await);
            }
            _ => {
                let waiting = self.call.report(ledger, session, replay).await?;
                json!({
                    "status": waiting["status"],
                    "status_code": PAYMENT_REQUIRED,
                    "headers": {},
                    "body": null,
                    "truncated": false,
                    "hint": waiting["hint"],
                    "next": view::verify_call(session),
                })
            }
        };
        if let Some(location) = result["headers"].get("location").cloned()
            && result["status_code"].as_u64().is_some_and(|status| (300..400).contains(&status))
        {
            let why = fault.as_ref().map(|it| format!(" ({})", it.message)).unwrap_or_default();
            let hint = format!("The content is at `location`, and could not be fetched{why}.");
            (result["location"], result["hint"]) = (location, hint.into());
        }
        result["payment"] = view::session(session, ledger.owner(), replay).into();
        Ok(result)
    }

    /// The error for a payment that has left and brought no good response.
    async fn undelivered(&self, ledger: &AsyncLedger, session: &Session) -> ToolChainError {
        let (host, response) = (self.fetch.host(), session.response.as_ref());
        let (amount, answer) = (&session.terms.amount, answer(response));
        let may_deliver = response.is_none_or(|it| match it.status {
            // The payment is spent, so only a sign-in can change this answer.
            PAYMENT_REQUIRED => self.may_let_in,
            // A seller that broke off or was in trouble may yet deliver. One that refused will refuse again.
            status => status < 300 || Reply::may_pass(status),
        });
        let is_refused = refusals::refused_with(session).is_some();
        let mut error = match (&session.state, session.state.doubt()) {
            (State::Settled { .. }, _) if session.is_recovered => {
                let message = format!(
                    "This key has paid {amount}, and the response was lost with the ledger"
                );
                refusals::about(session, ErrorCode::PaymentNotDelivered, message)
                    .with_effect(Effect::Applied)
                    .with_hint(
                        "Nothing was paid now. Only if it is worth paying again, use a new key.",
                    )
            }
            (State::Settled { .. }, _) => {
                let message = format!("`{host}` was paid {amount}, and {answer}");
                refusals::about(session, ErrorCode::PaymentNotDelivered, message)
                    .with_effect(Effect::Applied)
                    .with_hint(match may_deliver {
                        true => {
                            "Do not buy it under a new key. A repeat cannot pay twice, and may \
                             deliver it."
                        }
                        false => {
                            "Do not buy it again. Give the operator the transaction's signature."
                        }
                    })
                    .with_advice(Advice::repeat_if(may_deliver))
            }
            (_, Some(why)) => refusals::undecidable(session, why).with_effect(Effect::Unknown),
            _ => {
                let message = format!("`{host}` holds a signed payment of {amount}, and {answer}");
                refusals::about(session, ErrorCode::PaymentOutcomeUnknown, message)
                    .with_effect(Effect::Unknown)
                    .with_hint(match is_refused {
                        false => {
                            "Do not buy it under a new key. A repeat cannot pay twice. If the \
                             seller never takes the payment, it expires in a few minutes."
                        }
                        true => {
                            "The seller refuses this request, and would refuse a repeat. Do not \
                             buy it under a new key before the payment has expired, in a few \
                             minutes. Read details.body."
                        }
                    })
                    .with_advice(Advice::repeat_if(!is_refused))
            }
        };
        error = error
            .with_detail("tx_signature", json!(transaction(session)))
            .with_detail("status_code", response.map(|it| it.status))
            .with_detail("host", host);
        if let Some(response) = response
            && let Ok(content) = content::read(ledger, session, 0..PAGE_BYTES).await
        {
            let mut reply = Reply::new(response.status, content.headers, content.body);
            reply.is_whole = response.extent == Extent::Whole && response.bytes <= PAGE_BYTES;
            error = error
                .with_detail("body", self.fetch.excerpt(&reply))
                .with_detail("seller_says", Receipt::read(&reply.headers, &reply.body).refusal);
            if error.retryable {
                error = error.with_advice(Advice::Repeat { after: reply.retry_after() });
            }
            if reply.is_success() {
                error.hint.insert_str(0, "x402_read_content gives the part that arrived. ");
            }
        }
        match &self.fault {
            Some(fault) => error.with_cause(fault.code, &fault.message).with_source(fault.clone()),
            None => error,
        }
    }
}

fn transaction(session: &Session) -> Option<&ledger::TxSignature> {
    session.state.attempt()?.transaction()
}

fn answer(response: Option<&Response>) -> String {
    match response {
        None => "gave no response".to_owned(),
        Some(Response { status: 200..300, bytes, .. }) => {
            format!("its response broke off after {bytes} bytes")
        }
        Some(Response { status, .. }) => format!("answered {status}"),
    }
}
