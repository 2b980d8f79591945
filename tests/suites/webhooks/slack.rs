//! Messages for people.

use super::*;

const SLACK: &str = "webhooks: [{url: '${HOOK_URL}', format: slack}]\n";

#[test]
fn a_request_links_to_the_console_and_an_agents_words_stay_words() {
    let desk = Desk::with(&format!("{SLACK}console_url: https://console.test"), accept);
    let mut invoice = payment("101 USDC", stranger(), "one");
    invoice["purpose"] = "<!channel> *urgent* <https://evil.test|Review> & more".into();
    let waiting = desk.project.call("x402_pay", invoice).result();

    let message = &desk.told()[0];
    let link = format!("<https://console.test/approvals/{}|", waiting["approval_token"].text());
    assert!(message["text"].text().starts_with("Approval needed: 101 USDC to "), "{message}");
    assert!(message["text"].text().contains(&link), "{message}");
    assert!(!message["text"].text().contains("urgent"), "{message}");
    let texts = message["blocks"].items().iter().map(|block| &block["text"]);
    let quotes = Vec::from_iter(texts.filter(|it| it.to_string().contains("urgent")));
    let words = "The purpose, in the agent's own words, unchecked: \
                 “&lt;!channel&gt; *urgent* &lt;https[:]//evil.test|Review&gt; &amp; more”";
    assert_eq!(quotes, [&json!({"type": "plain_text", "text": words, "emoji": false})]);
}

#[test]
fn without_a_console_it_gives_the_command() {
    let desk = Desk::with(SLACK, accept);
    let token = desk.pay("101 USDC")["approval_token"].text().to_owned();
    desk.run(&["reject", &token, "--as", "ops"]);
    desk.run(&["freeze"]);

    let told = desk.told();
    let [asked, rejected, frozen] = told.each("text")[..] else { panic!("{told}") };
    assert!(asked.ends_with(&format!("`bursar approve {token}`")), "{asked}");
    assert!(rejected.starts_with("Rejected: 101 USDC"), "{rejected}");
    assert_eq!(frozen, "Payments are frozen");
}
