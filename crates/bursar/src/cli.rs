//! The command line as a whole.

use clap::error::ErrorKind;
use clap::{Arg, CommandFactory, FromArgMatches, Parser};

use crate::commands::Command;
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
        let typed = Self::command().mut_args(|flag| flag.env(None)).try_get_matches();
        let matches = match typed {
            Ok(matches) if matches.subcommand_name() == Some("demo") => matches,
            _ => (Self::command().mut_args(without_empty_variable).try_get_matches())
                .unwrap_or_else(|error| usage::exit(&error)),
        };
        let cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| usage::exit(&error));
        match cli.flags.conflict() {
            Some(conflict) => Self::command().error(ErrorKind::ArgumentConflict, conflict).exit(),
            None => cli,
        }
    }
}

/// Launchers and `.env` files write an empty value for "not set".
fn without_empty_variable(flag: Arg) -> Arg {
    match flag.get_env().and_then(std::env::var_os) {
        Some(value) if value.is_empty() => flag.env(None),
        _ => flag,
    }
}
