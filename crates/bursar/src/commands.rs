//! The commands, one file each.

mod actor;
mod approvals;
mod audit;
mod call;
mod check;
mod cli;
mod completions;
mod console;
mod demo;
mod doctor;
mod explain;
mod failure;
mod freeze;
mod help;
mod import;
mod init;
mod ledger;
mod listening;
mod on_books;
mod payments;
mod policy;
mod reconcile;
mod runs;
mod sandbox;
mod serve;
mod serve_http;
mod service;
mod statement;
mod stop_signal;
mod token;
mod tools;
mod trust;
mod typed_agent;
mod wallet;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Subcommand;
use config_file::Report;
use runtime::project::Project;
use runtime::settings::{Reading, Settings, environment};
use runtime::wiring::App;
use web_console::CallMetrics;

pub(crate) use self::cli::Cli;
use crate::flags::Flags;
use crate::logs::Logs;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Take a short tour on a throwaway sandbox, through a real MCP client
    Demo,
    /// Write a starter .ai folder, and print the snippet for MCP clients
    Init,
    /// Make, fund or replace the wallet, or ask a treasury for an allowance
    #[command(subcommand)]
    Wallet(wallet::Wallet),
    /// Start this project's sandbox afresh, or play its treasury
    #[command(subcommand)]
    Sandbox(sandbox::Sandbox),
    /// Serve the tools over MCP on stdin and stdout, or over HTTP
    Serve(serve::Serve),
    /// Serve the web console, where approvers decide on payments and watch them
    Console(console::Console),
    /// Make one call, as an agent would, and print the answer
    Call(call::Call),
    /// Show every mistake in the config, the policy and the tools
    Check(check::Check),
    /// List the tools, or show one tool's chain and which file set each value
    Tools(tools::Tools),
    /// Write tools from an OpenAPI description, or from an MCP server's list
    Import(import::Import),
    /// List the runs of tools with steps, and settle or cancel one that cannot go on
    #[command(subcommand)]
    Runs(runs::Runs),
    /// Say what an error code means and what to do about it
    Explain(explain::Explain),
    /// Check the files, wallet, endpoints, ledger and balance, and say how to fix each
    Doctor(doctor::Doctor),
    /// Finish the payments that are under way, and say what remains
    Reconcile(reconcile::Reconcile),
    /// List the payments that wait for approval
    Approvals(approvals::List),
    /// Approve payments that wait
    Approve(approvals::Approve),
    /// Reject payments that wait
    Reject(approvals::Reject),
    /// Stop all new signing at once, in every process
    Freeze(freeze::Freeze),
    /// Lift a freeze
    Unfreeze(freeze::Unfreeze),
    /// Review the config, policy and tool files, and let the wallet sign under them
    Trust(trust::Trust),
    /// Issue, list and revoke the tokens of agents and approvers
    #[command(subcommand)]
    Token(token::Token),
    /// Check the audit log and the books
    #[command(subcommand)]
    Audit(audit::Audit),
    /// Recover a ledger that is behind, move it to PostgreSQL, or repair its time
    #[command(subcommand)]
    Ledger(ledger::Ledger),
    /// Try out a policy, or put one in force for several servers
    #[command(subcommand)]
    Policy(policy::Policy),
    /// List, export, import and act on any agent's payments
    #[command(subcommand)]
    Payments(payments::Payments),
    /// Print a month's balances and transactions, checked against the cluster
    Statement(statement::Statement),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Completions),
}

/// What every command starts from.
pub(crate) struct Invocation {
    pub(crate) flags: Flags,
    pub(crate) project: Project,
    pub(crate) logs: Logs,
    /// What the console shows of this process's calls.
    pub(crate) calls: Arc<CallMetrics>,
}

impl Command {
    /// Whether it works, unattended, until it is stopped.
    pub(crate) fn serves(&self) -> bool {
        match self {
            Self::Reconcile(reconcile) => reconcile.watch,
            other => matches!(other, Self::Serve(_) | Self::Console(_)),
        }
    }

    /// Whether it listens for any number of clients.
    pub(crate) fn serves_many(&self) -> bool {
        match self {
            Self::Serve(serve) => serve.listens(),
            other => matches!(other, Self::Console(_)),
        }
    }

    pub(crate) async fn run(self, mut invocation: Invocation) -> anyhow::Result<ExitCode> {
        // In an emergency these are typed in whichever shell is at hand.
        invocation.flags.needs_only_ledger =
            matches!(self, Self::Freeze(_) | Self::Unfreeze(_) | Self::Token(_));
        match self {
            Self::Demo => demo::run().await,
            Self::Init => init::run(&invocation),
            Self::Wallet(wallet) => wallet.run(&invocation).await,
            Self::Sandbox(sandbox) => sandbox.run(&invocation).await,
            Self::Completions(completions) => {
                completions.run(<Cli as clap::CommandFactory>::command())
            }
            Self::Serve(serve) => serve.run(&invocation).await,
            Self::Console(console) => console.run(&invocation).await,
            Self::Call(call) => call.run(&invocation).await,
            Self::Check(check) => check.run(&invocation),
            Self::Tools(tools) => tools.run(&invocation),
            Self::Import(import) => import.run(&invocation).await,
            Self::Runs(runs) => runs.run(&invocation).await,
            Self::Explain(explain) => explain.run(),
            Self::Doctor(doctor) => doctor.run(&invocation).await,
            Self::Reconcile(reconcile) => reconcile.run(&invocation).await,
            Self::Approvals(list) => list.run(&invocation).await,
            Self::Approve(approve) => approve.run(&invocation).await,
            Self::Reject(reject) => reject.run(&invocation).await,
            Self::Freeze(freeze) => freeze.run(&invocation).await,
            Self::Unfreeze(unfreeze) => unfreeze.run(&invocation).await,
            Self::Trust(trust) => trust.run(&invocation).await,
            Self::Token(token) => token.run(&invocation).await,
            Self::Audit(audit) => audit.run(&invocation).await,
            Self::Ledger(ledger) => ledger.run(&invocation).await,
            Self::Policy(policy) => policy.run(&invocation).await,
            Self::Payments(payments) => payments.run(&invocation).await,
            Self::Statement(statement) => statement.run(&invocation).await,
        }
    }
}

impl Invocation {
    /// Wires Bursar up for calls, unless `.ai/bursar.yaml` has an error.
    fn start(&self) -> Result<App, Report> {
        let environment = environment();
        let settings =
            Settings::read(self.project.clone(), &self.flags.overrides(), &environment).strict()?;
        if settings.are_overruled_by_sandbox() {
            tracing::warn!(
                "the sandbox uses its own wallet and endpoint, so the wallet and RPC URLs that \
                 were given are ignored; choose another network with --network"
            );
        }
        let app = App::new(settings, environment, Some(self.calls.clone()));
        self.logs.redact_with(app.toolbox.redactor());
        Ok(app)
    }

    /// Wires Bursar up with defaults in place of the config's mistakes, and gives those too.
    fn start_anyway(&self) -> (App, Option<Report>) {
        let environment = environment();
        let Reading { settings, report } =
            Settings::read(self.project.clone(), &self.flags.overrides(), &environment);
        let app = App::new(settings, environment, Some(self.calls.clone()));
        self.logs.redact_with(app.toolbox.redactor());
        (app, report)
    }
}

fn exit_status(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
