//! Keeps a day's spending within a policy, with no Solana and no async runtime.
//!
//! Run it with `cargo run --package policy --example budget`.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use std::error::Error;
use std::time::Duration;

use policy::errors_core::ToolChainError;
use policy::{Assets, Decision, History, Policy, Request, Subject, Timestamp};

const POLICY: &str = "
timezone: Europe/Berlin
limits:
  - {max: 10 SOL, window: day, each: agent}
approvals:
  - {above: 5 SOL, approvers: [ops@example.com]}
";

fn main() -> Result<(), Box<dyn Error>> {
    let assets = Assets::default();
    let policy = Policy::parse("policy.yaml", POLICY, &assets)?;
    let mut history = History::new();
    let mut now: Timestamp = "2027-03-01T09:00:00+01:00".parse()?;

    for (agent, amount) in [("ada", "4 SOL"), ("ada", "4 SOL"), ("ada", "4 SOL"), ("bo", "6 SOL")] {
        let request = Request::new(assets.parse_amount(amount)?).about(Subject::new(agent));
        print!("{agent} pays {amount}: ");
        match policy.evaluate(&request, &mut history, now)? {
            Decision::Allow => {
                println!("allowed");
                history.spend(request, now);
            }
            Decision::Approve(needs) => println!("waits for {}", needs.approvers().join(" or ")),
            Decision::Deny(denial) => println!("{:#}", ToolChainError::from(denial)),
        }
        now = now.plus(Duration::from_hours(1));
    }
    Ok(())
}
