use serde_json::json;

use crate::{Assets, Policy, Subject, Timestamp};

#[test]
fn a_key_keeps_its_spelling_and_one_of_format_1_is_read_as_it() {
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
        format!(r#"["SOL",null,{all},null]"#),
        format!(r#"["SOL",{{"millis":604800000}},{all},null]"#),
        format!(r#"["SOL",{{"period":"month","zone":"Europe/Berlin"}},{some},2000000000]"#),
        format!(r#"["fees",{{"millis":86400000}},{all},null]"#),
    ];
    let in_format_1 = [
        format!(r#"["SOL","in total",{all},null]"#),
        format!(r#"["SOL","in 7 days",{all},null]"#),
        format!(r#"["SOL","in a calendar month (Europe/Berlin)",{some},2000000000]"#),
        format!(r#"["fees","in 24 hours",{all},null]"#),
    ];
    assert_eq!(keys, expected);
    for stored in [in_format_1, expected] {
        let subject: Subject = serde_json::from_value(json!({"exceeding": stored})).unwrap();
        assert_eq!(subject.exceeding, keys);
    }
}
