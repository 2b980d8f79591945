//! Paid MCP tools, whose challenges and receipts travel inside JSON-RPC.

use base64::Engine;
use serde_json::{Value, json};

use crate::wire::{self, BASE64, BASE64_URL, Headers};

pub(crate) const X402_PAYMENT: &str = "x402/payment";
pub(crate) const MPP_CREDENTIAL: &str = "org.paymentauth/credential";

/// JSON-RPC's codes for a request, a method or parameters that are wrong.
const INVALID_REQUEST: std::ops::RangeInclusive<i64> = -32602..=-32600;

/// What a tool has answered, put as the HTTP response that says the same. A purchase from a tool can
/// then be stored, judged and returned as any other is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResponse {
    /// 402 for a demand for payment, 400 for a call that can never succeed, 500 for
    /// any other failure, and otherwise 200.
    pub status: u16,
    /// Its media type, with any receipt and any x402 challenge.
    pub headers: Headers,
    /// The result's content, or the error, or MPP's challenges.
    pub body: Vec<u8>,
}

impl ToolResponse {
    /// `answer` is the `result` of a `tools/call`, or else its JSON-RPC `error`.
    pub fn new(answer: Result<Value, Value>) -> Self {
        let is_unfinished =
            |result: &Value| result["resultType"].as_str().is_some_and(|it| it != "complete");
        let is_failure =
            answer.as_ref().ok().is_none_or(|it| it["isError"] == true || is_unfinished(it));
        let is_refused = match &answer {
            Ok(result) => is_unfinished(result),
            Err(error) => {
                error["code"].as_i64().is_some_and(|code| INVALID_REQUEST.contains(&code))
            }
        };
        let (Ok(mut body) | Err(mut body)) = answer;
        let meta = body.get_mut("_meta").map(Value::take).unwrap_or_default();
        if let Some(members) = body.as_object_mut() {
            members.retain(|name, _| !matches!(name.as_str(), "_meta" | "isError" | "resultType"));
        }
        let mut headers = Headers::from([("content-type".into(), "application/json".into())]);
        let mut set = |name: &str, value| headers.insert(name.to_owned(), value);
        if let Some(receipt) = meta.get("x402/payment-response") {
            set(wire::RESULTS[0], BASE64.encode(receipt.to_string()));
        }
        if let Some(receipt) = meta.get("org.paymentauth/receipt") {
            set(wire::MPP_RECEIPT, BASE64_URL.encode(receipt.to_string()));
        }

        let x402 = is_failure.then(|| x402_challenge(&body)).flatten();
        // MCP has a use of its own for MPP's error code, so only the challenges tell.
        let places = [&body["data"], &meta["org.paymentauth/payment-required"]];
        let mpp = places.into_iter().find(|it| is_failure && it["challenges"].is_array());
        let status = match (&x402, mpp) {
            (None, None) if is_refused => 400,
            (None, None) if is_failure => 500,
            (None, None) => 200,
            _ => 402,
        };
        x402.and_then(|it| set(wire::CHALLENGE, BASE64.encode(it.to_string())));
        Self { status, headers, body: json!(mpp.unwrap_or(&body)).to_string().into_bytes() }
    }
}

fn x402_challenge(failure: &Value) -> Option<Value> {
    let text = || failure["content"][0]["text"].as_str()?.parse().ok();
    let places = [&failure["structuredContent"], &failure["data"], &failure["data"]["x402"]];
    let mut candidates = places.into_iter().cloned().chain(std::iter::once_with(text).flatten());
    candidates.find(|it| it.get("x402Version").is_some())
}
