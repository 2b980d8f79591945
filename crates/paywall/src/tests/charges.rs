//! MPP's challenges, credentials and receipts over HTTP.

use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64_URL;

use super::*;
use crate::{Currency, Protocol, Receipt};

pub(super) fn request() -> Value {
    let details =
        json!({"network": "localnet", "decimals": 6, "feePayer": true, "feePayerKey": address(3)});
    json!({"amount": "1000", "currency": address(1), "recipient": address(2), "methodDetails": details})
}

fn request_with(path: &str, value: Value) -> Value {
    let mut request = request();
    *path.split('.').fold(&mut request, |at, key| &mut at[key]) = value;
    request
}

fn written(request: &Value, more: &str) -> String {
    let request = BASE64_URL.encode(request.to_string());
    format!(
        r#"Payment id="a", realm=shop, method="solana", intent="charge", request="{request}"{more}"#
    )
}

fn asking(written: impl Into<String>) -> Challenge {
    let mut headers = header("www-authenticate", written);
    headers.insert("date".into(), "Thu, 31 Dec 2026 12:00:00 GMT".into());
    Challenge::read(&headers, b"").unwrap()
}

#[test]
fn a_credential_echoes_every_parameter_of_the_one_challenge_that_it_pays() {
    let more = r#", Description = "Say \"hi\", Payment id=b",opaque="e30", header="Payment-Authorization""#;
    let other = written(&request(), "").replace("solana", "tempo");
    let challenge = asking(format!("Basic abc==, {other}, {}, Bearer", written(&request(), more)));
    let [offer] = &challenge.offers(&sandbox())[..] else { panic!() };
    assert_eq!(
        (offer.protocol, offer.units, offer.fee_payer),
        (Protocol::Mpp, 1000, Some([3; 32]))
    );
    assert_eq!(challenge.description().text.unwrap(), r#"Say "hi", Payment id=b"#);

    let Header { name, value } = challenge.payment(offer, b"signed", ID);

    let sent = BASE64_URL.decode(value.strip_prefix("Payment ").unwrap()).unwrap();
    let echo = json!({
        "id": "a", "realm": "shop", "method": "solana", "intent": "charge", "opaque": "e30",
        "request": BASE64_URL.encode(request().to_string()),
        "description": r#"Say "hi", Payment id=b"#, "header": "Payment-Authorization",
    });
    let payload = json!({"type": "transaction", "transaction": BASE64_STANDARD.encode("signed")});
    assert_eq!(
        serde_json::from_slice::<Value>(&sent).unwrap(),
        json!({"challenge": echo, "payload": payload})
    );
    assert_eq!(name, "payment-authorization");
}

#[test]
fn a_currency_is_a_mint_sol_or_a_symbol() {
    for (text, currency) in [
        (address(1), Currency::Mint([1; 32])),
        ("SOL".into(), Currency::Sol),
        ("USDC".into(), Currency::Symbol("USDC".into())),
    ] {
        let challenge = asking(written(&request_with("currency", text.into()), ""));
        assert_eq!(challenge.offers(&sandbox())[0].currency, currency);
    }
}

#[test]
fn what_is_not_understood_is_refused() {
    let split = json!([{"recipient": address(4), "amount": "999"}]);
    let in_request = [
        ("methodDetails.splits", split, "unsupported_feature", "split"),
        ("methodDetails.confidential", json!(true), "unsupported_feature", "confidential"),
        ("methodDetails.tip", json!("5"), "unsupported_feature", "`tip`"),
        ("recurring", json!(true), "unsupported_feature", "`recurring`"),
        ("methodDetails.network", json!(null), "other_network", "`mainnet`"),
        ("methodDetails.feePayerKey", json!(null), "missing_fee_payer", "no fee payer"),
        ("methodDetails.feePayer", json!("yes"), "malformed_offer", "true or false"),
        ("methodDetails.decimals", json!(6.5), "malformed_offer", "not a count"),
        ("amount", json!("0.01"), "malformed_offer", "whole number"),
        ("externalId", json!("m".repeat(567)), "malformed_offer", "567 bytes"),
    ];
    let plain = written(&request(), "");
    let in_header = [
        (plain.replace("charge", "session"), "unsupported_scheme", "pays `charge`"),
        (plain.replace(r#"id="a""#, r#"id="""#), "malformed_offer", "is empty"),
        (format!("{plain}, request=e30"), "malformed_offer", "twice"),
        (format!("{plain}, header=Cookie"), "unsupported_feature", "`cookie`"),
        (format!(r#"{plain}, expires="2026-12-31T11:59:59Z""#), "malformed_offer", "expired"),
    ];
    let in_request = in_request
        .map(|(path, value, reason, says)| (written(&request_with(path, value), ""), reason, says));
    for (written, reason, says) in in_request.into_iter().chain(in_header) {
        let challenge = asking(written);
        let error = challenge.refusal(&sandbox(), |_| None);
        assert!(challenge.offers(&sandbox()).is_empty(), "{says}");
        assert!(
            error.details["reason"] == reason && error.message.contains(says),
            "{says}: {error}"
        );
    }
}

#[test]
fn of_both_protocols_x402_comes_first_and_a_fee_of_our_own_last() {
    let own_fee = written(&request_with("methodDetails.feePayer", json!(false)), "");
    let mut headers = encoded("payment-required", json!({"x402Version": 2, "accepts": [offer()]}));
    headers.insert("www-authenticate".into(), format!("{own_fee}, {}", written(&request(), "")));
    let order = |headers: &Headers| {
        let offers = Challenge::read(headers, b"").unwrap().offers(&sandbox());
        Vec::from_iter(offers.iter().map(|it| (it.protocol, it.fee_payer.is_some())))
    };

    let all = [(Protocol::X402, true), (Protocol::Mpp, true), (Protocol::Mpp, false)];
    assert_eq!(order(&headers), all);
    headers.insert("payment-required".into(), "broken".into());
    assert_eq!(order(&headers), all[1..]);
}

#[test]
fn a_receipt_names_its_transaction_and_a_problem_its_reason() {
    let id = bs58::encode([7; 64]).into_string();
    let receipt =
        header("payment-receipt", BASE64_URL.encode(json!({"reference": id}).to_string()));
    assert_eq!(Receipt::read(&receipt, b"").transaction, Some(id));
    let problem =
        br#"{"type": "https://paymentauth.org/problems/verification-failed", "detail": "No"}"#;
    assert_eq!(Receipt::read(&Headers::new(), problem).refusal.as_deref(), Some("No"));
}
