//! No edit of the project's files raises a trusted wallet's limit.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use solana_sdk::signature::Keypair;
use tests::Json;

use super::{Firm, LOOSE, ONE_SOL, refused_by};
use crate::node;

#[test]
fn the_trusted_version_keeps_serving_after_each_edit() {
    let firm = Firm::trusted();
    firm.pay("1 SOL").result();
    firm.write_key("project/copy.json");
    firm.project.configure("policy.yaml", LOOSE);
    let still_holds = || {
        refused_by("budget", &firm.pay("0.5 SOL"));
        refused_by("budget", &firm.inside("project").call("x402_pay", firm.invoice("0.5 SOL")));
        firm.pay("1 SOL").result().assert_has(json!({"replayed": true}));
    };
    let trusted = firm.config("mainnet", "key.json");
    let other_node = node::serving(&firm.sandbox, "mainnet");
    for config in [
        firm.config("mainnet", "project/copy.json"),
        firm.config("localnet", "key.json"),
        firm.config("devnet", "project/copy.json"),
        format!("{trusted}ledger: fresh.db\n"),
        format!("{trusted}assets: {{GOLD: {{mint: {}, decimals: 0}}}}\n", firm.sandbox.usdc_mint()),
        trusted.replace(&firm.node.url(), &other_node.url()),
        "network: sandbox\n".to_owned(),
        "network: [".to_owned(),
    ] {
        firm.project.configure("bursar.yaml", &config);
        still_holds();
        firm.pay("1 GOLD").error("INVALID_INPUT");
    }
    assert!(other_node.requests().is_empty());
    let changed = [".ai/bursar.yaml", ".ai/policy.yaml"];
    firm.doctor("trust").assert_has(json!({"status": "warning", "details": {"changed": changed}}));
    firm.run(&["call", "x402_list_payments"]).exits(0).says(&["trusted version keeps serving"]);

    fs::remove_dir_all(firm.project.path("project/.ai")).unwrap();
    still_holds();
    firm.project.write("elsewhere/.ai/policy.yaml", LOOSE);
    fs::remove_dir_all(firm.project.path("project")).unwrap();
    symlink(firm.project.path("elsewhere"), firm.project.path("project")).unwrap();
    refused_by("budget", &firm.pay("0.5 SOL"));
    assert_eq!(firm.paid(), ONE_SOL);
}

#[test]
fn a_link_is_trusted_for_what_it_held() {
    let firm = Firm::on("mainnet");
    let (link, target) = (firm.project.path("project/.ai/policy.yaml"), firm.project.path("rules"));
    fs::rename(&link, &target).unwrap();
    symlink(target, link).unwrap();
    firm.run(&["trust", "--yes"]).exits(0);
    firm.project.write("rules", LOOSE);
    refused_by("budget", &firm.pay("2 SOL"));
}

#[test]
fn a_new_project_inside_a_trusted_one_does_not_take_over() {
    let firm = Firm::trusted();
    firm.project.write("project/work/.ai/policy.yaml", LOOSE);
    refused_by("budget", &firm.inside("project/work").call("x402_pay", firm.invoice("2 SOL")));
}

#[test]
fn a_trusted_wallet_signs_for_another_project_only_once_that_is_trusted() {
    let firm = Firm::on("localnet");
    firm.run(&["trust", "--yes"]).exits(0);
    firm.write_key("other/copy.json");
    firm.project.write("other/.ai/bursar.yaml", firm.config("localnet", "other/copy.json"));
    firm.project.write("other/.ai/policy.yaml", LOOSE);
    let other = firm.inside("other");
    refused_by("not_trusted", &other.call("x402_pay", firm.invoice("2 SOL")));

    other.run(&["trust", "--yes"]).exits(0).says(&["key file is inside the project"]);
    firm.pay("1 SOL").result();
    other.call("x402_pay", firm.invoice("2 SOL")).result();

    other.run(&["trust", "--release"]).exits(0).says(&["stays under trust"]);
    refused_by("not_trusted", &other.call("x402_pay", firm.invoice("3 SOL")));
    assert_eq!(firm.paid(), 3 * ONE_SOL);
}

#[test]
fn another_key_in_the_trusted_file_does_not_sign() {
    let firm = Firm::trusted();
    firm.project.write("key.json", json!(Keypair::new().to_bytes()[..]).to_string());
    refused_by("not_trusted", &firm.pay("1 SOL"));
}

#[test]
fn without_trust_an_edited_policy_decides_the_next_call() {
    let firm = Firm::on("localnet");
    let mut server = firm.project.serve();
    server.pay(firm.invoice("1 SOL")).result();
    refused_by("budget", &server.pay(firm.invoice("2 SOL")));

    firm.project.configure("policy.yaml", &format!("{LOOSE}aprovals: []\n"));
    let error = server.pay(firm.invoice("2 SOL")).error("CONFIG_VALIDATION_ERROR");
    error.assert_has(json!({"failed_at": {"config_path": ".ai/policy.yaml", "line": 3}}));

    firm.project.configure("policy.yaml", LOOSE);
    let error = refused_by("budget", &server.pay(firm.invoice("50 SOL")));
    error.assert_has(json!({"details": {"current_spend": "1 SOL"}}));
    server.pay(firm.invoice("2 SOL")).result();
    assert_eq!(firm.paid(), 3 * ONE_SOL);
}
