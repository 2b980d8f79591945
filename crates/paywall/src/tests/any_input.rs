use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::value::RawValue;

use super::*;
use crate::Receipt;

const PATHS: &[&str] = &[
    "scheme",
    "network",
    "amount",
    "asset",
    "payTo",
    "other",
    "extra",
    "extra.feePayer",
    "extra.memo",
    "extra.splits",
    "extra.paymentFlow",
    "extra.transactionVersions",
];

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        "[0-9]{0,22}|[1-9a-k]{42,45}|(?s:.{0,300})".prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("info|id|.{0,3}", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Uses all of the interface on `bytes`, sent in each place that a seller can put them.
fn check(bytes: &[u8]) {
    let (base64, text) = (BASE64_STANDARD.encode(bytes), String::from_utf8_lossy(bytes));
    let names = ["payment-required", "payment-response", "www-authenticate", "other"];
    for headers in names.iter().flat_map(|name| [header(name, &base64), header(name, &*text)]) {
        let refusal = Receipt::read(&headers, bytes).refusal.unwrap_or_default();
        assert!(refusal.chars().count() <= 201);

        let error = match Challenge::read(&headers, bytes) {
            Ok(challenge) => {
                challenge.offers(&sandbox()).iter().for_each(|it| check_echo(&challenge, it));
                challenge.refusal(&sandbox(), |_| None)
            }
            Err(error) => error,
        };
        assert!(error.details["reason"].is_string() && error.details["offered"].is_array());
        assert!(error.message.len() < 1000 && !error.message.contains(char::is_control));
    }
}

/// The seller is told of the very terms that the caller was.
fn check_echo(challenge: &Challenge, offer: &crate::Offer) {
    let sent = decoded(&challenge.payment(offer, b"wire", ID));
    let sent: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(&sent).unwrap();
    let accepted: Value = serde_json::from_str(sent["accepted"].get()).unwrap();
    assert_eq!(accepted["amount"].as_str().unwrap().parse(), Ok(offer.units));
    assert_eq!(accepted["payTo"], bs58::encode(offer.recipient).into_string());
    let asset = crate::wire::base58(accepted["asset"].as_str().unwrap());
    assert_eq!(offer.currency, crate::Currency::Mint(asset.unwrap()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(402), ..Default::default() })]

    #[test]
    fn any_bytes(bytes in prop::collection::vec(any::<u8>(), 0..200)) {
        check(&bytes);
    }

    #[test]
    fn any_value_in_any_field(
        path in prop::sample::select(PATHS),
        value in any_json(),
        other in any_json(),
    ) {
        let challenge = json!({
            "x402Version": 2, "accepts": [offer_with(path, value), other], "error": other,
            "resource": other, "extensions": { "payment-identifier": other },
        });
        check(challenge.to_string().as_bytes());
    }

    #[test]
    fn any_damage(edits in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4)) {
        let mut bytes = json!({ "x402Version": 2, "accepts": [offer()] }).to_string().into_bytes();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        check(&bytes);
    }
}
