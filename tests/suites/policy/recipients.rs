//! The lists and the rule for strangers judge who gets the money, whatever the agent calls them.

use serde_json::json;
use solana_sdk::pubkey::Pubkey;
use tests::{Json, Project, payment, stranger};

use super::{agent, refused, token_account, waits};
use crate::TEN_USDC_A_DAY;

/// The line of `recipients` in these policies.
const LINE: u32 = 3;

fn project(recipients: &str, contact: Pubkey) -> Project {
    Project::with_policy(&format!(
        "{TEN_USDC_A_DAY}recipients: {recipients}\nduplicate_window: 0s\n\
         contacts: {{vendor@example.com: {contact}, alias: {contact}}}"
    ))
}

fn spellings(project: &Project, contact: Pubkey) -> [String; 5] {
    let account = token_account(project, contact).to_string();
    let (name, alias) = ("VENDOR@example.com".to_owned(), "alias".to_owned());
    [contact.to_string(), format!(" {contact} "), name, alias, account]
}

#[test]
fn a_denied_recipient_is_refused_under_every_spelling() {
    let vendor = stranger();
    for lists in [
        format!("{{deny: [{vendor}]}}"),
        "{deny: [Vendor@Example.com]}".to_owned(),
        format!("{{allow: [{vendor}], deny: [alias]}}"),
    ] {
        let project = project(&lists, vendor);
        let mut client = project.serve();
        for spelling in spellings(&project, vendor) {
            refused(client.pay(payment("1 USDC", spelling, "k")), "recipient_denied", LINE);
        }
        assert_eq!(project.cluster().transactions(), 0);
    }
}

#[test]
fn an_allow_list_admits_its_own_under_every_spelling_and_nobody_else() {
    let (vendor, outsider) = (stranger(), stranger());
    let project = project("{allow: [vendor@example.com], new: deny}", vendor);
    let mut client = project.serve();
    for (key, spelling) in spellings(&project, vendor).iter().enumerate() {
        let session = client.pay(payment("1 USDC", spelling, &key.to_string())).result();
        assert_eq!(session["recipient_address"], vendor.to_string());
    }
    for spelling in [outsider, token_account(&project, outsider)] {
        refused(client.pay(payment("1 USDC", spelling, "k")), "recipient_not_allowed", LINE);
    }
    assert_eq!([vendor, outsider].map(|it| project.cluster().usdc(it)), [5_000_000, 0]);
}

#[test]
fn a_rule_that_names_a_token_account_applies_however_that_account_is_reached() {
    let (project, owner) = (Project::new(), stranger());
    let account = token_account(&project, owner);
    let spellings = [owner.to_string(), account.to_string(), "exchange".to_owned()];
    let write = |rule: &str| {
        let policy = format!("{TEN_USDC_A_DAY}{rule}\ncontacts: {{exchange: {account}}}");
        project.configure("policy.yaml", &policy);
    };
    let mut client = project.serve();

    for (rule, name) in [
        ("recipients: {deny: [exchange]}", "recipient_denied"),
        ("  - {name: cap, max: 1 USDC, when: {recipient: exchange}}", "cap"),
    ] {
        write(rule);
        for spelling in &spellings {
            refused(client.pay(payment("2 USDC", spelling, "k")), name, LINE);
            let plan = json!({"amount": "2 USDC", "recipient": spelling});
            assert_eq!(client.call("x402_estimate_fees", plan).result()["rule"], name);
        }
    }
    assert_eq!(project.cluster().transactions(), 0);

    write("recipients: {allow: [exchange], new: deny}");
    client.pay(payment("1 USDC", "exchange", "a")).result();
    client.pay(payment("2 USDC", owner, "b")).result();
    assert_eq!(project.cluster().usdc(owner), 3_000_000);

    write("  - {name: cap, max: 4 USDC, window: 24h, when: {recipient: exchange}}");
    let error = refused(client.pay(payment("3 USDC", owner, "c")), "cap", LINE);
    assert_eq!(error["details"]["current_spend"], "3 USDC");
    project.bursar().run(&["audit", "verify"]).exits(0);
}

#[test]
fn a_stranger_is_neither_a_contact_nor_paid_before() {
    let (contact, regular, unknown) = (stranger(), stranger(), stranger());
    let project = project("{deny: []}", contact);
    agent(&project, "another").pay(payment("1 USDC", regular, "a")).result();
    let policy = project.read("project/.ai/policy.yaml").replace("deny: []", "new: deny");
    project.configure("policy.yaml", &policy);

    let mut client = project.serve();
    client.pay(payment("1 USDC", contact, "a")).result();
    client.pay(payment("1 USDC", token_account(&project, regular), "b")).result();
    for spelling in [unknown, token_account(&project, unknown)] {
        refused(client.pay(payment("1 USDC", spelling, "c")), "new_recipient", LINE);
    }
    let received = [contact, regular, unknown].map(|it| project.cluster().usdc(it));
    assert_eq!(received, [1_000_000, 2_000_000, 0]);
}

#[test]
fn a_stranger_needs_approval_until_a_payment_to_them_has_settled() {
    let (project, newcomer) = (project("{new: approve}", stranger()), stranger());
    let mut client = project.serve();
    let first = waits(client.pay(payment("1 USDC", newcomer, "a")), "new_recipient");
    waits(client.pay(payment("2 USDC", newcomer, "b")), "new_recipient");
    assert_eq!(project.cluster().transactions(), 0);

    project.bursar().run(&["approve", first["approval_token"].text()]).exits(0);
    for (amount, key) in [("1 USDC", "a"), ("4 USDC", "c")] {
        client.pay(payment(amount, newcomer, key)).result().assert_has(json!({"paid": true}));
    }
    assert_eq!(project.cluster().usdc(newcomer), 5_000_000);
}
