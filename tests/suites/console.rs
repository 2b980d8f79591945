//! The console, as a browser without its script uses it.

mod access;
pub(crate) mod browser;
mod deciding;
mod purchases;
mod watching;

use serde_json::{Value, json};
use solana_sdk::pubkey::Pubkey;
use tests::{Json, Project, payment, stranger};

use self::browser::{Browser, Console};

const OPS: &str = "ops@example.com";
const CFO: &str = "cfo@example.com";
const POLICY: &str = "limits: [{name: budget, max: 2000 USDC, window: 24h}]
fees: {max: 1 SOL, window: 24h}
approvals:
  - {above: 100 USDC, approvers: [ops@example.com]}
  - {above: 500 USDC, approvers: [ops@example.com, cfo@example.com], quorum: 2}
";

/// A project that pays one vendor, and whose only server is a console.
struct Office {
    console: Console,
    project: Project,
    vendor: Pubkey,
}

impl Office {
    fn open() -> Self {
        let project = Project::with_policy(POLICY);
        Self { console: Console::start(&project, &[]), project, vendor: stranger() }
    }

    fn run(&self, arguments: &[&str]) -> String {
        self.project.bursar().run(arguments).exits(0).stdout.trim().to_owned()
    }

    fn token(&self, approver: &str) -> String {
        self.run(&["token", "issue", "--approver", approver])
    }

    fn sign_in(&self, approver: &str) -> Browser<'_> {
        self.console.sign_in(&self.token(approver))
    }

    /// Its amount is also its key.
    fn pay(&self, amount: &str, purpose: &str) -> Value {
        let invoice = payment(amount, self.vendor, amount).with(json!({"purpose": purpose}));
        self.project.call("x402_pay", invoice).result()
    }

    /// The approval token of a new payment that must wait.
    fn ask(&self, amount: &str) -> String {
        self.pay(amount, "Hosting")["approval_token"].text().to_owned()
    }

    fn audit_log(&self) -> String {
        self.run(&["audit", "export"])
    }
}
