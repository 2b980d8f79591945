//! `bursar serve`: MCP on stdin and stdout, or over HTTP.

use std::io;
use std::net::SocketAddr;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use config_file::Report;
use errors_core::ToolChainError;
use server::{HostName, Server};

use super::Invocation;
use super::console::Running;
use super::serve_http::{HttpFlags, address, listen};
use crate::project::CONFIG_FILE;
use crate::wiring::{
    App, keep_announcing, keep_catching_up, keep_reconciling, keep_saving_error_counts,
    save_last_error_counts,
};
use crate::{terminal, trust};

/// As clap's.
const BAD_USAGE: u8 = 2;

#[derive(Args)]
#[command(group(ArgGroup::new("listeners").args(["http", "console"]).multiple(true)))]
pub(crate) struct Serve {
    #[command(flatten)]
    http: HttpFlags,

    /// Also serve the web console on this address, such as 127.0.0.1:8403
    #[arg(long, value_name = "ADDR", value_parser = address)]
    console: Option<SocketAddr>,

    /// A name that clients or a proxy put in Host, beyond localhost and IP addresses; repeatable
    #[arg(long, value_name = "NAME", requires = "listeners")]
    allow_host: Vec<HostName>,
}

impl Serve {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let stop = stop_signal()?;
        let Some(app) = start_or_complain(invocation) else { return Ok(ExitCode::FAILURE) };
        if let Some(objection) = self.http.objection(app.settings.network.value) {
            terminal::complain(&format!("error: {objection}"));
            return Ok(ExitCode::from(BAD_USAGE));
        }
        for report in app.toolbox.reports().iter().filter(|report| report.has_errors()) {
            tracing::warn!(config_path = report.label(), "a tool did not load; run `bursar check`");
        }
        let (version, agent) = (env!("CARGO_PKG_VERSION"), &invocation.flags.agent);
        let (network, project) =
            (app.settings.network.value.name(), app.settings.project.root().display());

        let console = match self.console {
            Some(address) => Some(Running::start(&app, address, self.allow_host.clone()).await?),
            None => None,
        };
        // Each server returns once the calls in flight, and the payments they started, have finished.
        if let Some(address) = self.http.address {
            let (listener, url) = listen(address, "/mcp").await?;
            let server = self.http.server(&app, agent).allow_hosts(self.allow_host);
            tracing::info!(version, network, %project, url, "serving MCP over HTTP");
            start_chores(&app);
            server.serve_until(listener, stop).await?;
        } else {
            if app.toolbox.list(agent).is_empty() {
                tracing::warn!(agent, "`agents` in {CONFIG_FILE} gives this agent no tools");
            }
            tracing::info!(version, network, %project, agent, "serving MCP on stdio");
            start_chores(&app);
            Server::new(app.toolbox.clone(), agent).serve_stdio_until(stop).await?;
        }
        save_last_error_counts(&app.payments).await;
        if let Some(console) = console {
            console.stop().await?;
        }
        tracing::info!("stopped");
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn start_or_complain(invocation: &Invocation) -> Option<App> {
    let complain = |report: Report| {
        terminal::complain(&report.to_string());
        let error = ToolChainError::from(report.without_values());
        tracing::error!(code = %error.code, "not serving: {}", error.message);
    };
    invocation.start().map_err(complain).ok()
}

/// They stop with the process. Whatever they leave is in the ledger, for the next one to take up.
pub(super) fn start_chores(app: &App) {
    tokio::spawn(trust::watch(app.resources.keeper().clone()));
    tokio::spawn(keep_reconciling(app.payments.clone()));
    tokio::spawn(keep_catching_up(app.resources.clone()));
    tokio::spawn(keep_announcing(app.resources.clone()));
    tokio::spawn(keep_saving_error_counts(app.payments.clone()));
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
