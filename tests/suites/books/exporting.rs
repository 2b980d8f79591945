//! `payments export`.

use std::collections::HashMap;

use serde_json::json;
use tests::Json;

use super::{Firm, POLICY};

impl Firm {
    fn rows(&self, filters: &[&str]) -> Vec<HashMap<String, String>> {
        let file = self.run(&[&["payments", "export"], filters].concat()).exits(0).stdout;
        csv::Reader::from_reader(file.as_bytes()).deserialize().map(Result::unwrap).collect()
    }
}

fn lamports(sol: &str) -> u64 {
    let (whole, fraction) = sol.split_once('.').unwrap_or((sol, ""));
    format!("{whole}{fraction:0<9}").parse().unwrap()
}

#[test]
fn the_columns_add_up_to_what_left_the_wallet() {
    let firm = Firm::new();
    firm.project.call("x402_query_balance", json!({})).result();
    let cluster = firm.project.cluster();
    let before = cluster.lamports(cluster.wallet());
    for amount in ["4.02 USDC", "0.5 SOL", "200 USDC"] {
        firm.pay(amount);
    }

    let rows = firm.rows(&["--status", "settled"]);

    let amounts: Vec<_> = rows.iter().map(|row| [&row["amount"], &row["asset"]]).collect();
    assert_eq!(amounts, [["4.02", "USDC"], ["0.5", "SOL"]]);
    let columns = ["network_fee_sol", "account_rent_sol", "deposit_sol"];
    let costs = rows.iter().flat_map(|row| columns.map(|column| &row[column]));
    let spent: u64 = costs.chain([&rows[1]["amount"]]).map(|sol| lamports(sol)).sum();
    assert_eq!(spent, before - cluster.lamports(cluster.wallet()));
}

#[test]
fn an_agents_text_is_no_formula_and_no_escape() {
    let firm = Firm::new();
    let purpose = "=SUM(A1,\"x\")\r\n\u{1b}[2J\u{9b}\u{202e}";
    let invoice = firm
        .invoice("1 USDC")
        .with(json!({"purpose": purpose, "reference": "@ref", "idempotency_key": "+1"}));
    let id = firm.project.call("x402_pay", invoice).result()["session_id"].clone();

    let rows = firm.rows(&[]);
    assert_eq!(rows[0]["purpose"], r#"'=SUM(A1,"x")\r\n\u{1b}[2J\u{9b}\u{202e}"#);
    assert_eq!([&rows[0]["reference"], &rows[0]["idempotency_key"]], ["'@ref", "'+1"]);
    assert_eq!(firm.lines(&["payments", "export", "--format", "jsonl"])[0]["purpose"], purpose);

    let commands: [&[&str]; 4] = [
        &["export", "--json"],
        &["list", "--json"],
        &["show", id.text()],
        &["show", id.text(), "--json"],
    ];
    for command in commands {
        let shown = firm.run(&[&["payments"], command].concat()).exits(0).stdout;
        assert!(shown.contains("[2J"), "{shown}");
        assert!(!shown.contains(['\r', '\u{1b}', '\u{9b}', '\u{202e}']), "{shown:?}");
    }
}

#[test]
fn an_export_longer_than_a_page_has_each_payment_once_in_order() {
    let firm = Firm::new();
    firm.project.configure("policy.yaml", &format!("{POLICY}rate_limits: {{payments: unlimited}}"));
    let mut server = firm.project.serve();
    let amounts: Vec<String> = (1..=501).map(|number| format!("0.{number:03}1")).collect();
    // With its token account in place, no session holds rent against the fee budget.
    firm.pay("1 USDC");
    for amount in &amounts {
        server.call("x402_initialize_payment", firm.invoice(&format!("{amount} USDC"))).result();
    }

    let rows = firm.rows(&["--tool", "x402_initialize_payment"]);

    assert_eq!(Vec::from_iter(rows.iter().map(|row| row["amount"].clone())), amounts);
    let mut export = firm.project.bursar().command(&["payments", "export", "--json"]);
    let mut export = export.stdout(std::process::Stdio::piped()).spawn().unwrap();
    drop(export.stdout.take());
    assert!(export.wait().unwrap().success(), "a reader that leaves early is no failure");
}
