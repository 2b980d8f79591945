//! `bursar console`, and the console that `bursar serve --console` runs beside MCP.

use std::net::SocketAddr;
use std::process::ExitCode;

use clap::Args;
use runtime::wiring::App;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use web_console::HostName;

use super::Invocation;
use super::listening::{address, listen, warn_if_exposed};
use super::service::start_or_complain;
use super::stop_signal::stop_signal;

#[derive(Args)]
pub(crate) struct Console {
    /// The address to listen on
    #[arg(value_name = "ADDR", value_parser = address, default_value = "127.0.0.1:8403")]
    address: SocketAddr,

    /// A name that browsers or a proxy put in Host, beyond localhost and IP addresses; repeatable
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<HostName>,
}

/// A console that is being served.
pub(super) struct Running {
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
}

impl Console {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let stop = stop_signal()?;
        let Some(app) = start_or_complain(invocation) else { return Ok(ExitCode::FAILURE) };
        let console = Running::start(&app, invocation, self.address, self.allow_host).await?;
        app.start_background_work().detach_all();
        stop.await;
        console.stop().await?;
        tracing::info!("stopped");
        Ok(ExitCode::SUCCESS)
    }
}

impl Running {
    pub(super) async fn start(
        app: &App,
        invocation: &Invocation,
        address: SocketAddr,
        hosts: Vec<HostName>,
    ) -> anyhow::Result<Self> {
        let (listener, url) = listen(address, "/").await?;
        warn_if_exposed(address);
        let console = web_console::Console::new(app.payments.operator())
            .with_tools(app.toolbox.clone(), invocation.calls.clone())
            .allow_hosts(hosts);
        tracing::info!(network = app.settings.network.value.name(), url, "serving the console");
        let (stop, stopped) = oneshot::channel();
        let serving = tokio::spawn(console.serve_until(listener, async { _ = stopped.await }));
        Ok(Self { stop, serving })
    }

    pub(super) async fn stop(self) -> anyhow::Result<()> {
        drop(self.stop);
        Ok(self.serving.await?)
    }
}
