//! Statements, refunds, and choosing payments by when they were paid.

use jiff::Timestamp;
use solana_client::rpc_request::RpcRequest::GetSignaturesForAddress;
use solana_client::rpc_sender::RpcSender;
use tests::RpcCall;

use super::*;

impl Company {
    /// The parts for SOL and USDC of this month's statement, and whether it is complete.
    pub(super) fn statement(&self) -> (Value, Value, bool) {
        let statement =
            self.json(&["statement", "--month", &Timestamp::now().strftime("%Y-%m").to_string()]);
        (
            statement["assets"][0].clone(),
            statement["assets"][1].clone(),
            statement["complete"] == true,
        )
    }
}

pub(super) fn lamports(figure: &Value) -> u64 {
    let number = figure.text().trim_end_matches(" SOL");
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    format!("{whole}{fraction:0<9}").parse().unwrap()
}

#[test]
fn a_statement_adds_up_to_the_clusters_balance_or_says_what_it_lacks() {
    let (mut company, customer) = (Company::under(POLICY), Keypair::new());
    company.fund(customer.pubkey(), 7 * USDC);
    let paid = company
        .pay(payment("30 USDC", stranger(), "a").with(json!({"reference": "=INV-1"})))
        .result();
    let incoming = company.receive(&customer, 7 * USDC);
    company.pay(payment("0.25 SOL", stranger(), "b")).result();

    let (sol, usdc, is_complete) = company.statement();
    usdc.assert_has(json!({"opening_balance": "1000 USDC", "money_in": "7 USDC", "money_out": "30 USDC", "closing_balance": "977 USDC"}));
    assert_eq!(usdc["lines"].each("signature"), [paid["tx_signature"].text(), &incoming]);
    assert_eq!(usdc["lines"][1]["counterparty"], customer.pubkey().to_string());
    sol.assert_has(json!({"opening_balance": "1 SOL", "money_out": "0.25 SOL", "fees": "0.00001 SOL", "rent": paid["account_rent"], "deposits": paid["deposit"]}));
    assert_eq!(
        (lamports(&sol["closing_balance"]), is_complete),
        (company.sandbox.balance(&company.wallet).unwrap(), true)
    );
    let month = Timestamp::now().strftime("%Y-%m").to_string();
    company
        .run(&["statement", "--month", &month, "--csv"])
        .exits(0)
        .says(&["'=INV-1", "USDC,closing,,,,,,,,977,"]);
    company
        .run(&["statement", "--month", &month])
        .exits(0)
        .says(&["Closing balance  977 USDC", &incoming]);
    let long_ago = company.json(&["statement", "--month", "2020-01"]);
    long_ago["assets"][1].assert_has(
        json!({"opening_balance": "1000 USDC", "closing_balance": "1000 USDC", "lines": []}),
    );
    company.run(&["statement", "--month", "December"]).exits(1).says(&["2027-01"]);

    let sandbox = company.sandbox.clone();
    company.node = Upstream::new(move |request| match RpcCall::of(request) {
        call if call.method == GetSignaturesForAddress => {
            let mut list =
                futures::executor::block_on(sandbox.send(call.method, call.params.clone()))
                    .unwrap();
            list.as_array_mut().unwrap().retain(|it| it["signature"] != *incoming);
            call.result(list)
        }
        call => crate::node::answer(&sandbox, "devnet", &call),
    });
    company.configure("");
    let (_, usdc, is_complete) = company.statement();
    assert_eq!(
        (usdc["unseen"].text(), usdc["gaps"].items().len(), is_complete),
        ("7 USDC", 1, false)
    );
}

#[test]
fn a_full_refund_frees_the_reference_and_never_the_key() {
    let (company, vendor, other) = (Company::under(POLICY), Keypair::new(), Keypair::new());
    company.fund(other.pubkey(), USDC);
    company.fund(vendor.pubkey(), 50 * USDC);
    let pay = |key| {
        company.pay(payment("10 USDC", vendor.pubkey(), key).with(json!({"reference": "INV-1"})))
    };
    let paid = pay("a").result();
    let link = |signature: &str| {
        company.run(&["payments", "refunded", paid["session_id"].text(), "--tx", signature])
    };
    link(paid["tx_signature"].text()).exits(1).says(&["brought no USDC"]);
    link(&company.receive(&other, USDC)).exits(1).says(&["--from"]);
    link(&company.receive(&vendor, 11 * USDC)).exits(1).says(&["only 10 USDC"]);

    let first = company.receive(&vendor, 4 * USDC);
    for _ in 0..2 {
        link(&first).exits(0).says(&["4 USDC so far"]);
    }
    pay("b").error("DUPLICATE_PAYMENT");
    link(&company.receive(&vendor, 6 * USDC)).exits(0).says(&["can be paid again"]);
    pay("a").result().assert_has(json!({"replayed": true, "refunded": "10 USDC"}));
    let second = pay("b").result();
    assert_eq!(second["replayed"], false);
    company.run(&["payments", "refunded", second["session_id"].text(), "--tx", &first]).exits(1);
    let refunds = company.statement().1["lines"]
        .items()
        .iter()
        .filter(|it| it["refund_of"] == paid["session_id"])
        .count();
    assert_eq!(refunds, 2);
    company.run(&["audit", "verify", "--cluster"]).exits(0);
}

#[test]
fn lists_go_by_the_time_paid_in_the_policys_time_zone() {
    let company = Company::under(&format!("{POLICY}timezone: Pacific/Kiritimati"));
    let waiting = company.pay(payment("101 USDC", stranger(), "a")).result();
    let between = Timestamp::now().to_string();
    let count = |flags: &[&str]| {
        company.json(&[&["payments", "list"], flags].concat())["payments"].items().len()
    };
    assert_eq!([count(&["--since", &between]), count(&["--until", &between])], [0, 1]);
    company.run(&["approve", waiting["approval_token"].text(), "--as", "ops"]).exits(0);
    company.run(&["reconcile"]).exits(0);
    assert_eq!([count(&["--since", &between]), count(&["--until", &between])], [1, 0]);

    // That zone's day starts at 10:00 UTC on the day before.
    let ledger = company
        .project
        .files("state/ledgers")
        .into_iter()
        .find(|it| it.extension().is_some_and(|it| it == "sqlite"));
    let paid_at = "2026-01-30T10:00:00Z".parse::<Timestamp>().unwrap().as_millisecond();
    let sql = "UPDATE sessions SET paid_at = ?1, created_at = ?1 - 3 * 86400000";
    tests::open_database(ledger.unwrap()).execute(sql, [paid_at]).unwrap();
    assert_eq!(
        [
            count(&["--since", "2026-01-31", "--until", "2026-02-01"]),
            count(&["--until", "2026-01-31"])
        ],
        [1, 0]
    );
}
