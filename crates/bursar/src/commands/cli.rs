//! The command line as a whole.

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, CommandFactory, FromArgMatches, Parser};
use runtime::wiring::CALLER;

use super::payments::Payments;
use super::runs::Runs;
use super::wallet::Wallet;
use super::{Command, help};
use crate::flags::Flags;
use crate::usage;

#[derive(Parser)]
#[command(
    version,
    about,
    max_term_width = 100,
    after_help = "A flag beats its variable, which beats .ai/bursar.yaml. With none of them, \
                  Bursar runs on its sandbox.\n\
                  Exit status: 0 success, 1 a refusal or failure, 2 bad usage."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) flags: Flags,
}

impl Cli {
    /// Reads the arguments and the `BURSAR_*` variables. Exits with status 2 on bad usage.
    pub(crate) fn read() -> Self {
        // Not even a variable that is wrong may affect the demo.
        let typed = std::env::args_os()
            .any(|it| it == "demo")
            .then(|| Self::command().mut_args(|flag| flag.env(None)).try_get_matches());
        let command = || Self::command().mut_args(without_empty_variable);
        let matches = match typed {
            Some(Ok(matches)) if matches.subcommand_name() == Some("demo") => matches,
            // The whole help is put together only when it may be shown.
            _ => command()
                .try_get_matches()
                .or_else(|_| help::complete(command()).try_get_matches())
                .unwrap_or_else(|error| usage::exit(&error)),
        };
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| usage::exit(&error));
        let names_agent = matches.value_source("agent") != Some(ValueSource::DefaultValue);
        match cli.flags.conflict().or_else(|| cli.act_for_caller(names_agent)) {
            Some(conflict) => Self::command().error(ErrorKind::ArgumentConflict, conflict).exit(),
            None => cli,
        }
    }

    /// A tool's program makes its calls as the agent that called the tool, under that agent's
    /// freeze and budget. Says what is wrong if it asks for more.
    fn act_for_caller(&mut self, names_agent: bool) -> Option<String> {
        let caller = std::env::var(CALLER).ok().filter(|it| !it.is_empty())?;
        let objection = match self.command {
            Command::Wallet(Wallet::Rotate(_))
            | Command::Payments(Payments::Refunded(_))
            | Command::Runs(Runs::Resolve { .. })
            | Command::Approve(_)
            | Command::Unfreeze(_)
            | Command::Trust(_)
            | Command::Token(_) => "this command is the operator's",
            Command::Call(_) | Command::Serve(_) if names_agent && self.flags.agent != caller => {
                "leave out '--agent'"
            }
            _ => {
                self.flags.agent = caller;
                return None;
            }
        };
        Some(format!("a tool's program acts as the agent that called it; {objection}"))
    }
}

/// Launchers and `.env` files write an empty value for "not set".
fn without_empty_variable(flag: Arg) -> Arg {
    match flag.get_env().and_then(std::env::var_os) {
        Some(value) if value.is_empty() => flag.env(None),
        _ => flag,
    }
}
