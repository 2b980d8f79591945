//! What only the sandbox allows: making tokens, playing a treasury, and starting afresh.

use std::fs;
use std::path::Path;

use errors_core::{ErrorCode, Fix, Result, ToolChainError};
use sandbox::{Sandbox, SandboxError};
use wallet::{Network, Pubkey, Signer};

use super::{App, named_files};
use crate::settings::Settings;
use crate::state;

/// Plays the owner of `treasury` on the sandbox: tops it up to `units` of the token `mint`, and lets
/// the wallet spend as many.
pub async fn approve_on_sandbox(
    app: &App,
    treasury: Pubkey,
    mint: Pubkey,
    units: u64,
) -> Result<()> {
    let sandbox = app.resources.sandbox().await?.clone();
    let work = move |_: &Settings| {
        let lacking = units.saturating_sub(sandbox.token_balance(&treasury, &mint)?);
        sandbox.fund_token_account(&treasury, &mint, lacking)?;
        Ok(sandbox.approve(&treasury, &mint, &sandbox.keypair().address(), units)?)
    };
    app.resources.blocking(work).await
}

/// Gives `owner` `units` more of the token `mint`, on the sandbox.
pub async fn mint_on_sandbox(app: &App, owner: Pubkey, mint: Pubkey, units: u64) -> Result<()> {
    let sandbox = app.resources.sandbox().await?.clone();
    let work = move |_: &Settings| match sandbox.fund_token_account(&owner, &mint, units) {
        Ok(_) => Ok(()),
        Err(error @ (SandboxError::Overflow | SandboxError::NotAMint(_))) => {
            Err(ToolChainError::new(ErrorCode::UnsupportedPayment, error.to_string())
                .with_detail("reason", error.to_string())
                .with_detail("faucet", "refused")
                .with_extension(Fix::Hint)
                .with_hint("Ask for SOL or USDC, and for less than the mint has room for."))
        }
        Err(error) => Err(error.into()),
    };
    app.resources.blocking(work).await
}

/// Replaces the project's sandbox, whatever network is configured, and gives its new wallet.
pub async fn reset_sandbox(app: &App) -> Result<Pubkey> {
    app.resources.blocking(reset).await
}

/// A process opens the sandbox before its ledger, so the vacancy keeps all away from both.
fn reset(settings: &Settings) -> Result<Pubkey> {
    let Settings { state, project, network, ledger, .. } = settings;
    if let Some(ledger) = ledger.as_ref().filter(|_| network.value == Network::Sandbox) {
        return Err(ledger.blame(ledger_elsewhere()));
    }
    let (folder, ledger) = (state.sandbox(project)?, state.sandbox_ledger(project)?);
    // The cluster goes first. If this stops half-way, the old ledger refuses the new wallet,
    // whereas an empty ledger on the old cluster would pay every key again.
    let vacancy = Sandbox::remove(&folder)?;
    remove_with_markers(&folder, &ledger)?;
    named_files::forget(state, &ledger)?;
    drop(vacancy);
    Ok(Sandbox::open(&folder)?.keypair().address())
}

/// The ledger's log and markers differ from it only in their extensions.
fn remove_with_markers(folder: &Path, ledger: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).map_err(state::unusable)? {
        let file = entry.map_err(state::unusable)?.path();
        if file.file_prefix() == ledger.file_prefix() {
            state::if_found(fs::remove_file(file))?;
        }
    }
    Ok(())
}

fn ledger_elsewhere() -> ToolChainError {
    let reason = "`ledger` names a ledger elsewhere, which would refuse the new wallet";
    ToolChainError::new(ErrorCode::StorageError, format!("The sandbox was not reset: {reason}"))
        .with_detail("reason", reason)
        .with_detail("sandbox", "sandbox.db")
        .with_extension(Fix::Hint)
        .with_hint("Run the reset without `ledger`. Afterwards leave it out, or name a new one.")
}
