//! Pays an invoice on the sandbox, repeats it, and runs into the day's limit.

use std::error::Error;
use std::fs;
use std::io::{Write, stdout};

use runtime::{Bursar, Pay};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
    fs::create_dir(project.path().join(".ai"))?;
    fs::write(project.path().join(".ai/policy.yaml"), "limits: [{max: 10 USDC, window: 24h}]")?;

    let bursar = Bursar::builder().project(project.path()).state_dir(state.path()).start()?;
    let (agent, vendor) = (bursar.agent("buyer")?, "SandboxVendor111111111111111111111111111111");
    for (amount, key) in [("4 USDC", "invoice-1"), ("4 USDC", "invoice-1"), ("7 USDC", "invoice-2")]
    {
        let amount = bursar.assets().parse_amount(amount)?;
        let outcome = match agent.pay(&Pay::new(amount, vendor, key)).await {
            Ok(paid) => format!("{} {}, replayed: {}", paid.amount, paid.status, paid.replayed),
            Err(error) => format!("{}: {}", error.code, error.message),
        };
        writeln!(stdout(), "{key}: {outcome}")?;
    }
    bursar.stop().await;
    Ok(())
}
