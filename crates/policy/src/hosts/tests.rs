use crate::{Assets, Policy};

#[test]
fn a_wildcard_never_leads_inside() {
    let allows = |pattern: &str, host, address: &str| {
        let text = format!("{{limits: [], hosts: {{allow: ['{pattern}']}}}}");
        let policy = Policy::parse("p", &text, &Assets::default()).unwrap();
        policy.allows_host(host, address.parse().ok())
    };
    let cases = [
        ("API.example.com", "api.Example.com.", "", true),
        ("*.example.org", "a.b.example.org", "203.0.113.9", true),
        ("*.example.org", "example.org", "", false),
        ("*.example.org", "badexample.org", "", false),
        ("*.example.org", "a.example.org", "10.0.0.1", false),
        ("*.example.org", "a.example.org", "::ffff:127.0.0.1", false),
        ("*", "[::1]", "", false),
        ("*", "localhost", "", false),
        ("*", "100.64.0.1", "", false),
        ("*", "a.example.org", "64:ff9b::c0a8:1", false),
        ("127.0.0.1", "127.0.0.1", "127.0.0.1", true),
    ];
    for (pattern, host, address, expected) in cases {
        assert_eq!(allows(pattern, host, address), expected, "{pattern} {host} {address}");
    }
}
