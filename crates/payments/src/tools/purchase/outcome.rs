//! What a call says of a purchase. Payment and delivery are told apart.

use chain_exec::http::Reply;
use chain_exec::limits::RESPONSE_BYTES;
use errors_core::{Effect, ErrorCode, Result, ToolChainError};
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
                      purchase is for. If it is not, repeat the same call later, with the same key.";

impl Seller<'_> {
    /// The result for a reply that is not in the ledger, such as a free one.
    pub(super) fn free(&self, reply: &Reply) -> Value {
        let mut result = self.fetch.present(reply);
        let is_truncated = lacks_events(&result) || !reply.is_whole;
        (result["truncated"], result["payment"]) = (is_truncated.into(), Value::Null);
        result
    }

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
                let mut result = self.free(reply);
                result["hint"] = "The ledger could not store this response, so keep it.".into();
                result
            }
            (_, Some(response), _) if response.is_good() => {
                self.stored(ledger, session, response).await?
            }
            _ if let Some(reply) = unpaid.as_ref().filter(|_| !session.ended_unlanded()) => {
                let mut result = self.free(reply);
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

    /// The stored response, or its start and the way to the rest.
    async fn stored(
        &self,
        ledger: &AsyncLedger,
        session: &Session,
        response: &Response,
    ) -> Result<Value> {
        let is_whole = response.extent == Extent::Whole;
        let has_transform = self.call.arguments.text("response_transform").is_some();
        let is_transformed = has_transform && response.bytes <= RESPONSE_BYTES as u64;
        let mut transform_error = (has_transform && response.status < 300)
            .then(|| "`response_transform` failed: the body is binary or too large".into());
        if is_whole && response.is_text && (response.bytes <= PAGE_BYTES || is_transformed) {
            let content = content::read(ledger, session, 0..response.bytes).await?;
            let reply = Reply::new(response.status, content.headers, content.body);
            let mut result = self.fetch.present(&reply);
            transform_error = result.get("transform_error").cloned();
            if response.bytes <= PAGE_BYTES || transform_error.is_none() {
                if lacks_events(&result) {
                    result["hint"] = "There are more events. Read them all with `next`.".into();
                    result["total_bytes"] = response.bytes.into();
                    result["next"] = json!(content::read_call(session, 0));
                } else {
                    result["truncated"] = false.into();
                }
                return Ok(result);
            }
        }

        let wanted = if response.is_text { PAGE_BYTES } else { 0 };
        let content = content::read(ledger, session, 0..wanted).await?;
        let start = content.body.utf8_chunks().next().map(|chunk| chunk.valid());
        let mut result = json!({
            "status_code": response.status,
            "headers": content.headers,
            "body": start,
            "truncated": true,
            "total_bytes": response.bytes,
            "hint": if is_whole {
                "The body is large or binary. Read it with `next`."
            } else {
                "The body was larger than can be kept. Read the first total_bytes with `next`."
            },
            "next": content::read_call(session, start.map_or(0, str::len) as u64),
        });
        if let Some(error) = transform_error {
            result["transform_error"] = error;
        }
        Ok(result)
    }

    /// The error for a payment that has left and brought no good response.
    async fn undelivered(&self, ledger: &AsyncLedger, session: &Session) -> ToolChainError {
        let (host, response) = (self.fetch.host(), session.response.as_ref());
        let (amount, answer) = (&session.terms.amount, answer(response));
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
            }
            (_, Some(why)) => refusals::undecidable(session, why).with_effect(Effect::Unknown),
            _ => {
                let message = format!("`{host}` holds a signed payment of {amount}, and {answer}");
                refusals::about(session, ErrorCode::PaymentOutcomeUnknown, message)
                    .with_effect(Effect::Unknown)
                    .with_hint(
                        "Do not buy it under a new key. Repeat the same call, which cannot pay \
                         twice; if the seller never takes the payment, it expires in a few minutes.",
                    )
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
            if reply.is_success() {
                error = error.with_next(content::read_call(session, 0));
            }
        }
        match &self.fault {
            Some(fault) => error.with_cause(fault.code, &fault.message).with_source(fault.clone()),
            None => error,
        }
    }
}

/// Whether `result` is that of an event stream with more events than are returned.
fn lacks_events(result: &Value) -> bool {
    result["truncated"] == true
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
