//! People in the loop: approvals, schedules and freezes.

mod deciding;
mod freezing;
mod releasing;
mod schedules;
mod showing;

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use tests::{Json, Output, Project, payment, stranger};

const OPS: &str = "ops@example.com";
const CFO: &str = "cfo@example.com";

/// Above 100 USDC a payment needs `OPS`, on line 4. Above 500 it needs `CFO` too.
const TIERS: &str = "limits:
  - {name: budget, max: 2000 USDC, window: 24h}
approvals:
  - {above: 100 USDC, approvers: [ops@example.com]}
  - {above: 500 USDC, approvers: [ops@example.com, cfo@example.com], quorum: 2}
";

/// A project that pays one vendor. No server runs unless a test starts one.
struct Office {
    project: Project,
    vendor: Pubkey,
}

impl Office {
    fn under(policy: &str) -> Self {
        Self { project: Project::with_policy(policy), vendor: stranger() }
    }

    /// Its amount is also its key.
    fn invoice(&self, amount: &str) -> Value {
        payment(amount, self.vendor, amount)
    }

    /// Has an agent authorize a payment that must wait, and leave. Returns the token.
    #[track_caller]
    fn ask(&self, invoice: Value) -> String {
        let session = self.project.call("x402_pay", invoice).result();
        session.assert_has(json!({"status": "pending_approval", "paid": false}));
        session["approval_token"].text().to_owned()
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.project.bursar().run(arguments)
    }

    fn approve(&self, token: &str, name: &str) -> Output {
        self.run(&["approve", token, "--as", name])
    }

    #[track_caller]
    fn waiting(&self) -> Vec<Value> {
        let list = self.run(&["approvals", "--json"]).exits(0).stdout;
        serde_json::from_str::<Value>(&list).unwrap()["approvals"].items().to_vec()
    }

    /// The statuses of the default agent's payments, newest first. Listing moves none of them on.
    fn statuses(&self) -> Vec<String> {
        let list = self.project.call("x402_list_payments", json!({})).result();
        list["payments"].each("status").into_iter().map(str::to_owned).collect()
    }

    #[track_caller]
    fn wait_for(&self, statuses: &[&str]) {
        for _ in 0..600 {
            if self.statuses() == statuses {
                return;
            }
            thread::sleep(Duration::from_millis(100));
        }
        assert_eq!(self.statuses(), statuses);
    }

    /// What the cluster holds, once everything that could go out has had its chance.
    #[track_caller]
    fn assert_paid(&self, transactions: u64, whole_usdc: u64) {
        self.run(&["reconcile"]).exits(0);
        let cluster = self.project.cluster();
        let found = (cluster.transactions(), cluster.usdc(self.vendor));
        assert_eq!(found, (transactions, whole_usdc * 1_000_000));
    }
}
