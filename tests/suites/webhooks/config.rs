//! Mistakes, secrets and trust.

use super::*;

#[test]
fn check_finds_every_mistake_and_quotes_no_secret() {
    let lines = [
        ("webhooks:", ""),
        ("- {url: 'ftp://a.test/T0K3NinThePath', format: slack}", "webhooks[0].url"),
        ("- {url: 'https://b.test'}", "webhooks[1]"),
        ("- {url: 'https://c.test', secret: '${WEAK}'}", "webhooks[2].secret"),
        ("- {url: '${HOOK_URL}', format: slack, events: [paid]}", "webhooks[3].events[0]"),
        ("- {url: '${HOOK_URL}', format: slack}", "webhooks[4].url"),
        ("- {url: 'https://d.test', secret: '${HOOK_SECRET}', format: xml}", "webhooks[5].format"),
        ("console_url: console.test", "console_url"),
        ("low_balance:", ""),
        ("- 5", "low_balance[0]"),
        ("- 1 SOL", ""),
        ("- 2 SOL", "low_balance[2]"),
    ];
    let desk = Desk::with(&lines.map(|(line, _)| line).join("\n"), accept);
    let bursar = desk.bursar().env("WEAK", "hunter2hunter2");
    let report: Value = serde_json::from_str(&bursar.run(&["check", "--json"]).stdout).unwrap();

    let errors = report["mistakes"].items().iter().filter(|it| it["severity"] == "error");
    let found = errors.map(|it| (it["line"].as_u64().unwrap(), it["field"].text()));
    let expected = (1..).zip(lines.map(|(_, field)| field)).filter(|(_, it)| !it.is_empty());
    assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    let text = bursar.run(&["check"]).exits(1).stdout;
    assert!(!text.contains(PATH_KEY) && !text.contains("hunter2"), "{text}");

    for slip in [format!("secret: {KEY}"), format!("secert: {KEY}"), "secret: hunter2".into()] {
        desk.project
            .configure("bursar.yaml", &format!("webhooks:\n- url: ${{HOOK_URL}}\n  {slip}"));
        let text = desk.bursar().run(&["check"]).stdout;
        assert!(text.contains(":3"), "{text}");
        assert!(!text.contains(KEY) && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn trust_shows_a_receivers_host_and_neither_its_path_nor_a_secret() {
    let desk = Desk::new();
    let trust = |path: &str, secret: &str| {
        let hook = format!("{{url: 'https://hooks.test/{path}', secret: '{secret}'}}");
        desk.project.configure("bursar.yaml", &format!("webhooks: [{hook}]"));
        let output = desk.bursar().run(&["trust", "--yes"]);
        let text = format!("{}{}", output.stdout, output.stderr);
        assert!(!text.contains(KEY) && !text.contains(PATH_KEY), "{text}");
        output
    };
    trust(PATH_KEY, KEY).exits(1).says(&["Nothing was trusted"]);
    trust(PATH_KEY, "${HOOK_SECRET}").exits(0).says(&["https://hooks.test/[hidden "]);
    let changed = trust(&format!("{PATH_KEY}2"), "${HOOK_SECRET}").exits(0);
    changed.says(&["-webhooks: [", "+webhooks: ["]);
}

#[test]
fn a_receiver_that_is_not_trusted_gets_nothing() {
    let desk = Desk::new();
    desk.run(&["trust", "--yes"]);
    let intruder = Upstream::new(accept);
    let config = format!("webhooks: [{{url: '{}', format: slack}}]", intruder.url());
    desk.project.configure("bursar.yaml", &config);
    desk.pay("1 USDC");

    assert_eq!(desk.told().each("type"), ["payment.settled"]);
    assert_eq!(intruder.requests().len(), 0);
    desk.diagnosis().assert_has(json!({"status": "ok"}));
}
