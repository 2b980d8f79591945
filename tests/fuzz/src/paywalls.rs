//! MPP's challenges, tools' answers, requests to sign in and catalogues.

#![no_main]

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64_URL, Engine};
use paywall::{Challenge, Entry, Headers, Network, Offer, Protocol, Receipt, ToolResponse};
use serde_json::Value;

const ORIGIN: &str = "https://shop.example";
/// 2026-12-31T12:00:00Z, in milliseconds.
const NOW: i64 = 1_798_718_400_000;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let network = Network::new("devnet", "EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG");
    let text = String::from_utf8_lossy(bytes);

    // The input is a whole header, and then the request in a good one.
    let request = BASE64_URL.encode(bytes);
    let wrapped = format!("Payment id=a, realm=r, method=solana, intent=charge, request={request}");
    for header in [text.to_string(), wrapped] {
        let headers = Headers::from([("www-authenticate".to_owned(), header)]);
        let Ok(challenge) = Challenge::read(&headers, b"") else { continue };
        for offer in challenge.offers(&network) {
            let sent = challenge.payment(&offer, b"signed", "").value;
            let sent: Value =
                serde_json::from_slice(&BASE64_URL.decode(&sent["Payment ".len()..]).unwrap())
                    .unwrap();
            let request = BASE64_URL
                .decode(sent["challenge"]["request"].as_str().unwrap().trim_end_matches('='));
            // A number or a depth that only the seller's reader takes is no fault of ours.
            if let Ok(request) = serde_json::from_slice(&request.unwrap()) {
                check_charge(&request, &offer);
            }
        }
        assert!(is_one_line(&challenge.refusal(&network, |_| None).message, 1000));
    }

    let answer = text.parse::<Value>().ok();
    for answer in answer.into_iter().flat_map(|it| [Ok(it.clone()), Err(it)]) {
        let ToolResponse { status, headers, body, .. } = ToolResponse::new(answer);
        assert!(Receipt::read(&headers, &body).refusal.is_none_or(|it| is_one_line(&it, 201)));
        let challenge = Challenge::read_from_tool(&headers, &body).ok().filter(|_| status == 402);
        for (challenge, offer) in challenge
            .iter()
            .flat_map(|it| it.offers(&network).into_iter().map(move |offer| (it, offer)))
        {
            let sent: Value = challenge.payment(&offer, b"signed", "").value.parse().unwrap();
            if offer.protocol == Protocol::Mpp && sent["challenge"]["request"].is_object() {
                check_charge(&sent["challenge"]["request"], &offer);
            }
        }
    }

    let challenge = Challenge::read(&Headers::new(), bytes).ok();
    if let Some(request) = challenge.and_then(|it| it.sign_in(ORIGIN, &network, NOW)) {
        let text = request.text("WALLET");
        assert!(
            text.starts_with(
                "shop.example wants you to sign in with your Solana account:\nWALLET\n"
            )
        );
        let uri = text.lines().rfind(|line| line.starts_with("URI: ")).unwrap();
        assert_eq!(url::Url::parse(&uri[5..]).unwrap().origin().ascii_serialization(), ORIGIN);
        assert!(text.split('\n').all(|line| is_one_line(line, 2000)));
    }

    for entry in Entry::read_all(bytes).into_iter().flat_map(|(entries, _)| entries) {
        assert!(is_one_line(&entry.url, 2048));
        assert!(entry.challenge.description().text.is_none_or(|it| is_one_line(&it, 501)));
    }
});

/// The request that is echoed asks for this very transfer, and for no other.
fn check_charge(request: &Value, offer: &Offer) {
    let (details, address) =
        (&request["methodDetails"], |it| Value::from(bs58::encode(it).into_string()));
    assert_eq!(request["amount"].as_str().unwrap().parse(), Ok(offer.units));
    assert_eq!(request["recipient"], address(offer.recipient));
    assert!(
        details["splits"].as_array().is_none_or(Vec::is_empty) && details["confidential"] != true
    );
    assert!(details["network"] == "devnet");
    assert_eq!(
        (details["feePayer"] == true).then(|| details["feePayerKey"].clone()),
        offer.fee_payer.map(address)
    );
}

fn is_one_line(text: &str, most_chars: usize) -> bool {
    text.chars().count() <= most_chars && !text.contains(char::is_control)
}
