//! `bursar reconcile`: finishes the payments that no server is there to finish.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use errors_core::{Redactor, Result, ToolChainError, printable};
use ledger::{Ledger, Session, SessionId};
use payments::Reconciler;
use serde_json::{Value, json};
use tokio::time::timeout;
use wallet::Network;

use super::failure::fail;
use super::serve::stop_signal;
use super::{Invocation, exit_status};
use crate::advice::{self, Commands};
use crate::payment_view::{self, Remedy};
use crate::settings::values;
use crate::table::table;
use crate::terminal::{CYAN, GREEN, RED, YELLOW, count, say, say_json, wrap};
use crate::wiring::{App, announce_once, keep_announcing, keep_reconciling, on_ledger};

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
    watch: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What the passes came to.
#[derive(Default)]
struct Outcome {
    network: Network,
    /// Without one, "nothing to do" may only mean the wrong network, wallet or state folder.
    has_ledger: bool,
    ended: Vec<Session>,
    remaining: Vec<Session>,
    /// What stood in the way of the last pass.
    fault: Option<ToolChainError>,
}

/// What the passes have seen so far. It outlives one that is cut short.
#[derive(Default)]
struct Progress {
    seen: BTreeSet<SessionId>,
    fault: Option<ToolChainError>,
}

impl Reconcile {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let stop = stop_signal()?;
        let app = match invocation.start() {
            Ok(app) => app,
            Err(report) => {
                return fail(report.without_values().into(), &Redactor::new(), self.json);
            }
        };
        let redactor = app.toolbox.redactor();
        let ledger = match app.resources.ledger_if_any().await {
            Ok(ledger) => ledger,
            Err(error) => return fail(error, &redactor, self.json),
        };
        let network = app.settings.network.value;
        if self.watch {
            let has_ledger = ledger.is_some();
            tracing::info!(network = network.name(), has_ledger, "reconciling until stopped");
            tokio::spawn(keep_announcing(app.resources.clone()));
            tokio::select! {
                () = keep_reconciling(app.payments) => {}
                () = stop => {}
            }
            return Ok(ExitCode::SUCCESS);
        }

        let mut outcome = match ledger {
            Some(ledger) => match self.reconcile(&app, &ledger, stop).await {
                Ok(outcome) => outcome,
                Err(error) => return fail(error, &redactor, self.json),
            },
            None => Outcome { network, ..Outcome::default() },
        };
        outcome.fault.iter_mut().for_each(|fault| redactor.scrub_error(fault));
        let commands = Commands::like(&invocation.flags);
        let remedy = |session: &Session| Remedy::of(session, &*app.resources, &commands);
        if self.json { say_json(&outcome.json(remedy)) } else { say(&outcome.text(remedy)) }?;
        Ok(exit_status(outcome.remaining.is_empty()))
    }

    async fn reconcile(
        &self,
        app: &App,
        ledger: &Ledger,
        stop: impl Future<Output = ()>,
    ) -> Result<Outcome> {
        let mut progress = Progress::default();
        progress.note(&on_ledger(ledger, Ledger::under_way).await?);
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
        let read = move |ledger: &Ledger| seen.iter().map(|id| ledger.session(id)).collect();
        let sessions: Vec<Option<Session>> = on_ledger(ledger, read).await?;
        let mut sessions: Vec<_> = sessions.into_iter().flatten().collect();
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

impl Outcome {
    fn json(&self, remedy: impl Fn(&Session) -> Remedy) -> Value {
        let remaining = self.remaining.iter().map(|session| {
            let (mut view, Remedy { advice, commands }) =
                (payment_view::as_json(session), remedy(session));
            (view["fix"], view["commands"]) = (advice.into(), commands.into());
            view
        });
        let fault = self.fault.as_ref().map(|fault| {
            json!({"code": fault.code, "message": advice::problem(fault), "fix": advice::fix(fault)})
        });
        json!({
            "success": self.remaining.is_empty(),
            "network": self.network.name(),
            "has_ledger": self.has_ledger,
            "ended": self.ended.iter().map(payment_view::as_json).collect::<Value>(),
            "remaining": remaining.collect::<Value>(),
            "fault": fault,
        })
    }

    fn text(&self, remedy: impl Fn(&Session) -> Remedy) -> String {
        let network = self.network;
        if !self.has_ledger {
            return format!(
                "There is no ledger for this wallet on {network}. If you expected payments, check \
                 --network, --wallet and --state-dir."
            );
        }
        if self.ended.is_empty() && self.remaining.is_empty() {
            return format!("No payment is under way on {network}.");
        }
        let mut parts = Vec::new();
        if !self.ended.is_empty() {
            let rows = self.ended.iter().map(|it| {
                let (status, amount) = (it.state.status().to_string(), it.terms.amount.to_string());
                [it.id.to_string(), status, amount, it.payee.to_string(), it.agent.to_string()]
            });
            parts.push(table(["SESSION", "STATUS", "AMOUNT", "RECIPIENT", "AGENT"], rows));
        }
        for session in self.ended.iter().filter(|session| session.is_undelivered()) {
            let summary = payment_view::summary(session);
            parts.push(format!("{YELLOW}paid and not delivered{YELLOW:#} {}", printable(&summary)));
        }
        for session in &self.remaining {
            let Remedy { advice, commands } = remedy(session);
            let mut lines = vec![
                format!("{YELLOW}remains{YELLOW:#} {}", printable(&payment_view::summary(session))),
                payment_view::signature_line(session),
            ];
            lines.extend(wrap(&advice, 2));
            lines.extend(commands.iter().map(|command| format!("  {CYAN}{command}{CYAN:#}")));
            parts.push(lines.join("\n  "));
        }
        if let Some(fault) = &self.fault {
            let problem = advice::problem(fault);
            parts.push(format!(
                "{RED}fault{RED:#} {}\n  {}",
                printable(&problem),
                advice::fix(fault)
            ));
        }
        let style = if self.remaining.is_empty() { GREEN } else { RED };
        let (ended, remaining) = (count(self.ended.len(), "payment"), self.remaining.len());
        parts.push(format!(
            "{style}{ended} ended, {remaining} still under way on {network}{style:#}"
        ));
        parts.join("\n\n")
    }
}
