use super::*;
use crate::Assets;

#[test]
fn warns_of_what_leaves_money_unguarded() {
    let cases: [(&str, &[&str]); 9] = [
        (Policy::STARTER, &[]),
        ("{limits: [], approvals: [{above: 1 SOL, approvers: 'a, b'}]}", &["write `[a, b]`"]),
        ("limits: [{max: 1 SOL, window: 1m, on_exceed: approve}]", &["is in minutes"]),
        ("limits: [{max: 1 SOL, window: 3 m, on_exceed: approve}]", &["`90d`"]),
        ("limits: [{max: 1 SOL}]", &["SOL has no limit with a window", "SOL has no approval"]),
        (
            "limits: [{max: 1 SOL, window: 1d, on_exceed: approve, when: {tool: tpi}}]",
            &["no tool is named `tpi`"],
        ),
        ("{limits: [{max: 1 SOL, window: 1d}], approvals: [{above: 1 SOL}]}", &["never applies"]),
        (
            "limits: [{max: 1 SOL, window: 1d, on_exceed: approve, when: {agent: 'a, b'}}]",
            &["write `[a, b]`"],
        ),
        (
            "hosts: {allow: [api.example.com, '*.example.org']}
limits: [{max: 1 SOL, window: 1d, on_exceed: approve,
  when: {host: [api.exmaple.com, '*.com', a.example.org]}}]",
            &["did you mean `api.example.com`"],
        ),
    ];
    for (text, expected) in cases {
        let document = Document::parse("policy.yaml", text).unwrap();
        let policy = Policy::from_document(&document, &Assets::with_usdc()).unwrap();
        let report = policy.advice(&document, &["tip"]);

        assert!(!report.has_errors() && report.mistakes().len() == expected.len(), "{report}");
        assert!(expected.iter().all(|text| report.to_string().contains(text)), "{report}");
    }
}

/// The warnings for `limits` under an approval rule, with `rest` as further keys.
fn problems(limits: &str, rest: &str) -> Vec<String> {
    let text = format!("limits: [{limits}]\napprovals: [{{above: 1 SOL}}]\n{rest}");
    let document = Document::parse("policy.yaml", &text).unwrap();
    let policy = Policy::from_document(&document, &Assets::with_usdc()).unwrap();
    let report = policy.advice(&document, &["x402_pay", "x402_initialize_payment", "payment"]);
    report.mistakes().iter().map(|it| it.problem().to_owned()).collect()
}

#[test]
fn warns_of_payments_that_fall_in_no_budget() {
    let cases = [
        ("{max: 2 SOL}, {max: 9 SOL, window: 1d, when: {agent: a}}", "", true),
        ("{max: 2 SOL}, {max: 9 SOL, window: 1d, each: host}", "", true),
        ("{max: 9 SOL, window: 1d, each: recipient}", "", true),
        ("{max: 9 SOL, window: 1d, each: recipient}", "recipients: {new: approve}", false),
        ("{max: 2 SOL}, {max: 9 SOL, window: 1d, each: agent}", "", false),
        ("{max: 2 SOL, when: {agent: ab}}, {max: 9 SOL, window: 1d, when: {agent: a*}}", "", false),
        ("{max: 2 SOL, when: {agent: a*}}, {max: 9 SOL, window: 1d, when: {agent: ab}}", "", true),
    ];
    for (limits, rest, warns) in cases {
        let warning = warns.then_some("SOL has no limit with a window on all its payments");
        assert_eq!(problems(limits, rest), warning.as_slice(), "{limits} {rest}");
    }
}

#[test]
fn warns_of_a_limit_that_the_other_way_to_pay_gets_around() {
    let cases = [
        ("x402_pay", Some("x402_initialize_payment")),
        ("x402.initialize_payment", Some("x402_pay")),
        ("[x402_pay, x402_initialize_payment]", None),
        ("[x402_pay, payment]", None),
    ];
    for (tools, open) in cases {
        let narrow = format!("{{max: 2 SOL, window: 1d, when: {{tool: {tools}}}}}");
        let warning = open.map(|it| format!("leaves out `{it}`, which makes the same payments"));
        let with_wide = format!("{narrow}, {{max: 9 SOL, window: 1d}}");
        assert_eq!(problems(&with_wide, ""), warning.as_slice(), "{tools}");
        assert!(problems(&narrow, "").is_empty(), "{tools}");
    }
}
