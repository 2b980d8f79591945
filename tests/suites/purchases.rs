//! Buying from sellers on loopback, which settle on the project's own sandbox.

mod approving;
mod challenges;
mod content;
mod delivery;
mod hosts;
mod manifests;
mod mpp;
mod offers;
mod paging;
mod planning;
mod redirects;
mod repeats;
mod requests;
mod sellers;
mod signing_in;
mod timing;
mod tools;

use std::path::PathBuf;

use sandbox::{Sandbox, Seller};
use serde_json::{Value, json};
use tests::{Answer, Client, Cluster, Json, Project, Reply, Sale, Shop};

const POLICY: &str = "hosts: {allow: [127.0.0.1]}
limits:
  - {name: budget, max: 10 USDC, window: 24h}
";
const FORECAST: &str = r#"{"sky": "clear"}"#;

/// A project with a running server, and the cluster that it shares with its sellers.
struct Market {
    agent: Client,
    cluster: Cluster,
    project: Project,
}

impl Market {
    fn new() -> Self {
        Self::under(POLICY)
    }

    fn under(policy: &str) -> Self {
        let project = Project::with_policy(policy);
        let mut agent = project.serve();
        agent.call("x402_query_balance", json!({})).result();
        Self { agent, cluster: project.cluster(), project }
    }

    fn sandbox(&self) -> &Sandbox {
        self.cluster.sandbox()
    }

    fn shop(&self, conduct: impl Fn(&Sale<'_>) -> Reply + Send + Sync + 'static) -> Shop {
        Shop::new(self.sandbox(), conduct)
    }

    /// One that takes each payment once, and gives `FORECAST` for it.
    fn honest_shop(&self) -> Shop {
        self.shop(|sale| sale.settle_and(sale.goods("application/json", FORECAST)))
    }

    #[track_caller]
    fn fetch(&mut self, order: Value) -> Answer {
        self.agent.call("x402_fetch", order)
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        self.project.bursar().run(arguments).exits(0).stdout
    }

    /// The agent's payments, newest first, once the books have caught up with the cluster.
    #[track_caller]
    fn payments(&mut self) -> Value {
        self.run(&["reconcile"]);
        self.agent.call("x402_list_payments", json!({})).result()["payments"].take()
    }

    /// How many transactions the cluster has, and how many millionths of USDC the sellers.
    #[track_caller]
    fn assert_paid(&self, transactions: u64, units: u64) {
        let seller = Seller::new(self.sandbox()).unwrap().address();
        assert_eq!((self.cluster.transactions(), self.cluster.usdc(seller)), (transactions, units));
    }

    #[track_caller]
    fn assert_budget(&mut self, spent: &str, held: &str) {
        self.run(&["reconcile"]);
        self.agent.budget("budget").assert_has(json!({"spent": spent, "held": held}));
    }

    #[track_caller]
    fn assert_untouched(&mut self) {
        self.assert_paid(0, 0);
        self.assert_budget("0 USDC", "0 USDC");
    }

    fn ledger(&self) -> PathBuf {
        let mut files = self.project.files("state/sandboxes").into_iter();
        files.find(|file| file.ends_with("ledger.sqlite")).unwrap()
    }
}

#[track_caller]
fn assert_bought(answer: &Answer) -> Value {
    let result = answer.result();
    result.assert_has(json!({
        "status_code": 200,
        "body": {"sky": "clear"},
        "truncated": false,
        "payment": {"delivered": true},
    }));
    result
}

#[track_caller]
fn assert_refused(answer: &Answer, rule: &str) -> Value {
    let error = answer.error("POLICY_VIOLATION");
    error.assert_has(json!({"effect": "none", "details": {"policy_name": rule}}));
    error
}

/// The same server, under another host name.
fn as_localhost(url: &str) -> String {
    url.replace("127.0.0.1", "localhost")
}
