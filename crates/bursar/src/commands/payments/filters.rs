//! The flags that choose among payments.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::civil::Date;
use ledger::Status;
use payments::Selection;
use policy::Timestamp;

use crate::commands::typed_agent::TypedAgent;

pub(super) const ABOUT_AGENTS: &str = "It covers every agent's, unless --agent is typed.";

#[derive(clap::Args)]
pub(super) struct Filters {
    /// Only those with this status
    #[arg(long, value_parser = status())]
    status: Option<Status>,
    /// Only those to this address or contact
    #[arg(long)]
    recipient: Option<String>,
    /// Only those opened by a call of this tool
    #[arg(long, value_name = "ID")]
    tool: Option<String>,
    /// Only those opened from this day (UTC) or RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only those opened before this day (UTC) or RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
    /// Only the purchases that were paid and not delivered
    #[arg(long)]
    undelivered: bool,
    #[command(flatten)]
    agent: TypedAgent,
}

impl From<Filters> for Selection {
    fn from(filters: Filters) -> Self {
        let Filters { status, recipient, tool, since, until, undelivered, agent } = filters;
        let mut it = Self::default();
        (it.status, it.recipient, it.tool, it.agent) = (status, recipient, tool, agent.0);
        (it.since, it.until, it.undelivered) = (since, until, undelivered);
        it
    }
}

fn status() -> impl TypedValueParser<Value = Status> {
    PossibleValuesParser::new(Status::ALL.iter().map(|status| status.as_str()))
        .try_map(|name| serde_json::from_value::<Status>(name.into()))
}

/// A time with its offset, or the start of a day in UTC.
pub(in crate::commands) fn moment(text: &str) -> Result<Timestamp, &'static str> {
    // Read as a `Date` in the ordinary way, a time with no offset would silently lose its hours.
    let time = match Date::strptime("%Y-%m-%d", text.trim()) {
        Ok(day) => format!("{day}T00:00:00Z").parse(),
        Err(_) => text.parse(),
    };
    time.map_err(|_| "must be a day such as `2027-01-31`, or a time such as `2027-01-31T09:00:00Z`")
}
