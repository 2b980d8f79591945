//! A ledger that cannot be written. Permissions would not stop root, so these use what does.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Command;

use serde_json::{Value, json};
use tests::{Json, payment};

use super::{ONE_SOL, Shop};

/// With the invoice paid already, `pay` must refuse a new payment and still know the old one.
#[track_caller]
fn refuses_and_remembers(shop: &Shop, pay: impl Fn(Value) -> Value) {
    let refusal = pay(payment("2 SOL", shop.vendor, "another"));
    refusal.assert_has(json!({"error": {"code": "STORAGE_ERROR"}}));
    pay(shop.invoice()).assert_has(json!({"result": {"status": "settled", "replayed": true}}));
    assert_eq!(shop.paid(), (ONE_SOL, 1));
}

#[test]
fn a_read_only_ledger_pays_nothing_and_remembers() {
    let shop = Shop::new();
    shop.bursar().call("x402_pay", shop.invoice()).result();
    // SQLite treats a file as read-only if this byte of its header is above 2.
    File::options().write(true).open(shop.ledger()).unwrap().write_all_at(&[3], 18).unwrap();

    refuses_and_remembers(&shop, |arguments| {
        let output = shop.run(&["call", "x402_pay", &arguments.to_string()]);
        serde_json::from_str(&output.stdout).unwrap()
    });
    shop.run(&["doctor"]).exits(1).says(&["read-only"]);
}

#[test]
fn a_full_ledger_pays_nothing_and_remembers() {
    let shop = Shop::new();
    // While it runs, the files that SQLite needs for reading exist.
    let mut server = shop.project.serve();
    server.pay(shop.invoice()).result();

    refuses_and_remembers(&shop, |arguments| {
        let call = shop.bursar().command(&["call", "x402_pay", &arguments.to_string()]);
        let mut limited = Command::new("sh");
        limited.args(["-c", r#"trap "" XFSZ; ulimit -f 0; exec "$@""#, "sh"]);
        limited.arg(call.get_program()).args(call.get_args()).env_clear();
        limited.envs(call.get_envs().filter_map(|(name, value)| Some((name, value?))));
        serde_json::from_slice(&limited.output().unwrap().stdout).unwrap()
    });
    server.budget("budget").assert_has(json!({"spent": "1 SOL", "held": "0 SOL"}));
}
