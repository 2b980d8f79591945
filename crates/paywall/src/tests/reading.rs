use errors_core::ErrorCode;

use super::*;
use crate::{Receipt, limits::MAX_BYTES};

#[test]
fn says_why_a_response_has_no_challenge() {
    let required = |json: &str| encoded("payment-required", json);
    let asks = |value| header("www-authenticate", value);
    let none = Headers::new;
    let large = format!(r#"{{"x402Version":1,"error":"{}"}}"#, "x".repeat(MAX_BYTES));
    let many = json!({ "x402Version": 2, "accepts": vec![offer(); 65] }).to_string();
    let future = json!({ "x402Version": 3, "accepts": [offer()] }).to_string();
    let page = "<p>Pay up</p>".repeat(MAX_BYTES / 8);
    let twice = r#"{"x402Version":2,"accepts":[],"\u0061ccepts":[]}"#;
    let cases = [
        (none(), "", "no_challenge", "without saying how", 0),
        (none(), r#"{"error":"out of credit"}"#, "no_challenge", "without saying how", 0),
        (none(), &page, "no_challenge", "without saying how", 0),
        (asks(r#"Basic realm="a\", Payment due""#), "", "no_challenge", "without", 0),
        (asks(r#"L402 macaroon="a""#), "", "other_protocol", "by L402", 0),
        (header("payment-required", "{}"), "", "malformed_challenge", "not base64", 0),
        (required("[]"), "", "malformed_challenge", "not a JSON object", 0),
        (required("{} {}"), "", "malformed_challenge", "not a JSON object", 0),
        (none(), r#"{"x402Version":1,"acc"#, "malformed_challenge", "not a JSON object", 0),
        (required("{}"), "", "malformed_challenge", "no version", 0),
        (required(r#"{"x402Version":2}"#), "", "malformed_challenge", "no list of offers", 0),
        (required(twice), "", "malformed_challenge", "`accepts` twice", 0),
        (required(&future), "", "unknown_version", "version `3`", 1),
        (required(&large), "", "challenge_too_large", "limit is 262144", 0),
        (none(), &large, "challenge_too_large", "limit is 262144", 0),
        (required(&many), "", "challenge_too_large", "65 offers, and the limit is 64", 64),
    ];
    for (headers, body, reason, message, offered) in cases {
        let error = Challenge::read(&headers, body.as_bytes()).unwrap_err();
        assert_eq!(error.code, ErrorCode::UnsupportedPayment);
        assert_eq!(error.details["reason"], reason, "{error}");
        assert!(error.message.contains(message), "{error}");
        assert_eq!(error.details["offered"].as_array().unwrap().len(), offered, "{error}");
    }
}

#[test]
fn finds_a_challenge_however_it_is_sent() {
    let json = format!("{:#}\r\n", json!({ "x402Version": 2, "accepts": [offer()] }));
    let unpadded = |json: &str| BASE64_STANDARD.encode(json).replace('=', "");
    let mut both = encoded("payment-required", &json);
    both.extend(header("www-authenticate", "Payment id=1"));
    let cases = [
        (both, r#"{"x402Version":1,"accepts":[]}"#.to_owned()),
        (header("payment-required", unpadded(&json)), String::new()),
        (header("payment-required", unpadded(&format!("{json} "))), String::new()),
        (Headers::new(), format!("\u{feff} {json}")),
    ];
    for (headers, body) in cases {
        let challenge = Challenge::read(&headers, body.as_bytes()).unwrap();
        assert_eq!(challenge.offers(&sandbox()).len(), 1);
    }
}

#[test]
fn reads_what_a_seller_says_of_a_payment() {
    let id = bs58::encode([5; 64]).into_string();
    let id = Some(id.as_str());
    let result = |json: Value| encoded("payment-response", json);
    let again = json!({ "x402Version": 2, "error": "expired", "accepts": [] });
    let long = format!(r"\n{}…", "é".repeat(198));
    let pending = json!({ "success": false, "transaction": id, "errorReason": "pending" });
    let cases = [
        (result(json!({ "success": true, "transaction": id })), "", id, None),
        (encoded("x-payment-response", pending), "", id, Some("pending")),
        (result(json!({ "success": true, "transaction": address(5) })), "", None, None),
        (result(json!({ "success": false, "errorReason": "" })), "", None, Some("no reason given")),
        (result(json!({ "errorReason": "a", "errorMessage": "b" })), "", None, Some("a: b")),
        (result(json!({ "errorReason": format!("\n{}", "é".repeat(999)) })), "", None, Some(&long)),
        (encoded("payment-required", again), "", None, Some("expired")),
        (Headers::new(), r#"{"x402Version":1,"error":"expired"}"#, None, Some("expired")),
        (Headers::new(), r#"{"error":"part of the goods"}"#, None, None),
        (header("payment-response", "?"), "", None, None),
    ];
    for (headers, body, transaction, refusal) in cases {
        let receipt = Receipt::read(&headers, body.as_bytes());
        let said = (receipt.transaction.as_deref(), receipt.refusal.as_deref());
        assert_eq!(said, (transaction, refusal));
    }
}
