use tempfile::TempDir;

use wallet::Network;

use super::read;
use crate::settings::{Overrides, WalletPlace};

const CHOSEN: &str = "network: localnet\nwallet: hsm://a\nsigners:\n";
const VAULT: &str = "type: vault, url: 'https://vault.test/', key: agent";

fn choosing(name: &str) -> Overrides {
    Overrides { wallet: Some(WalletPlace::Signer(name.to_owned())), ..Overrides::default() }
}

#[test]
fn only_the_chosen_signer_needs_its_variables() {
    let config = format!(
        "{CHOSEN}  a: {{{VAULT}, token: '${{UNSET}}'}}\n  b: {{{VAULT}, token: '${{KEY}}'}}"
    );
    let folder = TempDir::new().unwrap();

    let reading = read(&folder, &config, choosing("b"));
    assert!(reading.report.is_none());
    assert_eq!(reading.settings.redactor().scrub("hunter2hunter2"), "[redacted]");
    assert!(!reading.settings.spells_out_secret());
    let signer = reading.settings.signer.unwrap().value;
    assert_eq!(signer.conduct, "sends ${KEY} to https://vault.test");

    let sandbox = Overrides { network: Some(Network::Sandbox), ..Overrides::default() };
    assert!(read(&folder, &config, sandbox).strict().unwrap().signer.is_none());
    for (overrides, field) in
        [(Overrides::default(), "signers.a.token"), (choosing("c"), "signers")]
    {
        let report = read(&folder, &config, overrides).report.unwrap();
        assert_eq!(report.mistakes().iter().map(|it| it.field()).collect::<Vec<_>>(), [field]);
    }
}

#[test]
fn every_mistake_has_its_line() {
    let folder = TempDir::new().unwrap();
    let hsm = "type: pkcs11, token: pay, key: agent";
    let vault = "type: vault, token: '${KEY}'";
    let inside = folder.path().join("lib/hsm.so");
    let mistakes = [
        (format!("a: {{{hsm}, module: /lib/hsm.so}}"), "a"),
        (format!("b: {{{hsm}, pin: '${{KEY}}', module: hsm.so}}"), "b.module"),
        (format!("c: {{{hsm}, pin: '${{KEY}}', module: {inside:?}}}"), "c.module"),
        (format!("d: {{{vault}, key: k, url: 'https://me:pw@v.test'}}"), "d.url"),
        (format!("e: {{{vault}, key: ../k, url: 'https://v.test'}}"), "e.key"),
        (format!("f: {{{VAULT}, token: '${{KEY}}', pin: '${{KEY}}'}}"), "f.pin"),
        (format!("g: {{{VAULT}, token: '${{KEY}}', timeout: 11s}}"), "g.timeout"),
        (format!("h: {{{VAULT}, token: '${{KEY}}', address: me}}"), "h.address"),
        ("i: {type: kms, key: k, token: t}".to_owned(), "i.type"),
        (format!("-j: {{{VAULT}, token: '${{KEY}}'}}"), "-j"),
    ];
    let entries: Vec<_> = mistakes.iter().map(|(entry, _)| format!("  {entry}\n")).collect();
    let report = read(&folder, &format!("{CHOSEN}{}", entries.concat()), Overrides::default())
        .report
        .unwrap();

    let found = report.mistakes().iter().map(|it| (it.line(), it.field().to_owned()));
    let expected = (4..).zip(mistakes.map(|(_, field)| format!("signers.{field}")));
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    assert!(report.mistakes().iter().all(|it| !it.is_warning()));
}

#[test]
fn a_pin_in_the_file_is_in_no_report() {
    let start = "  a:\n    type: pkcs11\n    module: /lib/hsm.so\n    token: pay\n    key: k\n";
    for pin in ["pin: '7391'", "pin: 7391", "pn: '7391'", "pin: '7391", "pin: ${P:-7391}"] {
        let reading = read(
            &TempDir::new().unwrap(),
            &format!("{CHOSEN}{start}    {pin}\n"),
            Overrides::default(),
        );
        let report = reading.report.unwrap();
        assert!(!format!("{report} {report:?}").contains("7391"), "{report}");
        assert!(report.has_errors() || reading.settings.spells_out_secret(), "{pin}");
    }
}

#[test]
fn a_database_password_is_known_wherever_it_is_spelt_out() {
    for (ledger, is_spelt_out) in [
        ("postgres://me:7391@db/books", true),
        ("postgres://db/books?sslmode=require&password=7391", true),
        ("postgres://me:${UNSET:-7391}@db/books", true),
        ("${UNSET:-postgres://me:7391@db/books}", true),
        ("postgres://me@db:5432/books", false),
        ("postgres://${UNSET:-me}:${KEY}@db/books", false),
        ("postgres://db/books?password=${KEY}", false),
    ] {
        let reading =
            read(&TempDir::new().unwrap(), &format!("ledger: '{ledger}'"), Overrides::default());
        assert_eq!(reading.settings.spells_out_secret(), is_spelt_out, "{ledger}");
        assert_eq!(reading.report.is_some(), is_spelt_out, "{ledger}");
        assert!(!format!("{:?}", reading.report).contains("7391"), "{ledger}");
    }
}

#[test]
fn a_mistyped_url_is_not_taken_for_a_new_ledgers_file() {
    for ledger in ["postgres:books", "postgres:/me@db/books", "PostgreSQL:books"] {
        let reading =
            read(&TempDir::new().unwrap(), &format!("ledger: '{ledger}'"), Overrides::default());
        assert!(reading.report.unwrap().has_errors(), "{ledger}");
    }
}
