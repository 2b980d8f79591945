//! `bursar token`: the secrets with which agents and approvers reach a server over HTTP.

use std::process::ExitCode;

use anyhow::Context;
use errors_core::printable;
use ledger::{Actor, Bearer, IssuedToken, TokenId};
use policy::Approver;
use runtime::settings::values;
use runtime::wiring::App;
use serde_json::{Value, json};

use super::Invocation;
use super::actor::ActingAs;
use super::failure::misuse;
use super::on_books::on_books;
use super::typed_agent::TypedAgent;
use crate::advice::Commands;
use crate::table::table;
use crate::terminal::{GREEN, complain, say, say_json};

const WHOSE: &str = "An agent is named by typing --agent. BURSAR_AGENT has no say.";

#[derive(clap::Subcommand)]
pub(crate) enum Token {
    /// Make a token for --agent or --approver, and print it this once
    #[command(after_help = WHOSE)]
    Issue {
        #[command(flatten)]
        whose: Whose,
        #[command(flatten)]
        acting_as: ActingAs,
    },
    /// List the tokens in force, without their secrets
    #[command(after_help = "It lists everyone's, unless --agent is typed.")]
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        agent: TypedAgent,
    },
    /// Revoke one token, or all those of --agent or --approver, at once on every server
    #[command(after_help = WHOSE)]
    Revoke {
        /// The id that `token list` shows, or the token itself
        id: Option<String>,
        #[command(flatten)]
        whose: Whose,
        #[command(flatten)]
        acting_as: ActingAs,
    },
}

#[derive(clap::Args)]
pub(crate) struct Whose {
    /// A person, by the name that the policy's `approvers` has
    #[arg(long, value_name = "NAME", value_parser = values::name)]
    approver: Option<String>,
    #[command(flatten)]
    agent: TypedAgent,
}

enum Chosen {
    One(TokenId),
    AllOf(Bearer),
}

impl Token {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let commands = Commands::like(&invocation.flags);
        match self {
            Self::Issue { whose, acting_as } => {
                let Some(bearer) = the_one(whose.named()) else {
                    return Ok(misuse("Say whose token it is: --agent NAME or --approver NAME."));
                };
                let by = acting_as.actor()?;
                on_books(invocation, false, async |app| issue(app, bearer, by).await).await
            }
            Self::List { json, agent } => {
                let only = agent.0.map(Bearer::Agent);
                on_books(invocation, json, async |app| list(app, only, json).await).await
            }
            Self::Revoke { id, whose, acting_as } => {
                let one = id.as_deref().map(TokenId::from_id_or_token).map(Chosen::One);
                let Some(chosen) = the_one(whose.named().map(Chosen::AllOf).chain(one)) else {
                    return Ok(misuse("Give one of: an id, --agent NAME, --approver NAME."));
                };
                let by = acting_as.actor()?;
                on_books(invocation, false, async |app| revoke(app, chosen, by, &commands).await)
                    .await
            }
        }
    }
}

impl Whose {
    fn named(self) -> impl Iterator<Item = Bearer> {
        self.agent.0.map(Bearer::Agent).into_iter().chain(self.approver.map(Bearer::Approver))
    }
}

fn the_one<T>(mut given: impl Iterator<Item = T>) -> Option<T> {
    given.next().filter(|_| given.next().is_none())
}

async fn issue(app: &App, bearer: Bearer, by: Actor) -> anyhow::Result<ExitCode> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).ok().context("the system gave no random numbers")?;
    let token = ledger::Token::from_random(random);
    let secret = token.reveal().to_owned();
    let issued = app.resources.issue_token(token, bearer, by).await?;
    say(&secret)?;
    let (id, whose, network) = (issued.id, issued.bearer, app.settings.network.value);
    complain(&format!("Issued {id} to {whose} on {network}. It cannot be shown again."));
    if let (Bearer::Approver(name), Ok(policy)) = (&whose, app.payments.operator().policy())
        && !policy.may_approve(&Approver::new(name))
    {
        let named = Vec::from_iter(policy.approvers().into_iter().map(Approver::as_str)).join(", ");
        complain(&format!(
            "warning: The policy does not name `{name}`, so this token can look and freeze, and approves nothing. It names {named}."
        ));
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(app: &App, only: Option<Bearer>, json: bool) -> anyhow::Result<ExitCode> {
    let mut tokens = app.resources.tokens().await?;
    tokens.retain(|token| only.as_ref().is_none_or(|bearer| *bearer == token.bearer));
    let network = app.settings.network.value.name();
    if json {
        say_json(
            &json!({"network": network, "tokens": Value::from_iter(tokens.iter().map(view))}),
        )?;
    } else if tokens.is_empty() {
        say(&format!("No token is in force on {network}."))?;
    } else {
        let row = |it: &IssuedToken| {
            let kind = if it.delegation.is_some() { "sub-agent" } else { it.bearer.kind() };
            let name = it.bearer.name();
            [it.id.to_string(), kind.into(), name.into(), it.at.to_string(), it.by.to_string()]
        };
        say(&table(["ID", "KIND", "NAME", "ISSUED", "BY"], tokens.iter().map(row)))?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn revoke(
    app: &App,
    chosen: Chosen,
    by: Actor,
    commands: &Commands,
) -> anyhow::Result<ExitCode> {
    let revoked = match chosen {
        Chosen::One(id) => app.resources.revoke_token(id, by).await?,
        Chosen::AllOf(bearer) => app.resources.revoke_tokens_of(bearer, by).await?,
    };
    // A misspelt name must not pass for a revocation.
    if revoked.is_empty() {
        let (network, list) = (app.settings.network.value, commands.line("token list"));
        complain(&format!("error: No such token is in force on {network}\nSee them with: {list}"));
        return Ok(ExitCode::FAILURE);
    }
    for IssuedToken { id, bearer, .. } in revoked {
        say(&format!("{GREEN}Revoked{GREEN:#} {}", printable(&format!("{id} of {bearer}."))))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn view(token: &IssuedToken) -> Value {
    let (kind, name) = (token.bearer.kind(), token.bearer.name());
    let mut view =
        json!({"id": token.id, "kind": kind, "name": name, "issued_at": token.at, "by": token.by});
    token.delegation.iter().for_each(|it| view["delegation"] = json!(it));
    view
}
