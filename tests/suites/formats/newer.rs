//! State from a later release is refused, and no byte of it changes.

use serde_json::json;
use tests::{Json, payment, stranger};

use super::*;

/// Asks for a payment, and runs what else would write to a ledger or replace a record of trust.
pub(super) fn assert_refused(site: &Site, words: &str, commands: &[&[&str]]) {
    let error = site.bursar.call("x402_pay", payment("1 USDC", stranger(), "new"));
    let error = error.error("STORAGE_ERROR");
    assert!(error["message"].text().contains(words), "{error:#}");
    assert!(error["hint"].text().contains("upgrade Bursar"), "{error:#}");
    assert_eq!(error["retryable"], false);
    for command in [&[&["doctor"][..], &["trust", "--yes"]], commands].concat() {
        site.bursar.run(command).exits(1).says(&[words, "upgrade Bursar"]);
    }
}

/// Gives one file of the current fixture the next format, and sees that no file changes.
fn refuses(name: &str, commands: &[&[&str]]) {
    let site = Fixture::current().restore();
    let next = site.format_of(name) + 1;
    if name == TRUST {
        fs::write(site.path(name), json!({"format": next, "all_else": "is new"}).to_string())
            .unwrap();
    } else {
        site.database(name).pragma_update(None, "user_version", next).unwrap();
    }
    let stored = || [name, TRUST].map(|name| fs::read(site.path(name)).unwrap());
    let before = stored();

    assert_refused(&site, &format!("format {next}"), commands);

    assert!(stored() == before, "{name} or the record of trust was changed");
    let transactions = "SELECT hex(signature) FROM transactions";
    assert_eq!(texts(&site.database(SANDBOX), transactions).len(), 5);
}

#[test]
fn a_newer_ledger_is_refused_untouched() {
    refuses(LEDGER, &[&["freeze"], &["reconcile"], &["payments", "list"]]);
}

#[test]
fn a_newer_sandbox_is_refused_untouched() {
    refuses(SANDBOX, &[&["reconcile"]]);
}

#[test]
fn a_newer_record_of_trust_is_refused_untouched() {
    refuses(TRUST, &[&["trust", "--revoke"], &["trust", "--release"]]);
}
