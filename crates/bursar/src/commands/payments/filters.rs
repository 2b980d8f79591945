//! The flags that choose among payments.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::civil::Date;
use ledger::{ParentId, Status};
use payments::{Operator, Selection};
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
    /// Only those of this batch or series
    #[arg(long, value_name = "ID")]
    batch: Option<String>,
    /// Only those that have these words, as in their reference, purpose or metadata
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// Only those paid from this day, in the policy's time zone, or RFC 3339 time. One that is not
    /// paid goes by when it was opened
    #[arg(long, value_name = "TIME", value_parser = day_or_time)]
    since: Option<String>,
    /// Only those paid before this day or time
    #[arg(long, value_name = "TIME", value_parser = day_or_time)]
    until: Option<String>,
    /// Only the purchases that were paid and not delivered
    #[arg(long)]
    undelivered: bool,
    #[command(flatten)]
    agent: TypedAgent,
}

impl Filters {
    /// Only a day needs the policy, so the books can be searched while that is broken.
    pub(super) fn selection(self, operator: &Operator) -> errors_core::Result<Selection> {
        let Self { status, recipient, tool, batch, search, since, until, undelivered, agent } =
            self;
        let time = |text: Option<String>| match text.as_deref().map(|it| (it, it.parse())) {
            Some((day, Err(_))) => operator.calendar().map(|it| it.day(day).map(|day| day.start)),
            read => Ok(read.and_then(|(_, time)| time.ok())),
        };
        let mut it = Selection::default();
        (it.status, it.recipient, it.tool, it.agent) = (status, recipient, tool, agent.0);
        (it.since, it.until, it.undelivered) = (time(since)?, time(until)?, undelivered);
        (it.parent, it.search) = (batch.map(ParentId::new), search);
        Ok(it)
    }
}

fn day_or_time(text: &str) -> Result<String, &'static str> {
    moment(text).map(|_| text.to_owned())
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
