//! What becomes of a payment after a vote.
//!
//! Only the ledger is watched, so the server that takes a payment up may be anywhere.

use std::time::Duration;

use errors_core::{Result, printable};
use ledger::{Clock, Session, State, SystemClock};
use payments::Resources;
use runtime::wiring::App;
use tokio::time::{Instant, sleep};

use crate::advice::{self, Commands};
use crate::terminal::{RED, YELLOW};

/// A running server signs within 2 s.
const PATIENCE: Duration = Duration::from_millis(2500);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct FollowUp<'a> {
    app: &'a App,
    commands: Commands,
    /// One for all the payments of a command.
    deadline: Instant,
}

pub(super) struct News {
    pub(super) text: String,
    pub(super) is_failure: bool,
}

impl<'a> FollowUp<'a> {
    pub(super) fn from_now(app: &'a App, commands: Commands) -> Self {
        Self { app, commands, deadline: Instant::now() + PATIENCE }
    }

    pub(super) async fn of(&self, session: Session) -> Result<News> {
        let agent = session.agent.clone();
        let freeze = self.app.payments.operator().freeze_on(agent).await?;
        let session = if freeze.is_some() { session } else { self.watch(session).await? };
        let (expires_at, needs_call) = (session.expires_at, !session.terms.kind.runs_unattended());

        let text = match (&session.state, freeze) {
            (State::Failed { error } | State::Reverted { error, .. }, _) => {
                let problem = advice::problem(error);
                let text = format!("{RED}It was not paid{RED:#}: {}", printable(&problem));
                return Ok(News { text, is_failure: true });
            }
            (State::Rejected { .. }, _) => "Nothing was paid, and its hold is released.".to_owned(),
            (State::PendingApproval { .. }, _) => "It still waits for more approval.".to_owned(),
            (State::Submitted { .. } | State::Settled { .. }, _)
                if let Some(batch) = session.batch() =>
            {
                let list = self.commands.line(&format!("payments list --batch {}", batch.id));
                format!("A server is paying its rows. To follow them:\n  {list}")
            }
            (State::Submitted { .. } | State::Settled { .. }, _) if needs_call => {
                "The agent has repeated its call, and the payment has gone to the seller."
                    .to_owned()
            }
            (State::Ready { .. }, None) if needs_call => format!(
                "Nothing is paid yet: the agent must repeat its call, with the same key, by \
                 {expires_at}."
            ),
            (State::Submitted { attempt }, _) => {
                format!("It is signed and on its way, as {}.", attempt.signature)
            }
            (State::Settled { attempt, .. }, _) => format!("It is paid, as {}.", attempt.signature),
            (state, _) if !state.is_live() => format!("It is now {}.", state.status()),
            (state, Some(freeze)) if state.authorization().is_some() || needs_call => {
                format!(
                    "{YELLOW}It is frozen{YELLOW:#}, and expires at {expires_at}. To let it go:\n  {}",
                    self.commands.unfreeze(freeze.agent.as_ref()),
                )
            }
            (state, _) if state.authorization().is_none() => {
                format!("It is paid only if the agent authorizes it by {expires_at}.")
            }
            _ if is_for_a_server(&session) => self.unattended(&session),
            _ => "It goes out when it is due, if a server is running then.".to_owned(),
        };
        Ok(News { text, is_failure: false })
    }

    async fn watch(&self, mut session: Session) -> Result<Session> {
        while is_for_a_server(&session) {
            let id = session.id.clone();
            let stored = self.app.payments.operator().find(id).await?;
            session = stored.unwrap_or(session);
            if Instant::now() >= self.deadline {
                break;
            }
            sleep(LOOK_INTERVAL).await;
        }
        Ok(session)
    }

    fn unattended(&self, session: &Session) -> String {
        let resources = &self.app.resources;
        let (place, command) = match resources.governs(session) {
            true => ("this project", self.commands.line("reconcile")),
            false => ("the project that opened it", "bursar reconcile".to_owned()),
        };
        let obstacle = match resources.policy() {
            Err(error) if resources.governs(session) => {
                format!("\nFirst put this right: {}", printable(&advice::problem(&error)))
            }
            _ => String::new(),
        };
        format!(
            "{YELLOW}No server has sent it yet.{YELLOW:#} It expires at {}.{obstacle}\n\
             If no `bursar serve` runs in {place}, start one, or run there:\n  {command}",
            session.expires_at,
        )
    }
}

/// Whether nothing is missing but a server to sign it.
fn is_for_a_server(session: &Session) -> bool {
    match session.state {
        _ if !session.terms.kind.runs_unattended() => false,
        State::Ready { authorization } => authorization.is_some(),
        State::Scheduled { authorization } => {
            authorization.is_some() && session.terms.execute_at <= Some(SystemClock.now())
        }
        _ => false,
    }
}
