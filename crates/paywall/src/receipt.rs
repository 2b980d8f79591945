//! A seller's account of a payment.

use base64::Engine;
use errors_core::{excerpt, printable};

use crate::{Headers, limits::MAX_BYTES, object::Object, wire};

const MAX_REFUSAL_CHARS: usize = 200;

/// What a seller says of a payment. It is never proof: sellers refuse payments that they have
/// settled, and can name any transaction.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The transaction that it names, if that is 64 bytes in base58.
    pub transaction: Option<String>,
    /// Why it says that the payment failed: one line, cut to 200 characters.
    pub refusal: Option<String>,
}

impl Receipt {
    /// Reads the answer to a paid request: its result header, or the error in a fresh challenge.
    /// What cannot be read counts as unsaid.
    pub fn read(headers: &Headers, body: &[u8]) -> Self {
        let mut results = wire::RESULTS.iter().filter_map(|name| headers.get(*name));
        let result = results.find_map(|value| wire::decode_header(value).ok()).unwrap_or_default();
        let of_mpp = || {
            let value = headers.get(wire::MPP_RECEIPT).filter(|it| it.len() <= MAX_BYTES)?;
            Object::parse(wire::BASE64_URL.decode(value.trim()).ok()?).ok()?.text("reference")
        };
        let transaction = result
            .text("transaction")
            .or_else(of_mpp)
            .filter(|id| wire::base58::<64>(id).is_some());

        let said = |object: &Object, key| object.text(key).filter(|text| !text.trim().is_empty());
        let reasons = [said(&result, "errorReason"), said(&result, "errorMessage")];
        let reason = reasons.into_iter().flatten().reduce(|code, text| format!("{code}: {text}"));
        let of_x402 = || said(&wire::find_challenge(headers, body).ok()??, "error");
        // MPP explains a refusal in a problem document.
        let problem = || {
            let page = Object::parse(body.get(..body.len().min(MAX_BYTES))?).ok()?;
            let problem = page.within(&["problem"]).unwrap_or(page);
            problem
                .text("type")
                .filter(|it| it.contains("paymentauth.org"))
                .and(said(&problem, "detail"))
        };
        let challenged = || of_x402().or_else(problem);
        let refusal = match result.raw("success") {
            Some("true") => None,
            Some("false") => reason.or_else(challenged).or(Some("no reason given".to_owned())),
            _ => reason.or_else(challenged),
        };
        let refusal = refusal.map(|text| excerpt(&printable(&text), MAX_REFUSAL_CHARS).into());
        Self { transaction, refusal }
    }
}
