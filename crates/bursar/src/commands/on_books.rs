//! How a command that reads or changes the books starts and ends.

use std::process::ExitCode;

use errors_core::{Redactor, ToolChainError};
use runtime::wiring::App;

use super::Invocation;
use super::failure::fail;

/// Runs `work`, and reports a failure of Bursar's own with its remedy. It starts no ledger.
pub(super) async fn on_books(
    invocation: &Invocation,
    json: bool,
    work: impl AsyncFnOnce(&App) -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    on_app(invocation, json, async |app| {
        // So that a key that cannot be read is not taken for books with nothing in them.
        app.has_ledger().await?;
        work(app).await
    })
    .await
}

/// The same for work that needs no books, and must not fail with them.
pub(super) async fn on_app(
    invocation: &Invocation,
    json: bool,
    work: impl AsyncFnOnce(&App) -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    let app = match invocation.start() {
        Ok(app) => app,
        Err(report) => return fail(report.without_values().into(), &Redactor::new(), json),
    };
    match work(&app).await {
        Ok(status) => Ok(status),
        Err(error) => fail(error.downcast::<ToolChainError>()?, &app.toolbox.redactor(), json),
    }
}
