//! `bursar wallet rotate`: moves the money and the books to a new key.

use std::process::ExitCode;

use errors_core::{ToolChainError, printable};
use payments::{Rotated, RotationPlan};
use policy::Amount;
use runtime::settings::{Settings, WalletPlace, environment, values};
use runtime::wiring::{App, KeyChange};

use crate::advice;
use crate::commands::actor::ActingAs;
use crate::commands::on_books::on_app;
use crate::commands::{Invocation, exit_status};
use crate::terminal::{BOLD, GREEN, RED, YELLOW, ask, complain, say};

#[derive(clap::Args)]
#[command(after_help = "It works while payments are frozen. If it is interrupted, run it again.")]
pub(crate) struct Rotate {
    /// The new key: a file that `bursar wallet new` made, or hsm://NAME
    #[arg(long, value_name = "FILE|hsm://NAME", value_parser = place)]
    to: WalletPlace,
    /// Go ahead without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    acting_as: ActingAs,
}

impl Rotate {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        on_app(invocation, false, async |old| {
            let mut overrides = invocation.flags.overrides();
            overrides.wallet = Some(self.to.clone());
            let settings =
                Settings::read(invocation.project.clone(), &overrides, &environment()).strict();
            let settings =
                settings.map_err(|report| ToolChainError::from(report.without_values()))?;
            self.rotate(old, &App::new(settings, environment(), None)).await
        })
        .await
    }

    async fn rotate(&self, old: &App, new: &App) -> anyhow::Result<ExitCode> {
        let (by, mut change) = (self.acting_as.actor()?, KeyChange::prepare(old, new).await?);
        let plan = change.plan().clone();
        if plan.from == plan.to {
            change.carry_out(&by).await?;
            say(&format!("{} is the wallet already, and no rotation is under way now.", plan.to))?;
            return Ok(ExitCode::SUCCESS);
        }
        say(&intention(&plan, change.no_key.as_ref()))?;
        if !self.yes && !ask("Go ahead?")? {
            complain("Nothing was changed.");
            return Ok(ExitCode::FAILURE);
        }
        let again = |_: &_| {
            complain(
                "The rotation is not finished. Once this is put right, run the same command again.",
            )
        };
        let (rotated, is_configured) = change.carry_out(&by).await.inspect_err(again)?;
        say(&outcome(&plan, &rotated, is_configured))?;
        Ok(exit_status(rotated.left.is_empty()))
    }
}

fn place(text: &str) -> Result<WalletPlace, String> {
    values::wallet(text, std::path::Path::new("."))
}

fn intention(plan: &RotationPlan, no_key: Option<&ToolChainError>) -> String {
    let mut lines =
        vec![format!("{BOLD}From{BOLD:#}  {}\n{BOLD}To{BOLD:#}    {}\n", plan.from, plan.to)];
    lines.push(match plan.has_moved_books {
        true => "The books have moved already.".to_owned(),
        false => "The books move, with their keys, references, spend, tokens, schedules, freezes and trust.\n\
                  Payments that are signed end first. The old wallet then signs no payment again."
            .to_owned(),
    });
    let deposits = if plan.deposits.0 > 0 {
        format!(", and {} in deposits", plan.deposits)
    } else {
        String::new()
    };
    let funds = format!(
        "{}{deposits}",
        if plan.funds.is_empty() { "nothing".to_owned() } else { Amount::in_words(&plan.funds) }
    );
    lines.push(match (plan.has_old_key, no_key) {
        _ if plan.funds.is_empty() && plan.deposits.0 == 0 => "The old wallet is empty.".to_owned(),
        (true, _) => format!("The money moves, less fees and rent: {BOLD}{funds}{BOLD:#}."),
        (false, why) => format!(
            "{YELLOW}The old key cannot sign, so its money stays where it is:{YELLOW:#} {funds}.{}\n\
             If the key turns up, run this again with it after --wallet.",
            why.map(|it| format!("\n{}", printable(&advice::problem(it)))).unwrap_or_default(),
        ),
    });
    lines.join("\n")
}

fn outcome(plan: &RotationPlan, rotated: &Rotated, is_configured: bool) -> String {
    let mut lines = vec![String::new()];
    lines.extend(
        rotated.moved.iter().map(|(amount, signature)| format!("Moved {amount} in {signature}")),
    );
    lines.extend(rotated.left.iter().map(|(amount, why)| {
        format!("{RED}{amount} was not moved:{RED:#} {}. Put that right, and run this again with the old key after --wallet.", printable(&why.message))
    }));
    lines.push(format!("{GREEN}Rotated.{GREEN:#} The books are now those of {}.", plan.to));
    lines.push(match is_configured {
        true => "`wallet` names the new key. Restart every server.".to_owned(),
        false => "Name the new key wherever you set `wallet`, --wallet or BURSAR_WALLET, and restart every server.".to_owned(),
    });
    if !rotated.is_announced {
        lines.push(format!(
            "{YELLOW}Send the new wallet some SOL, and run this again.{YELLOW:#} It then notes on the cluster whose \
             books it has, so that a lost ledger can be recovered whole."
        ));
    }
    lines.extend(plan.treasury.map(|_| {
        "The treasury's allowance is still the old wallet's. `bursar wallet allowance AMOUNT` prints what moves it.".to_owned()
    }));
    lines.join("\n")
}
