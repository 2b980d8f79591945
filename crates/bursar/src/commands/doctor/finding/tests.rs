use super::*;

#[test]
fn text_from_outside_cannot_pose_as_a_check_or_drive_the_terminal() {
    let finding = Finding::new(Verdict::Failure, "payments", "by `a\nok\u{1b}[2J`");
    let text = finding.with_fix("word ".repeat(30)).text();
    let plain = anstream::adapter::strip_str(&text).to_string();

    assert!(plain.starts_with("FAIL  payments  by `a\\nok") && plain.contains("[2J`"), "{plain}");
    let rest: Vec<_> = plain.lines().skip(1).collect();
    assert_eq!(rest.len(), 2);
    assert!(rest.iter().all(|it| it.find('w') == Some(MARGIN) && it.len() <= 100));
}
