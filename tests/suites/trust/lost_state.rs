//! When Bursar cannot look up what it paid, it says so and does not pay again.

use std::fs;

use serde_json::json;
use tests::{Json, Project, payment, stranger};

use super::{Firm, LOOSE, ONE_SOL};

#[test]
fn with_a_broken_config_the_effect_of_a_key_is_unknown() {
    let project = Project::new();
    project.configure("bursar.yaml", "network: [");
    for (arguments, effect) in [
        (payment("1 SOL", stranger(), "k"), "unknown"),
        (json!({"session_id": "sess_1"}), "unknown"),
        (json!({"amount": "1 SOL"}), "none"),
        (json!([]), "none"),
    ] {
        let output = project.bursar().run(&["call", "x402_pay", &arguments.to_string()]).exits(1);
        let answer: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        answer.assert_has(json!({"error": {"code": "CONFIG_VALIDATION_ERROR", "effect": effect}}));
    }
}

#[test]
fn a_ledger_that_is_gone_or_empty_is_not_a_new_one() {
    let outside = "ledger: ../books/a.sqlite\n";
    for (setting, folder, is_deleted) in
        [("", "state/ledgers", true), ("", "state/ledgers", false), (outside, "books", true)]
    {
        let firm = Firm::on("localnet");
        fs::create_dir(firm.project.path("books")).unwrap();
        firm.project.configure("bursar.yaml", &(firm.config("localnet", "key.json") + setting));
        firm.project.configure("policy.yaml", LOOSE);
        firm.pay("1 SOL").result();
        let (markers, books): (Vec<_>, Vec<_>) = (firm.project.files(folder).into_iter())
            .partition(|file| file.extension().is_some_and(|it| it == "started"));
        for file in books {
            if is_deleted { fs::remove_file(file) } else { fs::write(file, "") }.unwrap();
        }

        // Each marker alone is enough, and the error names all that are left.
        let markers = [markers, firm.project.files("state/started")].concat();
        for (deleted, marker) in markers.iter().enumerate() {
            let error = firm.pay("1 SOL").error("STORAGE_ERROR");
            error.assert_has(json!({"effect": "unknown", "retryable": false}));
            assert_eq!(error["details"]["markers"].items().len(), markers.len() - deleted);
            assert!(firm.doctor("ledger")["fix"].text().contains("`bursar ledger recover`"));
            fs::remove_file(marker).unwrap();
        }
        assert_eq!((markers.len(), firm.paid()), (1 + usize::from(setting == outside), ONE_SOL));
        assert_eq!(firm.pay("2 SOL").error("STORAGE_ERROR")["details"]["reason"], "ledger_behind");
        firm.project.bursar().run(&["ledger", "recover"]).exits(0);
        firm.pay("2 SOL").result();
    }
}

#[test]
fn a_server_whose_ledger_was_replaced_does_not_pay_from_the_old_one() {
    let firm = Firm::on("localnet");
    let mut server = firm.project.serve();
    server.pay(firm.invoice("0.5 SOL")).result();
    let ledger = &firm.project.files("state/ledgers")[0];
    fs::rename(firm.project.write("copy", "the operator's backup"), ledger).unwrap();
    server.pay(firm.invoice("0.25 SOL")).error("STORAGE_ERROR");
    assert_eq!(firm.paid(), ONE_SOL / 2);
}

#[test]
fn a_sandbox_takes_its_ledger_with_it() {
    let (project, invoice) = (Project::new(), payment("1 SOL", stranger(), "k"));
    let mut server = project.serve();
    server.pay(invoice.clone()).result();
    let ledger = project.files("state").into_iter().find(|it| it.ends_with("ledger.sqlite"));
    fs::remove_file(ledger.unwrap()).unwrap();
    server.pay(payment("1 SOL", stranger(), "new")).error("STORAGE_ERROR");
    server.close();
    project.call("x402_pay", invoice.clone()).error("STORAGE_ERROR");

    fs::remove_dir_all(project.path("state/sandboxes")).unwrap();
    project.call("x402_pay", invoice).result().assert_has(json!({"replayed": false}));
}

#[test]
fn a_damaged_record_of_trust_stops_payments_until_the_next_trust() {
    let firm = Firm::on("localnet");
    firm.run(&["trust", "--yes"]).exits(0);
    fs::write(&firm.project.files("state/trust/projects")[0], "{").unwrap();
    firm.pay("1 SOL").error("STORAGE_ERROR").assert_has(json!({"effect": "unknown"}));

    firm.run(&["trust", "--yes"]).exits(0);
    firm.pay("1 SOL").result();
    assert_eq!(firm.paid(), ONE_SOL);
}
