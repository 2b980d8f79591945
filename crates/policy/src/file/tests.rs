use std::time::Duration;

use config_file::Mistake;

use super::*;

const ADDRESS: &str = "9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM";

fn parse(text: &str) -> Result<Policy, Report> {
    Policy::parse("policy.yaml", &text.replace("ADDRESS", ADDRESS), &Assets::with_usdc())
}

#[test]
fn the_starter_is_valid_and_has_the_defaults() {
    let policy = parse(Policy::STARTER).unwrap();

    assert_eq!(policy.session_ttl(), Duration::from_mins(15));
    assert_eq!(policy.duplicate_window(), Duration::from_mins(10));
    assert_eq!(policy.fees.max.to_string(), "0.1 SOL");
}

#[test]
fn ordinary_spellings_give_the_same_policy() {
    let clean = parse("limits:\n- max: 5000 USDC\n  window: 24h\ncontacts: {a@b.c: ADDRESS}\n");
    let typed = [
        "\u{feff}limits:\r\n- max: 5000usdc\r\n  window: 24 hours\r\ncontacts: {A@B.c: ADDRESS}",
        "limits: # café\n- max: '5,000.00 USDC'\n  window: 1d\ncontacts: {a@b.c: ' ADDRESS '}",
    ];
    for text in typed {
        let rules = |policy: Policy| Policy { source: String::new(), ..policy };
        assert_eq!(rules(parse(text).unwrap()), rules(clean.clone().unwrap()), "{text}");
    }
}

#[test]
fn rates_are_read_as_people_write_them() {
    let cases = [
        ("100/min", Some((100, 60))),
        ("5 per hour", Some((5, 3600))),
        ("7 / 10s", Some((7, 10))),
        ("Unlimited", None),
    ];
    for (text, expected) in cases {
        let policy = parse(&format!("{{limits: [], rate_limits: {{payments: {text}}}}}")).unwrap();
        let rate = policy.rate_limits().payments;
        assert_eq!(rate.map(|rate| (rate.count, rate.window.as_secs())), expected);
    }
}

#[test]
fn limits_get_distinct_names() {
    let policy = parse(
        "limits:
          - {max: 1 USDC}
          - {max: 1 SOL}
          - {max: 5 USDC, window: 1d}
          - {max: 9 USDC, window: 7d, name: daily_limit_exceeded}
          - {max: 5 SOL, window: 90s}",
    );

    assert_eq!(
        Vec::from_iter(policy.unwrap().limits.into_iter().map(|limit| limit.name)),
        [
            "per_payment_limit_exceeded",
            "per_payment_limit_exceeded_2",
            "daily_limit_exceeded_2",
            "daily_limit_exceeded",
            "rolling_limit_exceeded",
        ]
    );
}

#[test]
fn no_mistake_becomes_a_rule_that_silently_does_not_apply() {
    let cases = [
        ("", "limits", "required"),
        ("limits: [{window: 1h}]", "limits[0].max", "required"),
        ("limits: [{max: 100}]", "limits[0].max", "`100 USDC`"),
        ("limits: [{max: 1 USD}]", "limits[0].max", "`USD` is not one"),
        ("limits: [{max: 1 SOL, windw: 1h}]", "limits[0].windw", "unknown key"),
        ("limits: [{max: 1 SOL, window: }]", "limits[0].window", ""),
        ("limits: [{max: 1 SOL, window: -1h}]", "limits[0].window", "negative"),
        ("limits: [{max: 1 SOL, window: 0s}]", "limits[0].window", "longer than zero"),
        ("limits: [{max: 1 SOL, name: a}, {max: 2 SOL, name: a}]", "limits[1].name", "another"),
        ("limits: [{max: 1 SOL, name: frozen}]", "limits[0].name", "Bursar's own"),
        ("limits: [{max: 1 SOL, when: {agent: ' '}}]", "limits[0].when.agent", "must be a name"),
        ("limits: [{max: 1 SOL, when: {tool: ''}}]", "limits[0].when.tool", ""),
        (
            r#"{limits: [], approvals: [{above: 1 SOL, approvers: [a, "b\tc"], quorum: 2}]}"#,
            "approvals[0].approvers[1]",
            "must be a name",
        ),
        ("{limits: [], version: 2}", "version", "1"),
        ("{limits: [], fees: {max: 1 USDC}}", "fees.max", "must be in SOL"),
        ("{limits: [], contacts: {bob: nope}}", "contacts.bob", "must be a Solana address"),
        ("{limits: [], contacts: {bob: 7}}", "contacts.bob", "must be a string"),
        ("{limits: [], contacts: {bob: ADDRESS, Bob: ADDRESS}}", "contacts.Bob", "twice"),
        ("{limits: [], aprovals: []}", "aprovals", "did you mean `approvals`"),
        ("limits: [{max: 1 SOL, each: agnet}]", "limits[0].each", "`agent`"),
        ("limits: [{max: 1 SOL, window: monthly}]", "limits[0].window", "did you mean `month`"),
        ("limits: [{max: 1 SOL, when: {agent: []}}]", "limits[0].when.agent", ""),
        ("limits: [{max: 1 SOL, when: {recipient: bob}}]", "limits[0].when.recipient", "contacts"),
        ("limits: [{max: 1 SOL, when: {host: ['a.b:80']}}]", "limits[0].when.host[0]", "port"),
        ("{limits: [], timezone: Europe/Berln}", "timezone", "did you mean `Europe/Berlin`"),
        ("{limits: [], recipients: {deny: [bob]}}", "recipients.deny[0]", "contacts"),
        ("{limits: [], approvals: [{above: 1 SOL, quorum: 2}]}", "approvals[0].quorum", "never"),
        (
            "{limits: [], approvals: [{above: 1 SOL, approvers: [a, A], quorum: 2}]}",
            "approvals[0].quorum",
            "never",
        ),
        ("{limits: [], rate_limits: {payments: 100}}", "rate_limits.payments", "`100/min`"),
        ("{limits: [], rate_limits: none}", "rate_limits", "`unlimited`"),
        ("{limits: [], max_purchase: [1 SOL, 2 SOL]}", "max_purchase[1]", "second"),
    ];
    for (text, field, problem) in cases {
        let report = parse(text).unwrap_err();
        let [mistake] = report.mistakes() else { panic!("{report}") };
        assert_eq!(mistake.field(), field, "{text}");
        assert!(report.to_string().contains(problem), "{report}");
    }
}

#[test]
fn every_mistake_is_reported_with_its_line() {
    let report = parse("limits:\n  - max: $5\n    window: soon\nsesion_ttl: 1m\n").unwrap_err();

    assert_eq!(Vec::from_iter(report.mistakes().iter().map(Mistake::line)), [2, 3, 4]);
}
