//! Challenges, payments and receipts inside MCP.

use super::*;
use crate::{Receipt, ToolResponse};

#[test]
fn each_form_of_challenge_is_paid_under_its_protocols_key() {
    let x402 = json!({"x402Version": 2, "accepts": [offer()]});
    let charge =
        json!({"id": "a", "method": "solana", "intent": "charge", "request": charges::request()});
    let mpp = json!({"challenges": [charge]});
    let text = json!([{"type": "text", "text": x402.to_string()}]);
    let (of_x402, of_mpp) = (
        ("x402/payment", "accepted", offer()),
        ("org.paymentauth/credential", "challenge", charge),
    );
    for (answer, (key, member, echo)) in [
        (Ok(json!({"isError": true, "structuredContent": x402})), &of_x402),
        (Ok(json!({"isError": true, "content": text})), &of_x402),
        (Err(json!({"code": 402, "data": x402})), &of_x402),
        (Err(json!({"code": -32042, "data": mpp})), &of_mpp),
        (Ok(json!({"isError": true, "_meta": {"org.paymentauth/payment-required": mpp}})), &of_mpp),
    ] {
        let ToolResponse { status, headers, body } = ToolResponse::new(answer);
        let challenge = Challenge::read_from_tool(&headers, &body).unwrap();
        let payment = challenge.payment(&challenge.offers(&sandbox())[0], b"signed", ID);
        assert_eq!((status, &*payment.name), (402, *key));
        assert_eq!(&payment.value.parse::<Value>().unwrap()[member], echo);
    }
}

#[test]
fn what_only_resembles_a_challenge_is_none() {
    let quoted = json!({"structuredContent": {"x402Version": 2, "accepts": [offer()]}});
    let elicitation = json!({"code": -32042, "data": {"elicitations": []}});
    assert_eq!(ToolResponse::new(Ok(quoted)).status, 200);
    assert_eq!(ToolResponse::new(Err(elicitation)).status, 500);
    assert_eq!(ToolResponse::new(Err(json!({"code": -32602}))).status, 400);
    assert_eq!(ToolResponse::new(Ok(json!({"resultType": "input_required"}))).status, 400);
}

#[test]
fn a_receipt_leaves_the_result_and_names_its_transaction() {
    let id = bs58::encode([7; 64]).into_string();
    for meta in [
        json!({"x402/payment-response": {"transaction": id}}),
        json!({"org.paymentauth/receipt": {"reference": id}}),
    ] {
        let response = ToolResponse::new(Ok(json!({"content": [], "_meta": meta})));
        assert_eq!(response.body, br#"{"content":[]}"#);
        assert_eq!(Receipt::read(&response.headers, b"").transaction.as_ref(), Some(&id));
    }
}
