use super::*;

#[test]
fn reads_the_terms() {
    let memo = "é".repeat(128);
    let offers = offering(&[offer_with("extra.memo", json!(memo))]).offers(&sandbox());

    let [offer] = &offers[..] else { panic!("{offers:?}") };
    assert_eq!(offer.currency, crate::Currency::Mint([1; 32]));
    assert_eq!((offer.recipient, offer.fee_payer), ([2; 32], Some([3; 32])));
    assert_eq!((offer.units, &offer.memo), (1000, &Some(memo)));
}

#[test]
fn takes_what_changes_nothing() {
    let cases = [
        ("extra.memo", json!("")),
        ("extra.memo", json!(null)),
        ("extra.splits", json!([])),
        ("extra.transactionVersions", json!(["legacy", 0, 1])),
        ("extra.paymentFlow", json!("authorization")),
        ("extra.assetTransferMethod", json!("default")),
        ("extra.recentBlockhash", json!("a hint")),
    ];
    for (path, value) in cases {
        let offers = offering(&[offer_with(path, value)]).offers(&sandbox());
        assert!(matches!(&offers[..], [offer] if offer.memo.is_none()), "{path}");
    }
}

#[test]
fn says_why_an_offer_cannot_be_paid() {
    let (malformed, feature) = ("malformed_offer", "unsupported_feature");
    let cases = [
        ("network", json!("eip155:8453"), "other_network", "`eip155:8453`, and the wallet is on"),
        ("network", json!(null), malformed, "names no network"),
        ("scheme", json!("upto"), "unsupported_scheme", "`upto`"),
        ("scheme", json!("batch-settlement"), "unsupported_scheme", "`batch-settlement`"),
        ("amount", json!("0"), malformed, "amount `0` is zero"),
        ("amount", json!("0.01"), malformed, "not a whole number"),
        ("amount", json!("+1"), malformed, "not a whole number"),
        ("amount", json!(1000), malformed, "amount `1000` is not a string"),
        ("amount", json!("18446744073709551616"), malformed, "more than a token account"),
        ("asset", json!("SOL"), malformed, "asset `SOL` is not an address"),
        ("payTo", json!("1".repeat(33)), malformed, "is not an address"),
        ("payTo", json!("a\n`b"), malformed, r"recipient `a\n'b` is not"),
        ("payTo", json!(null), malformed, "recipient is missing"),
        ("extra", json!(null), "missing_fee_payer", "no fee payer"),
        ("extra", json!({}), "missing_fee_payer", "no fee payer"),
        ("extra.feePayer", json!("me"), malformed, "fee payer `me`"),
        ("extra.memo", json!("é".repeat(129)), malformed, "258 bytes, and the limit is 256"),
        ("extra.memo", json!(7), malformed, "memo `7` is not a string"),
        ("extra.splits", json!([{}]), feature, "split"),
        ("extra.splits", json!({}), feature, "split"),
        ("extra.transactionVersions", json!([1]), feature, "version other than 0"),
        ("extra.paymentFlow", json!("escrow"), feature, "flow `escrow`"),
        ("extra.assetTransferMethod", json!("permit"), feature, "method `permit`"),
    ];
    for (path, value, reason, message) in cases {
        let challenge = offering(&[offer_with(path, value)]);
        let error = challenge.refusal(&sandbox(), |_| None);
        assert_eq!(challenge.offers(&sandbox()), [], "{path}");
        assert_eq!(error.details["reason"], reason, "{error}");
        assert!(error.message.contains(message), "{error}");
        assert!(error.details["offered"][0]["problem"].as_str().unwrap().contains(message));
    }
    assert_eq!(offering(&[]).refusal(&sandbox(), |_| None).details["reason"], "no_offers");
}

#[test]
fn an_offer_that_can_be_read_in_two_ways_is_not_paid() {
    let plain = offer().to_string();
    let cases = [
        plain.replace(r#""amount""#, r#""amount":"1","amount""#),
        plain.replace(r#""amount""#, r#""\u0061mount":"1","amount""#),
        plain.replace(r#""feePayer""#, r#""memo":"a","memo":null,"feePayer""#),
    ];
    for twofold in cases {
        let challenge = read(format!(r#"{{"x402Version":2,"accepts":[{twofold},{plain}]}}"#));
        assert_eq!(challenge.offers(&sandbox()), offering(&[offer()]).offers(&sandbox()));
    }

    // `serde_json::Value` reads this as the offer inside the string.
    let wrapped = json!({ "$serde_json::private::RawValue": plain });
    let body = format!(r#"{{"x402Version":2,"accepts":[{wrapped}]}}"#);
    let error = Challenge::read(&Headers::new(), body.as_bytes()).unwrap_err();
    assert_eq!(error.details["reason"], "malformed_challenge");
}

#[test]
fn a_cluster_answers_to_its_own_names() {
    let mainnet_hash = "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d";
    let (mainnet, own) = (format!("solana:{}", &mainnet_hash[..32]), address(9));
    let own_id = format!("solana:{}", &own[..32]);
    let ids = [&mainnet, "solana", DEVNET, "solana-devnet", "solana-testnet", &own_id];
    let challenge = offering(&ids.map(|id| offer_with("network", json!(id))));
    let cases: [(&str, &str, &[&str]); 6] = [
        ("mainnet-beta", mainnet_hash, &[&mainnet, "solana"]),
        ("devnet", "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG", &[DEVNET, "solana-devnet"]),
        ("testnet", "4uhcVJyU9pJkvQyS88uRDiswHXSCkY3zQawwpjk2NsNY", &["solana-testnet"]),
        ("sandbox", &own, &[DEVNET, "solana-devnet", &own_id]),
        ("localnet", &own, &[DEVNET, "solana-devnet", &own_id]),
        ("localnet", mainnet_hash, &[DEVNET, "solana-devnet"]),
    ];
    for (name, genesis, expected) in cases {
        let offers = challenge.offers(&Network::new(name, genesis));
        assert_eq!(offers.iter().map(|it| &it.network).collect::<Vec<_>>(), expected, "{name}");
    }
}

#[test]
fn paying_before_the_work_comes_last() {
    let upfront = offer_with("extra.paymentFlow", json!("upfront"));
    let offers = offering(&[upfront, offer_with("amount", json!("7"))]).offers(&sandbox());

    assert_eq!(offers.iter().map(|offer| offer.units).collect::<Vec<_>>(), [7, 1000]);
}

#[test]
fn a_refusal_speaks_of_the_nearest_offer_and_lists_all() {
    let far = offer_with("network", json!("n".repeat(5000)));
    let challenge = offering(&[far, offer(), json!(7), offer_with("scheme", json!("upto"))]);

    let error = challenge.refusal(&sandbox(), |_| Some("its asset is not listed".to_owned()));
    let expected =
        "None of the seller's 4 offers can be paid; the nearest: its asset is not listed";
    assert_eq!(error.message, expected);
    assert_eq!(error.details["reason"], "offer_declined");
    assert_eq!(error.details["offered"][0]["network"], format!("{}…", "n".repeat(80)));
    assert_eq!(error.details["offered"][2]["problem"], "it is not a JSON object");

    let payable = json!({
        "scheme": "exact", "network": DEVNET, "asset": address(1), "amount": "1000",
        "recipient": address(2),
    });
    assert_eq!(challenge.offered(&sandbox(), |_| None)[1], payable);
}
