//! `bursar trust`, and the other guards that the binary puts around a call.

#![cfg(unix)]

mod call_rate;
mod edits;
mod lost_state;
mod reviewing;
mod signers;
mod tools;

use std::io::Write;
use std::process::{Child, Stdio};

use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use tests::{Answer, Bursar, Json, Output, Project, Upstream, payment, stranger};

use crate::node;

const ONE_SOL: u64 = 1_000_000_000;
const TIGHT: &str = "limits:\n  - {name: budget, max: 1 SOL, window: 24h}\n";
const LOOSE: &str = "limits:\n  - {name: budget, max: 50 SOL, window: 24h}\n";
const ECHO: &str = "executor_id: subprocess\nconfig: {command: echo, args: [hello]}\n";
const BALANCE: &str = "executor_id: x402_query_balance\n";

/// A project with a budget of 1 SOL, whose node is a sandbox on loopback.
struct Firm {
    project: Project,
    sandbox: Sandbox,
    node: Upstream,
    vendor: Pubkey,
}

impl Firm {
    fn on(network: &'static str) -> Self {
        let sandbox = Sandbox::in_memory().unwrap();
        let node = node::serving(&sandbox, network);
        let firm = Self { project: Project::with_policy(TIGHT), sandbox, node, vendor: stranger() };
        firm.write_key("key.json");
        firm.project.configure("bursar.yaml", &firm.config(network, "key.json"));
        firm
    }

    fn trusted() -> Self {
        let firm = Self::on("mainnet");
        firm.run(&["trust", "--yes"]).exits(0);
        firm
    }

    fn write_key(&self, name: &str) {
        self.project.write(name, json!(self.sandbox.keypair().to_bytes()[..]).to_string());
    }

    fn config(&self, network: &str, key: &str) -> String {
        let key = self.project.path(key);
        format!("network: {network}\nwallet: {key:?}\nrpc: [{{url: '{}'}}]\n", self.node.url())
    }

    /// The binary in another folder, with the same state.
    fn inside(&self, folder: &str) -> Bursar {
        let bursar = self.project.unconfigured().inside(self.project.path(folder));
        bursar.flag("--state-dir", self.project.path("state"))
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.project.bursar().run(arguments)
    }

    fn start_trust(&self) -> Child {
        let mut trust = self.project.bursar().command(&["trust"]);
        trust.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Runs `bursar trust` with these lines on stdin, and gives what it printed.
    #[track_caller]
    fn answer(&self, lines: &str, status: i32) -> String {
        let mut trust = self.start_trust();
        trust.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
        let output = trust.wait_with_output().unwrap();
        let shown = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(status), "{shown}");
        shown
    }

    fn invoice(&self, amount: &str) -> Value {
        payment(amount, self.vendor, amount)
    }

    fn pay(&self, amount: &str) -> Answer {
        self.project.call("x402_pay", self.invoice(amount))
    }

    /// The vendor's lamports, on the cluster.
    fn paid(&self) -> u64 {
        self.sandbox.balance(&self.vendor).unwrap()
    }

    /// What `doctor` finds for one check.
    #[track_caller]
    fn doctor(&self, check: &str) -> Value {
        let report: Value = serde_json::from_str(&self.run(&["doctor", "--json"]).stdout).unwrap();
        let found = report["checks"].items().iter().find(|it| it["check"] == check);
        found.unwrap_or_else(|| panic!("no `{check}` in {report:#}")).clone()
    }
}

#[track_caller]
fn refused_by(rule: &str, answer: &Answer) -> Value {
    let error = answer.error("POLICY_VIOLATION");
    error.assert_has(json!({"effect": "none", "details": {"policy_name": rule}}));
    error
}
