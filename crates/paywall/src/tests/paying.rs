use super::*;

fn pay(challenge: &Challenge) -> Header {
    challenge.payment(&challenge.offers(&sandbox())[0], b"wire", ID)
}

fn sent(header: &Header) -> Value {
    serde_json::from_str(&decoded(header)).unwrap()
}

#[test]
fn a_long_description_is_echoed_only_as_far_as_facilitators_take_it() {
    for (given, echoed) in [
        ("é".repeat(500), "é".repeat(500)),
        ("é".repeat(501), "é".repeat(500)),
        (format!("a{}", "🌧".repeat(250)), format!("a{}", "🌧".repeat(249))),
    ] {
        let resource = |description| json!({"url": "https://a.test/", "description": description});
        let challenge =
            json!({"x402Version": 2, "resource": resource(given), "accepts": [offer()]});
        assert_eq!(sent(&pay(&read(challenge)))["resource"], resource(echoed));
    }
}

#[test]
fn pays_in_the_version_that_was_asked() {
    let (resource, payload) =
        (json!({ "url": "https://a.test/" }), json!({"transaction": "d2lyZQ=="}));
    let header =
        pay(&read(json!({ "x402Version": 2, "resource": resource, "accepts": [offer()] })));
    assert_eq!(header.name, "payment-signature");
    assert_eq!(
        sent(&header),
        json!({ "x402Version": 2, "resource": resource, "accepted": offer(), "payload": payload })
    );
    assert_eq!(format!("{header:?}"), r#"Header { name: "payment-signature", .. }"#);

    let mut old = offer_with("network", json!("solana-devnet"));
    old["maxAmountRequired"] = json!("5");
    let body = json!({ "x402Version": 1, "accepts": [old] }).to_string();
    let challenge = Challenge::read(&Headers::new(), body.as_bytes()).unwrap();
    assert_eq!(challenge.offers(&sandbox())[0].units, 5);
    assert_eq!(pay(&challenge).name, "x-payment");
    assert_eq!(
        sent(&pay(&challenge)),
        json!({"x402Version": 1, "scheme": "exact", "network": "solana-devnet", "payload": payload})
    );
}

#[test]
fn echoes_byte_for_byte_what_parsing_would_change() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let odd = format!(r#"{{"n": 123456789012345678901234567890.10, "s":"\ud800", "d":{deep}}}"#);
    let offer = offer().to_string().replace(r#""scheme""#, &format!(r#""odd":{odd}, "scheme""#));
    let extensions = format!(r#"{{"odd":{odd},"payment-identifier":{{"info":{{}}}}}}"#);
    let challenge = read(format!(
        r#"{{"x402Version":2,"resource":{odd},"accepts":[{offer}],"extensions":{extensions}}}"#
    ));

    let sent = decoded(&pay(&challenge));
    assert!(sent.contains(&offer) && sent.contains(ID));
    assert_eq!(sent.matches(&odd).count(), 3);
}

#[test]
fn adds_an_identifier_only_where_one_is_asked_for() {
    let asking = |info| json!({ "payment-identifier": { "info": info, "schema": {} } });
    let cases = [
        (asking(json!({ "required": true })), Some(asking(json!({ "required": true, "id": ID })))),
        (asking(json!({ "id": "the seller's own" })), None),
        (asking(json!(7)), None),
        (json!({ "bazaar": { "info": {} } }), None),
    ];
    for (offered, changed) in cases {
        let challenge =
            read(json!({"x402Version": 2, "accepts": [offer()], "extensions": offered}));
        assert_eq!(sent(&pay(&challenge))["extensions"], changed.unwrap_or(offered));
    }
}
