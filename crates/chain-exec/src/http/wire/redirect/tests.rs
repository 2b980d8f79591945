use super::*;

#[test]
fn a_redirect_may_not_drop_tls_or_turn_inward() {
    for (from, to, refusal) in [
        ("https://a.invalid/", "http://a.invalid/", Some(Refusal::Downgrade)),
        ("http://a.invalid/", "http://127.0.0.1/", Some(Refusal::Inward)),
        ("http://a.invalid/", "http://[::ffff:127.0.0.1]/", Some(Refusal::Inward)),
        ("http://a.invalid/", "http://app.localhost./", Some(Refusal::Inward)),
        ("http://a.invalid/", "https://b.invalid/", None),
    ] {
        let (url, headers) = (from.parse().unwrap(), Default::default());
        let sent = Request { method: Method::GET, url, headers, body: None };
        assert_eq!(follow(&sent, 302, to.parse().unwrap()).err(), refusal, "{to}");
    }
}
