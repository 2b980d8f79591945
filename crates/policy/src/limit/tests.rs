use crate::{Assets, Policy, Timestamp};

#[test]
fn a_stored_key_keeps_its_spelling() {
    let text = "
timezone: Europe/Berlin
limits:
  - {max: 1 SOL, window: total}
  - {max: 1 SOL, window: 7d}
  - {max: 2 SOL, window: month, each: agent, when: {agent: a*, tool: t}, on_exceed: approve}
";
    let policy = Policy::parse("p", text, &Assets::default()).unwrap();
    let keys = Vec::from_iter(policy.budgets(Timestamp::from_millis(0)).map(|it| it.1.key));

    let all = r#"{"each":null,"agents":[],"recipients":[],"hosts":[],"tools":[]}"#;
    let some = r#"{"each":"agent","agents":["a*"],"recipients":[],"hosts":[],"tools":["t"]}"#;
    let expected = [
        format!(r#"["SOL","in total",{all},null]"#),
        format!(r#"["SOL","in 7 days",{all},null]"#),
        format!(r#"["SOL","in a calendar month (Europe/Berlin)",{some},2000000000]"#),
        format!(r#"["fees","in 24 hours",{all},null]"#),
    ];
    assert_eq!(keys, expected);
}
