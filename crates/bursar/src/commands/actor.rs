//! Who an operator's command is recorded under.

use anyhow::Context;
use ledger::Actor;
use runtime::settings::values;

#[derive(clap::Args)]
pub(crate) struct ActingAs {
    /// Your name, which the audit log keeps beside the OS user [default: the OS user]
    #[arg(long = "as", value_name = "NAME", value_parser = values::name)]
    name: Option<String>,
}

impl ActingAs {
    pub(super) fn actor(&self) -> anyhow::Result<Actor> {
        // The system's answer, and not `$USER`, which anyone can set.
        let user = whoami::fallible::username().context("cannot tell which OS user this is")?;
        Ok(Actor::new(self.name.as_ref().unwrap_or(&user), &user))
    }
}
