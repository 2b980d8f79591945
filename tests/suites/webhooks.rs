//! Receivers on loopback, which are told what happens to a project on the sandbox.

mod config;
mod events;
mod failing;
mod slack;

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tests::{Bursar, Json, Output, Project, Reply, Request, Upstream, payment, stranger};

const POLICY: &str = "hosts: {allow: [127.0.0.1]}
limits: [{max: 500 USDC, window: 24h}]
approvals: [{above: 100 USDC, approvers: [ops]}]
";
const KEY: &str = "YW4gZXhhbXBsZSwgYW5kIG5vIHNlY3JldA==";
const PATH_KEY: &str = "T0K3NinThePath";
const HOOK: &str = "{url: '${HOOK_URL}', secret: '${HOOK_SECRET}'}";

/// A project, and the receiver that `HOOK_URL` names.
struct Desk {
    project: Project,
    receiver: Upstream,
}

impl Desk {
    fn new() -> Self {
        Self::with(&format!("webhooks: [{HOOK}]"), accept)
    }

    fn with(config: &str, conduct: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let project = Project::with_policy(POLICY);
        project.configure("bursar.yaml", config);
        Self { project, receiver: Upstream::new(conduct) }
    }

    /// The binary with the webhook's variables. The project's own has none.
    fn bursar(&self) -> Bursar {
        let url = format!("{}/services/{PATH_KEY}", self.receiver.url());
        self.project.bursar().env("HOOK_URL", url).env("HOOK_SECRET", format!("whsec_{KEY}"))
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Output {
        self.bursar().run(arguments).exits(0)
    }

    #[track_caller]
    fn pay(&self, amount: &str) -> Value {
        self.project.call("x402_pay", payment(amount, stranger(), amount)).result()
    }

    /// Every body so far, once what is due has been sent.
    #[track_caller]
    fn told(&self) -> Value {
        self.run(&["reconcile"]);
        self.receiver.requests().iter().map(body).collect()
    }

    #[track_caller]
    fn diagnosis(&self) -> Value {
        let report: Value = serde_json::from_str(&self.run(&["doctor", "--json"]).stdout).unwrap();
        report["checks"].items().iter().find(|it| it["check"] == "webhook").unwrap().clone()
    }
}

fn accept(_: &Request) -> Reply {
    Reply::With("200 OK", String::new())
}

fn body(request: &Request) -> Value {
    serde_json::from_str(&request.body).unwrap()
}

#[track_caller]
fn wait_for(receiver: &Upstream, requests: usize) -> Vec<Request> {
    for _ in 0..900 {
        if receiver.requests().len() >= requests {
            return receiver.requests();
        }
        thread::sleep(Duration::from_millis(100));
    }
    panic!("expected {requests} requests: {:?}", receiver.requests());
}
