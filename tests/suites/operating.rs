//! Running Bursar when things go wrong: `reconcile`, `payments resolve`, `doctor`, and shutdown.

#![cfg(unix)]

mod attention;
mod auditing;
mod catching_up;
mod doctor;
mod emergency;
mod node;
mod providers;
mod reconcile;
mod recovery;
mod resolve;
mod secrets;
mod sequences;
mod shutdown;
mod shutdown_http;
mod state_paths;
mod storage;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use rusqlite::Connection;
use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use tests::{Bursar, Json, Output, Project, payment, stranger};

use self::node::{Mood, Node};

const POLICY: &str = "limits:
  - {name: budget, max: 10 SOL, window: 24h}
approvals: [{above: 5 SOL}]
";
const ONE_SOL: u64 = 1_000_000_000;
/// Enough for a blockhash to expire and for that to be certain.
const PAST_EXPIRY: u64 = 230;

/// A project that pays one vendor, on a local network whose node the test controls.
struct Shop {
    project: Project,
    node: Node,
    vendor: Pubkey,
}

impl Shop {
    fn new() -> Self {
        let node = Node::serving(Sandbox::in_memory().unwrap());
        let shop = Self { project: Project::with_policy(POLICY), node, vendor: stranger() };
        let key = json!(shop.node.sandbox().keypair().to_bytes()[..]).to_string();
        let key_file = shop.project.write("key.json", key);
        fs::set_permissions(key_file, Permissions::from_mode(0o600)).unwrap();
        shop.configure("localnet", &[shop.node.url()]);
        shop
    }

    /// The first URL is on line 4.
    fn configure(&self, network: &str, urls: &[String]) {
        let rpc: Vec<_> = urls.iter().map(|url| format!("  - url: {url}\n")).collect();
        let config = format!("network: {network}\nwallet: ../key.json\nrpc:\n{}", rpc.concat());
        self.project.configure("bursar.yaml", &config);
    }

    fn bursar(&self) -> Bursar {
        self.project.bursar()
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.bursar().run(arguments)
    }

    #[track_caller]
    fn json(&self, arguments: &[&str], status: i32) -> Value {
        let output = self.run(&[arguments, &["--json"]].concat()).exits(status);
        serde_json::from_str(&output.stdout).unwrap()
    }

    fn invoice(&self) -> Value {
        payment("1 SOL", self.vendor, "invoice")
    }

    /// Leaves the invoice signed and stored, with no process behind it. Gives its session.
    fn lose_payment(&self) -> String {
        self.node.set(Mood::LosesTransactions);
        let output = self.run(&["call", "x402_pay", &self.invoice().to_string()]).exits(1);
        let error = serde_json::from_str::<Value>(&output.stdout).unwrap()["error"].take();
        assert_eq!(error["effect"], "unknown", "{error:#}");
        self.node.set(Mood::Honest);
        error["details"]["session_id"].text().to_owned()
    }

    /// The vendor's lamports, and the number of transactions, on the cluster.
    fn paid(&self) -> (u64, u64) {
        let sandbox = self.node.sandbox();
        (sandbox.balance(&self.vendor).unwrap(), sandbox.transaction_count().unwrap())
    }

    /// The ledger's file, with all that was written moved into it from the write-ahead log.
    fn ledger(&self) -> PathBuf {
        let mut files = self.project.files("state/ledgers").into_iter();
        let file = files.find(|file| file.extension().is_some_and(|it| it == "sqlite")).unwrap();
        Connection::open(&file).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        file
    }
}

/// The limit is only there to turn a hang into a failure.
#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..2400 {
        if holds() {
            return;
        }
        thread::sleep(Duration::from_millis(50));
    }
    panic!("it never happened");
}
