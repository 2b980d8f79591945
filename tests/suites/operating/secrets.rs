//! An API key in an endpoint's URL, with a node that repeats whatever it is sent.

use solana_client::rpc_request::RpcRequest::{GetHealth, SendTransaction, SimulateTransaction};

use super::{Mood, ONE_SOL, Shop};

/// The last is the credentials as they are sent, in base64.
const SECRETS: [&str; 5] =
    ["user-k3y", "pass-k3y", "path-k3y", "query-k3y", "dXNlci1rM3k6cGFzcy1rM3k"];

#[test]
fn no_output_or_log_holds_a_key_from_a_url() {
    let shop = Shop::new();
    let url = format!("http://user-k3y:pass-k3y@{}/path-k3y?key=query-k3y", shop.node.address);
    shop.configure("localnet", &[url]);
    let invoice = shop.invoice().to_string();
    let pay: &[&str] = &["call", "x402_pay", &invoice];
    let steps: [(Mood, &[&str]); 9] = [
        (Mood::Echoes(None), pay),
        (Mood::Echoes(Some(SimulateTransaction)), pay),
        (Mood::Echoes(Some(SendTransaction)), pay),
        (Mood::Echoes(None), &["reconcile", "--once"]),
        (Mood::Echoes(Some(SendTransaction)), &["reconcile", "--once", "--json"]),
        (Mood::Echoes(None), &["doctor"]),
        (Mood::Echoes(Some(GetHealth)), &["doctor", "--json"]),
        (Mood::Honest, &["reconcile"]),
        (Mood::Honest, pay),
    ];
    for (mood, arguments) in steps {
        shop.node.set(mood);
        // The loudest level has every line that the others have.
        for format in ["text", "json"] {
            let bursar = shop.bursar().flag("--log-level", "trace").flag("--log-format", format);
            let output = bursar.run(arguments);
            let all = format!("{}{}", output.stdout, output.stderr);
            assert_eq!(all.contains("echo of"), mood != Mood::Honest, "{arguments:?}: {all}");
            assert!(!SECRETS.iter().any(|secret| all.contains(secret)), "{arguments:?}: {all}");
        }
    }
    assert_eq!(shop.paid(), (ONE_SOL, 1));
    let books = tests::stored_bytes(shop.ledger());
    assert!(!SECRETS.iter().any(|secret| String::from_utf8_lossy(&books).contains(secret)));
}

#[test]
fn a_usage_error_does_not_repeat_a_misplaced_url() {
    let shop = Shop::new();
    let bare = format!("{}/path-k3y?key=query-k3y", shop.node.address);
    let url = format!("http://user-k3y:pass-k3y@{bare}");
    let (attached, named) = (format!("--json={url}"), format!("backup={url}"));
    let cases: [&[&str]; 6] = [
        &[&url],
        &["doctor", &url],
        &["doctor", &bare],
        &["doctor", &attached],
        &["reconcile", "--timeout", &url],
        &["serve", "--rpc-url", &url, &named],
    ];
    for arguments in cases {
        let said = shop.run(arguments).exits(2).stderr;
        assert!(said.contains("[redacted]") && !said.contains("k3y"), "{said}");
    }
}

#[test]
fn a_servers_reconciler_logs_no_key() {
    let shop = Shop::new();
    shop.lose_payment();
    shop.node.set(Mood::Echoes(None));
    let url = format!("http://user-k3y:pass-k3y@{}/path-k3y?key=query-k3y", shop.node.address);
    let log = shop.project.write("log", "");
    let bursar = shop.bursar().flag("--rpc-url", url).flag("--log-level", "trace");
    let server = bursar.flag("--log-file", log).serve();
    super::eventually(|| shop.project.read("log").contains("reconciling"));
    server.close();

    let log = shop.project.read("log");
    assert!(log.contains("echo of") && !SECRETS.iter().any(|it| log.contains(it)), "{log}");
}
