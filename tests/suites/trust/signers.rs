//! A config can name a signer that runs code or is sent a secret, so that waits for the operator.

use serde_json::json;
use tests::{Reply, Upstream};

use super::{Firm, refused_by};

/// Moves the firm's wallet to a Vault that refuses everything.
fn move_to_vault(firm: &Firm, token: &str) -> Upstream {
    let vault = Upstream::new(|_| Reply::With("403 Forbidden", String::new()));
    let signer = json!({"type": "vault", "url": vault.url(), "key": "agent", "token": token});
    let config = json!({
        "network": "mainnet", "rpc": [{"url": firm.node.url()}],
        "wallet": "hsm://main", "signers": {"main": signer},
    });
    firm.project.configure("bursar.yaml", &config.to_string());
    vault
}

#[test]
fn a_signer_is_not_contacted_before_the_operator_agrees() {
    let firm = Firm::on("mainnet");
    let vault = move_to_vault(&firm, "${BURSAR_TEST_TOKEN}");
    let bursar = || firm.project.bursar().env("BURSAR_TEST_TOKEN", "t0ken");

    refused_by("not_trusted", &bursar().call("x402_pay", firm.invoice("0.1 SOL")));
    bursar().run(&["doctor"]).exits(1);
    let asked = bursar().run(&["trust"]).exits(1).stdout;
    assert!(asked.contains(&format!("sends ${{BURSAR_TEST_TOKEN}} to {}", vault.url())), "{asked}");
    assert!(vault.requests().is_empty());

    bursar().run(&["trust", "--yes"]).exits(1).says(&["403"]);
    let requests = vault.requests();
    let tokens: Vec<_> = requests.iter().map(|it| it.header("x-vault-token")).collect();
    assert_eq!(tokens, [Some("t0ken")]);
}

#[test]
fn a_token_that_is_spelt_out_is_neither_shown_nor_trusted() {
    let firm = Firm::trusted();
    let _vault = move_to_vault(&firm, "t0ken");

    for (command, status) in [(&["check"][..], 0), (&["trust", "--yes"], 1)] {
        let output = firm.run(command).exits(status);
        let shown = output.stdout + &output.stderr;
        assert!(shown.contains("${NAME}") && !shown.contains("t0ken"), "{shown}");
    }
}

#[test]
fn a_database_password_that_is_spelt_out_is_neither_shown_nor_trusted() {
    let firm = Firm::trusted();
    let ledger = "postgres://bursar:passw0rd@127.0.0.1:1/books";
    firm.project.configure("bursar.yaml", &json!({"ledger": ledger}).to_string());

    for (command, status) in [(&["check"][..], 0), (&["trust", "--yes"], 1)] {
        let output = firm.run(command).exits(status);
        let shown = output.stdout + &output.stderr;
        assert!(shown.contains("${NAME}") && !shown.contains("passw0rd"), "{shown}");
    }
}
