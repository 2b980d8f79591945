//! `bursar serve`: MCP on stdin and stdout, or over HTTP.

use std::net::SocketAddr;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use errors_core::printable;
use ledger::{Agent, BudgetId};
use payments::claims;
use runtime::project::CONFIG_FILE;
use runtime::wiring::save_last_error_counts;
use server::{HostName, Server};

use super::Invocation;
use super::console::Running;
use super::failure::{fail, misuse};
use super::listening::{address, listen};
use super::serve_http::HttpFlags;
use super::service::start_or_complain;
use super::stop_signal::stop_signal;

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

    /// Confine the agent on stdio to this task budget, which it has opened with x402_open_budget
    #[arg(long, value_name = "ID", conflicts_with = "http")]
    budget: Option<String>,
}

impl Serve {
    pub(super) fn listens(&self) -> bool {
        self.http.address.is_some() || self.console.is_some()
    }

    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let stop = stop_signal()?;
        let Some(app) = start_or_complain(invocation) else { return Ok(ExitCode::FAILURE) };
        if let Some(objection) = self.http.objection(app.settings.network.value) {
            return Ok(misuse(&format!("error: {objection}")));
        }
        let mut caller = invocation.flags.caller();
        if let Some(id) = self.budget.as_deref().map(str::trim) {
            let (agent, operator) = (Agent::new(caller.agent()), app.payments.operator());
            match operator.open_budget(agent, BudgetId::new(id)).await {
                Ok(Some(_)) => caller = caller.with_claim(claims::BUDGET, id),
                Ok(None) => {
                    let (id, agent) = (printable(id), printable(caller.agent()));
                    return Ok(misuse(&format!(
                        "error: the agent `{agent}` has no open budget `{id}`\nName the agent that opened it with --agent."
                    )));
                }
                Err(error) => return fail(error, &app.toolbox.redactor(), false),
            }
        }
        for report in app.toolbox.reports().iter().filter(|report| report.has_errors()) {
            tracing::warn!(config_path = report.label(), "a tool did not load; run `bursar check`");
        }
        let (version, agent) = (env!("CARGO_PKG_VERSION"), &invocation.flags.agent);
        let (network, project) =
            (app.settings.network.value.name(), app.settings.project.root().display());

        let console = match self.console {
            Some(address) => {
                Some(Running::start(&app, invocation, address, self.allow_host.clone()).await?)
            }
            None => None,
        };
        // Each server returns once the calls in flight, and the payments they started, have finished.
        if let Some(address) = self.http.address {
            let (listener, url) = listen(address, "/mcp").await?;
            let server = self.http.server(&app, agent).allow_hosts(self.allow_host);
            tracing::info!(version, network, %project, url, "serving MCP over HTTP");
            app.start_serving().detach_all();
            server.serve_until(listener, stop).await?;
        } else {
            if app.toolbox.list(agent).is_empty() {
                tracing::warn!(agent, "`agents` in {CONFIG_FILE} gives this agent no tools");
            }
            tracing::info!(version, network, %project, agent, "serving MCP on stdio");
            app.start_serving().detach_all();
            Server::for_caller(app.toolbox.clone(), caller).serve_stdio_until(stop).await?;
        }
        save_last_error_counts(&app.payments).await;
        if let Some(console) = console {
            console.stop().await?;
        }
        tracing::info!("stopped");
        Ok(ExitCode::SUCCESS)
    }
}
