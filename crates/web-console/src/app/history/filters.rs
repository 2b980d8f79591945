//! Choosing among payments.

use jiff::civil::Date;
use ledger::{Agent, SessionId, Status};
use maud::{Markup, html};
use payments::Selection;
use policy::Timestamp;

use crate::app::fields::{Fields, link};
use crate::app::show::standing;
use crate::app::{Answer, Problem};

const NAMES: [&str; 5] = ["q", "status", "agent", "from", "to"];
const UNDELIVERED: &str = "undelivered";

pub(super) struct Filters<'a>(pub(super) &'a Fields);

impl Filters<'_> {
    pub(super) fn selection(&self) -> Answer<Selection> {
        let mut selection = Selection::default();
        selection.search = self.0.get("q").map(str::to_owned);
        selection.agent = self.0.get("agent").map(Agent::new);
        selection.since = self.day("from")?;
        selection.until = self.day("to")?.map(|day| day.plus(std::time::Duration::from_hours(24)));
        match self.0.get("status") {
            None => {}
            Some(UNDELIVERED) => selection.undelivered = true,
            Some(name) => {
                let status = Status::ALL.iter().find(|status| status.as_str() == name);
                let unknown = || Problem::bad_request("No payment can have that `status`.");
                selection.status = Some(*status.ok_or_else(unknown)?);
            }
        }
        Ok(selection)
    }

    pub(super) fn are_set(&self) -> bool {
        self.given().next().is_some()
    }

    /// `path` with the same filters, from after a payment or else from the start.
    pub(super) fn link(&self, path: &str, after: Option<&SessionId>) -> String {
        link(path, self.given().chain(after.map(|id| ("after", id.as_str()))))
    }

    pub(super) fn form(&self) -> Markup {
        let statuses = Status::ALL.iter().map(|status| (status.as_str(), standing(*status).0));
        let statuses = statuses.chain([(UNDELIVERED, "Paid, not delivered")]);
        html! {
            form #filters .filters action="/payments" role="search" {
                label.wide {
                    "Search"
                    input type="search" name="q" value=[self.0.get("q")]
                        placeholder="Recipient, invoice, amount, purpose or id";
                }
                label {
                    "Status"
                    select name="status" {
                        option value="" { "Any" }
                        @for (value, name) in statuses {
                            option value=(value) selected[self.0.get("status") == Some(value)] { (name) }
                        }
                    }
                }
                label {
                    "Agent"
                    input name="agent" value=[self.0.get("agent")] placeholder="Any" autocapitalize="none";
                }
                label { "From" input type="date" name="from" value=[self.0.get("from")]; }
                label { "To" input type="date" name="to" value=[self.0.get("to")]; }
                button { "Filter" }
            }
        }
    }

    fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        NAMES.into_iter().filter_map(|name| Some((name, self.0.get(name)?)))
    }

    /// The start of that day, in UTC.
    fn day(&self, name: &'static str) -> Answer<Option<Timestamp>> {
        let Some(text) = self.0.get(name) else { return Ok(None) };
        let day = Date::strptime("%Y-%m-%d", text).ok();
        let start = day.and_then(|day| format!("{day}T00:00:00Z").parse().ok());
        let why = || Problem::bad_request(format!("`{name}` must be a day such as `2027-01-31`."));
        start.map(Some).ok_or_else(why)
    }
}
