//! `audit verify --cluster`, against books that agree with their own log.

use serde_json::{Value, json};
use solana_sdk::signature::Signature;
use tests::{Json, stranger};

use super::Firm;

const VERIFY: &[&str] = &["audit", "verify", "--cluster"];

impl Firm {
    #[track_caller]
    fn assert_contradicted(&self, problem: &str) {
        self.run(&["audit", "verify"]).exits(0);
        self.run(VERIFY).exits(1).says(&["do not match the cluster", problem]);
    }

    /// The fee and rent of the only payment.
    fn cost(&self) -> Value {
        let select = "SELECT plain(record) FROM sessions";
        let record: String = self.alter("").query_row(select, [], |row| row.get(0)).unwrap();
        serde_json::from_str::<Value>(&record).unwrap()["state"]["landing"]["cost"].clone()
    }
}

#[test]
fn true_books_match_in_amount_fee_and_rent() {
    let firm = Firm::new();
    for amount in ["1 USDC", "2 USDC", "0.5 SOL", "200 USDC"] {
        firm.pay(amount);
    }

    assert_eq!(firm.project.cluster().transactions(), 3);
    let cluster = json!({"confirmed": 3, "problems": [], "unconfirmed": []});
    firm.json(VERIFY, 0).assert_has(json!({"success": true, "cluster": cluster}));
    firm.run(VERIFY).exits(0).says(&["The books match the cluster", "3 transactions"]);
}

#[test]
fn a_transaction_that_the_wallet_signed_elsewhere_is_found() {
    let firm = Firm::new();
    firm.pay("1 USDC");
    let stray = tests::pay_as_another_program(firm.project.cluster().sandbox(), "rent for May");
    firm.pay("3 USDC");

    firm.assert_contradicted(&stray.to_string());
    firm.run(&[VERIFY, &["--since", "2999-01-01"]].concat()).exits(0);
}

#[test]
fn a_payment_that_is_only_in_the_books_is_found() {
    let firm = Firm::new();
    let paid = firm.pay("1 USDC");
    firm.rewrite(paid["tx_signature"].text(), &Signature::from([7; 64]).to_string());

    firm.assert_contradicted("is in the books, and not on the cluster");
}

#[test]
fn another_recipient_is_found() {
    let firm = Firm::new();
    firm.pay("1 USDC");
    firm.rewrite(&firm.vendor.to_string(), &stranger().to_string());

    firm.assert_contradicted("is not a transfer of 1 USDC");
}

#[test]
fn a_lamport_of_fee_or_rent_is_found() {
    for part in ["fee", "rent"] {
        let firm = Firm::new();
        firm.pay("1 USDC");
        let cost = firm.cost();
        let wrong = cost.with(json!({part: cost[part].as_u64().unwrap() - 1}));
        firm.alter("UPDATE journal SET units = units - 1 WHERE kind = 'spend' AND meter = 'fees'");
        firm.rewrite(&format!("{cost},\"seen_at\""), &format!("{wrong},\"seen_at\""));

        firm.assert_contradicted("in rent; the books say");
    }
}

#[test]
fn absence_from_another_cluster_is_unconfirmed_and_no_contradiction() {
    let (firm, other) = (Firm::new(), Firm::new());
    let paid = firm.pay("1 USDC");
    other.pay("1 USDC");
    let genesis = |it: &Firm| it.project.cluster().sandbox().genesis_hash().to_string();
    firm.rewrite(&genesis(&firm), &genesis(&other));
    firm.rewrite(paid["tx_signature"].text(), &Signature::from([7; 64]).to_string());

    let found = firm.json(VERIFY, 1)["cluster"].clone();
    assert!(found["unconfirmed"][0].text().contains("reset or replaced"), "{found}");
    assert!(!found["problems"].to_string().contains("not on the cluster"), "{found}");
}
