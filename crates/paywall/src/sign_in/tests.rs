use serde_json::{Value, json};

use super::*;

const CHAIN: &str = "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1";

fn read(changes: &Value, chain: &str) -> Option<SignIn> {
    let mut info = json!({
        "domain": "shop.test:8443", "uri": "https://shop.test:8443/a", "version": "1",
        "nonce": "n0", "issuedAt": "2027-01-01T00:00:00.000Z",
    });
    changes.as_object()?.iter().for_each(|(key, value)| info[key] = value.clone());
    let extension =
        json!({"info": info, "supportedChains": [{"chainId": chain, "type": "ed25519"}]});
    let (extension, now) =
        (Object::parse(extension.to_string()).ok()?, "2027-01-01T00:00:01Z".parse().ok()?);
    SignIn::read(&extension, "https://shop.test:8443", &Network::new("devnet", "x"), now)
}

#[test]
fn the_text_is_the_specifications_and_soon_expires() {
    let more = json!({"statement": "Hello", "resources": ["https://shop.test:8443/b"], "expirationTime": "2037-01-01T00:00:00Z"});
    let expected = "shop.test:8443 wants you to sign in with your Solana account:\nADDRESS\n\nHello\n\n\
        URI: https://shop.test:8443/a\nVersion: 1\nChain ID: EtWTRABZaYq6iMfeYKouRu166VU2xqa1\nNonce: n0\n\
        Issued At: 2027-01-01T00:00:00.000Z\nExpiration Time: 2027-01-01T00:05:01.000Z\n\
        Resources:\n- https://shop.test:8443/b";
    assert_eq!(read(&more, CHAIN).unwrap().text("ADDRESS"), expected);
}

#[test]
fn nothing_is_signed_that_could_serve_elsewhere_or_later() {
    assert!(read(&json!({}), CHAIN).is_some());
    assert!(read(&json!({}), "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp").is_none());
    for changes in [
        json!({"domain": "shop.test"}),
        json!({"domain": "bank.test"}),
        json!({"uri": "https://shop.test:8443@bank.test/"}),
        json!({"uri": "http://shop.test:8443/a"}),
        json!({"resources": ["https://shop.test:84430/"]}),
        json!({"statement": "Hello\n\nURI: https://bank.test"}),
        json!({"nonce": "n0\u{2028}"}),
        json!({"issuedAt": "2027-01-02T00:00:00Z"}),
        json!({"expirationTime": "never"}),
        json!({"version": "2"}),
    ] {
        assert!(read(&changes, CHAIN).is_none(), "{changes}");
    }
}
