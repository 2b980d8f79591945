//! `bursar trust --revoke` and `--release`.

use std::process::ExitCode;

use config_file::Report;
use errors_core::Result;
use runtime::trust::Store;
use runtime::wiring::App;
use serde_json::json;

use super::{Invocation, audit, finish};

pub(super) async fn run(invocation: &Invocation, release: bool) -> anyhow::Result<ExitCode> {
    let (app, report) = invocation.start_anyway();
    // Defaults stand in for mistakes, and must not choose the ledger that is written to.
    let configured =
        report.filter(Report::has_errors).map_or(Ok(()), |it| Err(it.without_values().into()));
    finish(
        &app,
        if release { free(&app, configured).await } else { revoke(&app, configured).await },
    )
}

/// Neither a variable that this shell lacks nor a ledger that cannot be written may keep the
/// operator from stopping a wallet, so the audit comes second.
async fn revoke(app: &App, configured: Result<()>) -> Result<String> {
    let (store, project) = (Store(&app.settings.state), &app.settings.project);
    let Some(mut record) = store.record(project)?.filter(|it| !it.wallets.is_empty()) else {
        return Ok("This project is not trusted, so there is nothing to withdraw.".to_owned());
    };
    // The files stay, as the way to the ledger.
    let wallets = std::mem::take(&mut record.wallets);
    store.save(project, &record)?;
    let audited = match configured {
        Ok(()) => audit(app, "trust_revoked", json!({"wallets": wallets})).await,
        mistake => mistake,
    };
    if let Err(mut error) = audited {
        error.message = format!("Trust is withdrawn, but that was not audited: {}", error.message);
        return Err(error);
    }
    Ok("Trust is withdrawn. Nothing is signed here, and no tool file is in force, until the next \
        `bursar trust`."
        .to_owned())
}

async fn free(app: &App, configured: Result<()>) -> Result<String> {
    configured?;
    Store(&app.settings.state).check_format(&app.settings.project)?;
    let wallet = app.resources.address().await?;
    audit(app, "trust_released", json!({})).await?;
    Ok(match Store(&app.settings.state).release(&app.settings.project, wallet)? {
        true => format!(
            "{wallet} is no longer under trust. Except on mainnet, files take effect as they are \
             saved."
        ),
        false => {
            format!("This project is forgotten. {wallet} stays under trust, for another has it.")
        }
    })
}
