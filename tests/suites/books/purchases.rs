//! Purchases in the operator's commands.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver};

use sandbox::{Payment, Seller, Terms};
use serde_json::{Value, json};
use solana_sdk::hash::Hash;
use solana_sdk::signature::Signature;
use tests::{Answer, Json, Project, Reply, Upstream};

use super::Firm;

const POLICY: &str = "limits: [{max: 10 USDC, window: 24h}]
hosts: {allow: [127.0.0.1, seller.sandbox.test]}
";
const PRICE: u64 = 10_000;
const FORECAST: &str = "https://seller.sandbox.test/forecast";
const VERIFY: &[&str] = &["audit", "verify", "--cluster"];

/// A firm, and a seller that takes the money and never delivers. At `/silent` it hangs up, at
/// `/broken` it answers 500 with a receipt, and under `/slow` it leaves the submitting to the test.
struct Market {
    firm: Firm,
    seller: Seller,
    server: Upstream,
    payments: Receiver<Payment>,
}

impl Market {
    fn new(rules: &str) -> Self {
        let project = Project::with_policy(&format!("{POLICY}{rules}"));
        project.call("x402_query_balance", json!({})).result();
        let seller = Seller::new(project.cluster().sandbox()).unwrap();
        let (till, (taken, payments)) = (seller.clone(), mpsc::channel());
        let server = Upstream::new(move |request| {
            let terms = Terms::new(PRICE);
            let mut lines = request.head.lines();
            let Some(header) = lines.find_map(|it| it.strip_prefix("payment-signature: ")) else {
                let challenge = till.challenge(&terms, "http://127.0.0.1/", "unpaid");
                let challenge = challenge.headers()["payment-required"].to_str().unwrap();
                return reply(format!("402 Payment Required\npayment-required: {challenge}"));
            };
            let payment = till.accept(&terms, header).unwrap();
            let receipt = till.receipt(&payment);
            if !request.head.starts_with("GET /slow") {
                till.settle(&payment).unwrap();
            }
            taken.send(payment).unwrap();
            match request.target().ends_with("/broken") {
                true => reply(format!("500 No\npayment-response: {}", receipt.to_str().unwrap())),
                false => Reply::HangUp,
            }
        });
        Self { firm: Firm { project, vendor: seller.address() }, seller, server, payments }
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.url())
    }

    fn buy(&self, url: &str) -> Answer {
        self.firm.project.call("x402_fetch", json!({"url": url, "idempotency_key": url}))
    }

    /// The session of a purchase that brings nothing, and the payment that the seller got.
    fn lose(&self, path: &str) -> (String, Payment) {
        let error = self.buy(&self.url(path)).failure();
        (error["details"]["session_id"].text().to_owned(), self.payments.try_recv().unwrap())
    }

    fn reconcile(&self) {
        self.firm.run(&["reconcile"]).exits(0);
    }
}

fn reply(head: String) -> Reply {
    Reply::With(head.leak(), String::new())
}

#[test]
fn what_was_paid_and_not_delivered_is_listed_with_its_transaction() {
    let market = Market::new("");
    let firm = &market.firm;
    firm.pay("1 USDC");
    market.buy(FORECAST).result();
    let (silent, unseen) = market.lose("/silent");
    let (broken, receipted) = market.lose("/broken");
    market.reconcile();

    let listed = firm.json(&["payments", "list", "--undelivered"], 0)["payments"].clone();
    let expected =
        [(&broken, &receipted, "/broken", json!(500)), (&silent, &unseen, "/silent", json!(null))];
    assert_eq!(listed.items().len(), 2, "{listed}");
    for (entry, (id, payment, path, status)) in listed.items().iter().zip(expected) {
        let (url, transaction) = (market.url(path), payment.id().to_string());
        let purchase =
            json!({"url": url, "host": "127.0.0.1", "delivered": false, "status_code": status});
        entry.assert_has(
            json!({"session_id": id, "tx_signature": transaction, "purchase": purchase}),
        );
        firm.run(&["payments", "show", &transaction]).exits(0).says(&[id, &url, "Delivered   no"]);
    }
    firm.run(&["payments", "list"]).exits(0).says(&[FORECAST, "yes (HTTP 200)", "no (HTTP 500)"]);
    firm.run(&["payments", "show", &silent]).exits(0).says(&["The seller gave no response"]);
    let shown = firm.run(&["payments", "show", &broken]).exits(0);
    shown.says(&["Not delivered: the seller answered 500"]);

    let file = firm.run(&["payments", "export", "--undelivered"]).exits(0).stdout;
    let mut rows = csv::Reader::from_reader(file.as_bytes());
    let rows = rows.deserialize::<HashMap<String, String>>();
    let rows = Vec::from_iter(rows.map(|row| json!(row.unwrap())));
    assert_eq!(rows.len(), 2);
    rows[0].assert_has(json!({
        "url": market.url("/silent"), "host": "127.0.0.1", "delivered": "false",
        "tx_signature": unseen.id().to_string(), "network_fee_sol": "0",
    }));
    let doctor = firm.run(&["doctor"]).exits(0);
    doctor.says(&["2 purchases paid and not delivered", "payments list --undelivered"]);
}

#[test]
fn a_purchase_matches_the_cluster_with_its_fee_paid_by_the_sponsor() {
    let market = Market::new("");
    market.buy(FORECAST).result();
    let (_, payment) = market.lose("/silent");
    market.reconcile();

    let cluster = json!({"confirmed": 2, "problems": [], "unconfirmed": []});
    market.firm.json(VERIFY, 0).assert_has(json!({"cluster": cluster}));

    let (real, forged) = (payment.id().to_string(), Signature::from([7; 64]).to_string());
    market.firm.rewrite(&real, &forged);
    market.firm.alter(&format!(
        "UPDATE sessions SET sponsored_id = replace(sponsored_id, '{real}', '{forged}')"
    ));
    market.firm.run(VERIFY).exits(1).says(&[&forged, "is in the books, and not on the cluster"]);
}

#[test]
fn a_purchase_that_lands_late_is_no_stray_and_reconcile_says_it_was_not_delivered() {
    let market = Market::new("");
    let (firm, (id, payment)) = (&market.firm, market.lose("/slow"));
    market.seller.settle(&payment).unwrap();

    let cluster = json!({"under_way": 1, "problems": [], "unconfirmed": []});
    firm.json(VERIFY, 0).assert_has(json!({"cluster": cluster}));
    assert_eq!(firm.json(&["payments", "show", &id], 0)["payment"]["tx_signature"], Value::Null);
    firm.run(&["doctor"]).exits(0).says(&["a purchase from 127.0.0.1", "Its id is not known"]);
    firm.run(&["reconcile"]).exits(0).says(&["paid and not delivered", &id]);
}

#[test]
fn the_id_in_a_receipt_is_kept_while_its_transaction_has_not_landed() {
    let market = Market::new("");
    let (id, payment) = market.lose("/slow/broken");

    let identified = format!("identifies it as transaction {}", payment.id());
    market.firm.run(&["payments", "show", &id]).exits(0).says(&[&identified]);
}

#[test]
fn a_purchase_that_was_never_submitted_is_confirmed_absent() {
    let market = Market::new("");
    market.lose("/slow");
    market.firm.project.cluster().sandbox().skip_blocks(200).unwrap();
    market.reconcile();

    let cluster = json!({"confirmed": 0, "confirmed_dead": 1, "problems": [], "unconfirmed": []});
    market.firm.json(VERIFY, 0).assert_has(json!({"cluster": cluster}));
    market.firm.json(&["payments", "list", "--undelivered"], 0).assert_has(json!({"payments": []}));
}

#[test]
fn a_purchase_that_the_cluster_cannot_decide_says_where_to_look() {
    let market = Market::new("");
    let (firm, (id, payment)) = (&market.firm, market.lose("/slow"));
    let genesis = firm.project.cluster().sandbox().genesis_hash().to_string();
    firm.rewrite(&genesis, &Hash::new_from_array([7; 32]).to_string());

    let ours = payment.transaction().signatures[1].to_string();
    firm.run(&["reconcile"]).exits(1).says(&["second signature", &ours, "Search"]);
    let ruled = firm.run(&["payments", "resolve", &id, "--paid", "--reason", "their statement"]);
    ruled.exits(0).says(&["a purchase from 127.0.0.1", "paid and not delivered"]);
    assert!(firm.json(VERIFY, 1)["cluster"]["unconfirmed"][0].text().contains(&id));
}

#[test]
fn an_approver_sees_the_request_and_is_told_that_the_agent_must_return() {
    let market = Market::new("approvals: [{above: 0.001 USDC}]");
    let firm = &market.firm;
    let token = market.buy(FORECAST).result()["payment"]["approval_token"].text().to_owned();

    let waiting = firm.run(&["approvals"]).exits(0);
    waiting.says(&["Host       seller.sandbox.test", &format!("| GET {FORECAST}")]);
    let purchase = json!({"method": "GET", "url": FORECAST, "host": "seller.sandbox.test"});
    firm.json(&["approvals"], 0)["approvals"][0].assert_has(json!({"purchase": purchase}));
    firm.run(&["approve", &token]).exits(0).says(&["the agent must repeat its call"]);
    assert_eq!(firm.project.cluster().transactions(), 0);

    market.buy(FORECAST).result().assert_has(json!({"status_code": 200}));
    assert_eq!(firm.project.cluster().usdc(firm.vendor), PRICE);
}

#[test]
fn a_draft_judges_a_purchase_with_its_host() {
    let market = Market::new("");
    market.buy(FORECAST).result();
    let differences = |draft: &str| {
        market.firm.project.write("project/draft.yaml", draft);
        market.firm.json(&["policy", "replay", "draft.yaml"], 0)["differences"].clone()
    };

    assert_eq!(differences(POLICY), json!([]));
    let limit = "{name: weather, max: 0.001 USDC, when: {host: seller.sandbox.test}}, {max";
    for (draft, rule) in [
        (POLICY.replace("{max", limit), "weather"),
        (POLICY.replace(", seller.sandbox.test", ""), "host_not_allowed"),
    ] {
        differences(&draft)[0].assert_has(json!({"draft": {"decision": "deny", "rule": rule}}));
    }
}

#[test]
fn the_example_tool_buys_under_the_example_policy() {
    let project = Project::with_policy(include_str!("../../../.ai/policy.yaml"));
    let manifest = include_str!("../../../.ai/tools/buy_forecast.yaml");
    project.configure("tools/buy_forecast.yaml", manifest);

    let bought = project.call("buy_forecast", json!({"idempotency_key": "today"})).result();

    bought.assert_has(json!({"status_code": 200, "payment": {"amount": "0.01 USDC"}}));
    assert_eq!(project.cluster().transactions(), 1);
}
