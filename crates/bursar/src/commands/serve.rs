//! `bursar serve`: MCP on stdin and stdout.

use std::io;
use std::process::ExitCode;

use errors_core::ToolChainError;
use server::Server;

use super::Invocation;
use crate::wiring::keep_reconciling;
use crate::{terminal, trust};

pub(super) async fn run(invocation: &Invocation) -> anyhow::Result<ExitCode> {
    let stop = stop_signal()?;
    let app = match invocation.start() {
        Ok(app) => app,
        Err(report) => {
            terminal::complain(&report.to_string());
            let error = ToolChainError::from(report.without_values());
            tracing::error!(code = %error.code, "not serving: {}", error.message);
            return Ok(ExitCode::FAILURE);
        }
    };
    for report in app.toolbox.reports().iter().filter(|report| report.has_errors()) {
        tracing::warn!(config_path = report.label(), "a tool did not load; run `bursar check`");
    }
    let agent = &invocation.flags.agent;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        network = app.settings.network.value.name(),
        project = %app.settings.project.root().display(),
        agent,
        "serving MCP on stdio",
    );
    tokio::spawn(trust::watch(app.resources.keeper().clone()));
    // It stops with the process. Whatever it leaves is in the ledger, for the next one to take up.
    tokio::spawn(keep_reconciling(app.payments));
    // It returns once the calls in flight, and the payments they started, have finished.
    Server::new(app.toolbox, agent).serve_stdio_until(stop).await?;
    tracing::info!("stopped");
    Ok(ExitCode::SUCCESS)
}

/// Completes on SIGTERM, SIGINT or SIGHUP. It listens from when it is made, not the first poll.
#[cfg(unix)]
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()> + Send + 'static> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(super) fn stop_signal() -> io::Result<impl Future<Output = ()> + Send + 'static> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
