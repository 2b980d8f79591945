//! The overview, and finding payments.

use std::net::TcpListener;

use serde_json::json;
use solana_sdk::signature::Keypair;
use tests::{Json, Project, payment};

use super::browser::{Console, between};
use super::{OPS, Office};

#[test]
fn the_overview_adds_up_what_other_processes_did() {
    let office = Office::open();
    let ops = office.sign_in(OPS);
    ops.get("/").says(200, &["Nothing spent"]);
    office.pay("40 USDC", "Hosting");
    let research = office.project.bursar().flag("--agent", "research");
    research.call("x402_pay", payment("2.5 USDC", office.vendor, "data")).result();
    office.ask("150 USDC");
    let mut server = office.project.serve();
    server.pay(payment("3000 USDC", office.vendor, "greedy")).error("POLICY_VIOLATION");
    server.close();

    let budget = "42.50 USDC spent, 150.00 USDC held1,807.50 USDC remaining";
    let spend = "default40.00 USDCresearch2.50 USDC";
    ops.get("/").says(200, &[spend, "Waiting for approval1", "POLICY_VIOLATION1"]);
    for reading in [budget, "USDC balance49,957.50 USDC", "Endpoint sandboxHealthy", "SignerReady"]
    {
        ops.waits_for("/", reading);
    }
}

#[test]
fn a_payment_that_failed_needs_attention() {
    let office = Office::open();
    let (token, ops) = (office.ask("150 USDC"), office.sign_in(OPS));
    ops.get("/").says(200, &["No payment is stuck"]);
    office.project.configure("policy.yaml", "limits: [{max: 1 USDC}]");
    office.project.bursar().run(&["approve", &token, "--as", OPS]);
    ops.waits_for("/", &format!("Needs attention150.00 USDC to {}Failed", office.vendor));
}

#[test]
fn the_overview_is_shown_while_the_node_hangs() {
    let project = Project::with_policy(super::POLICY);
    let node = TcpListener::bind("127.0.0.1:0").unwrap();
    let wallet =
        project.write("wallet.json", json!(Keypair::new().to_bytes().to_vec()).to_string());
    let url = format!("http://{}", node.local_addr().unwrap());
    let flags = ["--network", "localnet", "--rpc-url", &url, "--wallet", wallet.to_str().unwrap()];
    let issue = [&["token", "issue", "--approver", OPS], &flags[..]].concat();
    let token = project.bursar().run(&issue).exits(0).stdout;

    let console = Console::start(&project, &flags);
    let ops = console.sign_in(token.trim());
    ops.get("/").says(200, &["BalancesChecking…", "EndpointsChecking…", "Freeze payments"]);
    // From here on it hangs up on everyone.
    std::thread::spawn(move || node.incoming().for_each(drop));
    ops.waits_for("/", "BalancesUnknown");
    ops.waits_for("/", "Failing");
}

#[test]
fn the_list_and_its_export_have_the_same_payments() {
    let office = Office::open();
    let paid = office.pay("40 USDC", "Hosting in March");
    office.pay("41 USDC", "=Translation");
    office.ask("150 USDC");
    let (ops, all) = (office.sign_in(OPS), ["40", "41", "150"]);

    for (query, expected) in [
        ("", &all[..]),
        ("q=HOSTING", &["40", "150"]),
        ("q=hosting&status=settled", &["40"]),
        (&format!("q={}&agent=default&from=2020-01-01", office.vendor), &all),
        ("agent=nobody", &[]),
        ("to=2020-01-01", &[]),
        ("status=undelivered", &[]),
    ] {
        let page = ops.get(&format!("/payments?{query}"));
        let listed = all
            .iter()
            .filter(|it| page.body.contains(&format!("number\"><span class=\"money\">{it}.00")));
        assert_eq!(Vec::from_iter(listed.copied()), expected, "{query}");
        let file = ops.get(&format!("/payments.csv?{query}")).body;
        let amounts = file.lines().skip(1).map(|line| line.split(',').nth(5).unwrap());
        assert_eq!(Vec::from_iter(amounts), expected, "{query}");
    }
    assert!(ops.get("/payments.csv").body.contains(",'=Translation,"));

    let page = format!("/payments/{}", paid["session_id"].text());
    for reference in ["session_id", "tx_signature"] {
        let found = ops.get(&format!("/payments?q={}", paid[reference].text()));
        assert_eq!(found.header("location"), Some(page.as_str()));
    }
    for (path, status) in [
        ("/payments?from=yesterday", 400),
        ("/payments.csv?status=lost", 400),
        ("/payments/sess_0", 404),
        ("/approvals/%00", 404),
    ] {
        assert_eq!(ops.get(path).status, status, "{path}");
    }
}

#[test]
fn a_long_list_is_paged_with_nothing_lost() {
    let office = Office::open();
    let mut server = office.project.serve();
    for number in 1..=51 {
        let invoice = payment("1 USDC", office.vendor, &format!("key-{number}"));
        server.open(invoice.with(json!({"reference": format!("INV-{number}")})));
    }
    let ops = office.sign_in(OPS);
    let first = ops.get("/payments?q=inv");
    let after = between(&first.body, "href=\"/payments?q=inv&amp;after=", "\"").unwrap();
    let second = ops.get(&format!("/payments?q=inv&after={after}"));
    assert_eq!([&first, &second].map(|page| page.body.matches("<tr id=").count()), [50, 1]);
    assert!(
        !second.body.contains(&format!("<tr id=\"{after}")) && !second.text().contains("Older")
    );
}

#[test]
fn an_agents_text_stays_text_on_every_page() {
    let office = Office::open();
    let asked = office.pay("150 USDC", "<b x=\"1\">\u{202e}CDSU 1");
    let (ops, token) = (office.sign_in(OPS), asked["approval_token"].text());
    let shown = "&lt;b x=&quot;1&quot;&gt;\\u{202e}CDSU 1";
    ops.get("/approvals").says(200, &[&format!("own words, uncheckedPurpose{shown}")]);
    ops.post("/reject", &format!("id={token}&reason=%3Cb+x%3E%1B%E2%80%AE"));

    for path in ["/payments", &format!("/approvals/{token}"), &format!("/payments/{token}")] {
        let page = ops.get(path);
        page.says(200, &[shown]);
        assert!(!page.body.contains("<b x") && !page.body.contains(['\u{202e}', '\u{1b}']));
    }
    assert!(!ops.get("/payments?q=%22%3E%3Cb+x%3E&agent=%22%3E%3Cb+x%3E").body.contains("<b x"));
}
