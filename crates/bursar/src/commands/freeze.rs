//! `bursar freeze` and `bursar unfreeze`. Neither needs a policy, a tool or a cluster.

use std::process::ExitCode;

use errors_core::{Redactor, Result, printable};
use ledger::{Actor, Agent};
use runtime::wiring::App;
use wallet::Network;

use super::Invocation;
use super::actor::ActingAs;
use super::failure::fail;
use super::on_books::on_books;
use super::typed_agent::TypedAgent;
use crate::advice::Commands;
use crate::terminal::{GREEN, RED, YELLOW, count, say};

const WHOM: &str = "It is for every agent, unless --agent is typed. That takes a name in any letter \
                    case, or a pattern with * and ?. BURSAR_AGENT has no say.";

#[derive(clap::Args)]
#[command(after_help = WHOM)]
pub(crate) struct Freeze {
    #[command(flatten)]
    agent: TypedAgent,
    #[command(flatten)]
    acting_as: ActingAs,
}

#[derive(clap::Args)]
#[command(after_help = WHOM)]
pub(crate) struct Unfreeze {
    #[command(flatten)]
    agent: TypedAgent,
    #[command(flatten)]
    acting_as: ActingAs,
}

impl Freeze {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let by = self.acting_as.actor()?;
        let app = match invocation.start() {
            Ok(app) => app,
            // Only the config says which ledger the servers use, and a guess would be false comfort.
            Err(report) => {
                let status = fail(report.without_values().into(), &Redactor::new(), false)?;
                say(&format!(
                    "{RED}Nothing is frozen.{RED:#} To freeze without that file, give --project an \
                     empty folder, and name the --network, the --wallet and any --ledger."
                ))?;
                return Ok(status);
            }
        };
        let agent = self.agent.0;
        let is_new = match app.payments.operator().freeze(agent.clone(), by).await {
            Ok(is_new) => is_new,
            Err(error) => {
                let status = fail(error, &app.toolbox.redactor(), false)?;
                return say(&format!("{RED}Nothing is frozen.{RED:#}")).map(|()| status);
            }
        };
        let owner = app.payments.operator().owner_and_time().await.ok().flatten();
        say(&format!(
            "{RED}{}{RED:#}: nothing new is signed for {}{}.",
            if is_new { "Frozen" } else { "Already frozen" },
            whom(agent.as_ref()),
            owner.map(|(owner, _)| format!(" by wallet {owner}")).unwrap_or_default(),
        ))?;
        // The freeze stands, even if what it leaves out cannot be looked up.
        let caveats = caveats(&app, agent.as_ref()).await.unwrap_or_else(|error| {
            vec![format!("what is still under way is not known ({})", error.code)]
        });
        caveats.iter().try_for_each(|it| say(&format!("{YELLOW}warning{YELLOW:#}: {it}.")))?;
        let lift = Commands::like(&invocation.flags).unfreeze(agent.as_ref());
        say(&format!("To lift it: {lift}")).map(|()| ExitCode::SUCCESS)
    }
}

impl Unfreeze {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let by = self.acting_as.actor()?;
        on_books(invocation, false, async |app| {
            let lines = unfreeze(app, self.agent.0, by, &Commands::like(&invocation.flags)).await?;
            say(&lines.join("\n")).map(|()| ExitCode::SUCCESS)
        })
        .await
    }
}

/// What the operator may think is stopped, and is not.
async fn caveats(app: &App, agent: Option<&Agent>) -> Result<Vec<String>> {
    let mut caveats = Vec::new();
    let mut signed = app.payments.operator().under_way().await?;
    let is_meant =
        |it: &Agent| agent.is_none_or(|name| policy::name_matches(name.as_str(), it.as_str()));
    signed.retain(|it| it.state.attempt().is_some() && is_meant(&it.agent));
    if !signed.is_empty() {
        caveats.push(format!("{} signed before may still land", count(signed.len(), "payment")));
    }
    if let Some(agent) = agent
        && !app.payments.operator().knows_agent(agent.clone()).await?
    {
        let doubt = "no agent of that name has opened a payment. Check its spelling";
        caveats.push(doubt.to_owned());
    }
    // A server often gets its network from a flag, which is easy to forget in a hurry.
    let (settings, real) = (&app.settings, Network::Mainnet);
    if settings.network.value != real && settings.state.has_ledger(real)? {
        caveats.push(format!(
            "this does not freeze {real}, which has a ledger too. For that, add `--network \
             {real}` and the server's --wallet"
        ));
    }
    Ok(caveats)
}

async fn unfreeze(
    app: &App,
    agent: Option<Agent>,
    by: Actor,
    commands: &Commands,
) -> Result<Vec<String>> {
    let operator = app.payments.operator();
    let which = format!("on {} on {}", whom(agent.as_ref()), app.settings.network.value);
    let mut lines = vec![match operator.unfreeze(agent, by).await? {
        true => format!("{GREEN}Lifted{GREEN:#} the freeze {which}."),
        false => format!("There was no freeze {which}."),
    }];
    lines.extend(operator.freezes().await?.iter().map(|freeze| {
        format!(
            "{YELLOW}Still frozen{YELLOW:#}: {}, since {}, by {}. To lift it: {}",
            whom(freeze.agent.as_ref()),
            freeze.at,
            printable(freeze.by.name.as_str()),
            commands.unfreeze(freeze.agent.as_ref()),
        )
    }));
    Ok(lines)
}

fn whom(agent: Option<&Agent>) -> String {
    agent.map_or("all agents".to_owned(), |it| format!("agent `{}`", printable(it.as_str())))
}
