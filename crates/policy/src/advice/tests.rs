use super::*;
use crate::Assets;

#[test]
fn warns_of_what_leaves_money_unguarded() {
    let cases: [(&str, &[&str]); 3] = [
        (Policy::STARTER, &[]),
        ("limits: [{max: 1 SOL}]", &["SOL has no limit with a window", "SOL has no approval"]),
        ("{limits: [{max: 1 SOL, window: 1d}], approvals: [{above: 1 SOL}]}", &["never applies"]),
    ];
    for (text, expected) in cases {
        let document = Document::parse("policy.yaml", text).unwrap();
        let policy = Policy::from_document(&document, &Assets::with_usdc()).unwrap();
        let report = policy.advice(&document);

        assert!(!report.has_errors() && report.mistakes().len() == expected.len(), "{report}");
        assert!(expected.iter().all(|text| report.to_string().contains(text)), "{report}");
    }
}

/// The warnings for `limits` under an approval rule, with `rest` as further keys.
fn problems(limits: &str, rest: &str) -> Vec<String> {
    let text = format!("limits: [{limits}]\napprovals: [{{above: 1 SOL}}]\n{rest}");
    let document = Document::parse("policy.yaml", &text).unwrap();
    let policy = Policy::from_document(&document, &Assets::with_usdc()).unwrap();
    let report = policy.advice(&document);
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
