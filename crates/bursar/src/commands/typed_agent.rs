//! `--agent` as the operator's choice of whom a command is about.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, Error, FromArgMatches};
use ledger::Agent;

/// The agent that was named on the command line. The flag's default and its variable say who makes
/// calls, and must not narrow a command that is meant for every agent.
pub(crate) struct TypedAgent(pub(super) Option<Agent>);

impl FromArgMatches for TypedAgent {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let was_typed = matches.value_source("agent") == Some(ValueSource::CommandLine);
        Ok(Self(matches.get_one::<String>("agent").filter(|_| was_typed).map(Agent::new)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// The flag is global, so there is nothing to add.
impl Args for TypedAgent {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
