//! `bursar approve` and `bursar reject`. Each token is decided on its own.

use std::collections::BTreeSet;
use std::process::ExitCode;

use errors_core::{Result, excerpt, printable};
use ledger::{Actor, Session, SessionId};
use runtime::wiring::App;

use super::card::Card;
use super::follow_up::FollowUp;
use crate::advice::Commands;
use crate::commands::actor::ActingAs;
use crate::commands::failure::fail;
use crate::commands::on_books::on_books;
use crate::commands::{Invocation, exit_status};
use crate::terminal::{GREEN, RED, say};

const REASON_CHARS: usize = 500;

#[derive(clap::Args)]
pub(crate) struct Approve {
    #[command(flatten)]
    ballot: Ballot,
}

#[derive(clap::Args)]
pub(crate) struct Reject {
    #[command(flatten)]
    ballot: Ballot,
    /// Why, for the agent and the audit log
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: Option<String>,
}

#[derive(clap::Args)]
struct Ballot {
    /// The payments, as `bursar approvals` shows them
    #[arg(value_name = "TOKEN", required = true)]
    tokens: Vec<String>,
    #[command(flatten)]
    acting_as: ActingAs,
}

#[derive(Clone, Copy)]
enum Choice<'a> {
    Approve,
    Reject { reason: Option<&'a str> },
}

impl Approve {
    pub(crate) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        self.ballot.cast(Choice::Approve, invocation).await
    }
}

impl Reject {
    pub(crate) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        self.ballot.cast(Choice::Reject { reason: self.reason.as_deref() }, invocation).await
    }
}

impl Ballot {
    async fn cast(&self, choice: Choice<'_>, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let commands = Commands::like(&invocation.flags);
        on_books(invocation, false, async |app| self.count(choice, app, commands).await).await
    }

    async fn count(
        &self,
        choice: Choice<'_>,
        app: &App,
        commands: Commands,
    ) -> anyhow::Result<ExitCode> {
        let by = self.acting_as.actor()?;
        let (mut seen, mut counted, mut all_is_well) = (BTreeSet::new(), Vec::new(), true);
        for token in &self.tokens {
            let id = SessionId::from_id_or_token(token);
            if !seen.insert(id.clone()) {
                continue;
            }
            match choice.record(app, &id, &by).await {
                Ok(session) => counted.push(session),
                Err(mut error) => {
                    error.message = format!("{}: {}", excerpt(token, 64), error.message);
                    fail(error, &app.toolbox.redactor(), false)?;
                    all_is_well = false;
                }
            }
        }

        let follow_up = FollowUp::from_now(app, commands);
        let verdict = match choice {
            Choice::Approve => format!("{GREEN}Approved{GREEN:#}"),
            Choice::Reject { .. } => format!("{RED}Rejected{RED:#}"),
        };
        // Every card is drawn before a wait, during which its own payment could settle.
        let mut cards = Vec::new();
        for session in counted {
            cards.push(Card::of(session, &app.payments.operator()).await?);
        }
        for (index, card) in cards.into_iter().enumerate() {
            let (gap, by) = (if index == 0 { "" } else { "\n" }, by.to_string());
            say(&format!("{gap}{}\n{verdict} by {}.", card.text(), printable(&by)))?;
            let news = follow_up.of(card.session).await?;
            say(&news.text)?;
            all_is_well &= !news.is_failure;
        }
        Ok(exit_status(all_is_well))
    }
}

impl Choice<'_> {
    async fn record(self, app: &App, id: &SessionId, by: &Actor) -> Result<Session> {
        match self {
            Self::Approve => app.payments.operator().approve(id, by).await,
            Self::Reject { reason } => app.payments.operator().reject(id, by, reason).await,
        }
    }
}

/// It becomes part of an error's message, which is one line.
fn reason(text: &str) -> Result<String, String> {
    let reason = Vec::from_iter(text.split_whitespace()).join(" ");
    match reason.chars().count() {
        1..=REASON_CHARS => Ok(reason),
        _ => Err(format!("must have 1 to {REASON_CHARS} characters")),
    }
}
