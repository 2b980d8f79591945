//! `bursar reconcile`: finishes the payments that no server is there to finish.

mod outcome;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use errors_core::{Result, ToolChainError};
use ledger::{Session, SessionId};
use payments::Reconciler;
use runtime::settings::values;
use runtime::wiring::{App, announce_once, keep_announcing, keep_reconciling};
use tokio::time::timeout;

use self::outcome::Outcome;
use super::on_books::on_app;
use super::stop_signal::stop_signal;
use super::{Invocation, exit_status};
use crate::advice::Commands;
use crate::payment_view::Remedy;
use crate::terminal::{count, say, say_json};

const PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Reconcile {
    /// Stop waiting after this long. The default lets a blockhash expire and a new attempt land
    #[arg(long, value_name = "DURATION", default_value = "3m", value_parser = values::timeout)]
    timeout: Duration,
    /// Make one pass, and do not wait for what it sends
    #[arg(long)]
    once: bool,
    /// Keep going until stopped, as `serve` does, and report in the log
    #[arg(long, conflicts_with_all = ["once", "timeout", "json"])]
    pub(super) watch: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What the passes have seen so far. It outlives one that is cut short.
#[derive(Default)]
struct Progress {
    seen: BTreeSet<SessionId>,
    fault: Option<ToolChainError>,
}

impl Reconcile {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let (stop, commands) = (stop_signal()?, Commands::like(&invocation.flags));
        on_app(invocation, self.json, async |app| self.work(app, &commands, stop).await).await
    }

    async fn work(
        &self,
        app: &App,
        commands: &Commands,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<ExitCode> {
        let has_ledger = app.has_ledger().await?;
        let network = app.settings.network.value;
        if self.watch {
            tracing::info!(network = network.name(), has_ledger, "reconciling until stopped");
            tokio::spawn(keep_announcing(app.resources.clone()));
            tokio::select! {
                () = keep_reconciling(app.payments.clone()) => {}
                () = stop => {}
            }
            return Ok(ExitCode::SUCCESS);
        }

        let mut outcome = match has_ledger {
            true => self.reconcile(app, stop).await?,
            false => Outcome { network, ..Outcome::default() },
        };
        outcome.fault.iter_mut().for_each(|fault| app.toolbox.redactor().scrub_error(fault));
        let remedy = |session: &Session| Remedy::of(session, &*app.resources, commands);
        if self.json { say_json(&outcome.json(remedy)) } else { say(&outcome.text(remedy)) }?;
        Ok(exit_status(outcome.remaining.is_empty()))
    }

    async fn reconcile(&self, app: &App, stop: impl Future<Output = ()>) -> Result<Outcome> {
        let (mut progress, operator) = (Progress::default(), app.payments.operator());
        progress.note(&operator.under_way().await?);
        let reconciler = app.payments.reconciler();
        // A pass may be dropped at any point: each of its steps is in the ledger first.
        let work = async {
            let passes = timeout(self.timeout, self.make_passes(&reconciler, &mut progress)).await;
            // With time of its own, since payments that cannot end may use all of theirs.
            timeout(self.timeout, announce_once(&app.resources)).await.ok();
            passes.unwrap_or(Ok(()))
        };
        tokio::select! {
            passes = work => passes?,
            () = stop => {}
        }

        // The ledger has the last word, since other processes end payments too.
        let Progress { seen, fault } = progress;
        let mut sessions = Vec::new();
        for id in seen {
            sessions.extend(operator.find(id).await?);
        }
        sessions.sort_by_key(|session| session.created_at);
        let (remaining, ended): (Vec<_>, _) =
            sessions.into_iter().partition(|session| session.state.is_live());
        let fault = fault.filter(|_| !remaining.is_empty()).map(|it| app.settings.locate(it));
        Ok(Outcome {
            network: app.settings.network.value,
            has_ledger: true,
            ended,
            remaining,
            fault,
        })
    }

    async fn make_passes(&self, reconciler: &Reconciler, progress: &mut Progress) -> Result<()> {
        let mut last_news = None;
        loop {
            let pass = reconciler.pass().await?;
            progress.note(pass.ended.iter().chain(&pass.under_way));
            progress.fault = pass.fault;
            let open = pass.under_way.iter().filter(|it| it.state.doubt().is_none()).count();
            if self.once || open == 0 {
                return Ok(());
            }
            let news = (open, progress.fault.as_ref().map(|fault| fault.code));
            if last_news.replace(news) != Some(news) {
                let fault = progress.fault.as_ref().map(|fault| fault.message.as_str());
                tracing::info!(fault, "waiting for {}", count(open, "payment"));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}

impl Progress {
    fn note<'a>(&mut self, sessions: impl IntoIterator<Item = &'a Session>) {
        self.seen.extend(sessions.into_iter().map(|session| session.id.clone()));
    }
}
