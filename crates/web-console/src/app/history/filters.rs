//! Choosing among payments.

use std::ops::Range;

use ledger::{Agent, ParentId, SessionId, Status};
use maud::{Markup, html};
use payments::{Operator, Selection};
use policy::Timestamp;

use crate::app::fields::{Fields, link};
use crate::app::show::standing;
use crate::app::{Answer, Problem};

const NAMES: [&str; 6] = ["q", "batch", "status", "agent", "from", "to"];
const UNDELIVERED: &str = "undelivered";

pub(super) struct Filters<'a>(pub(super) &'a Fields);

impl Filters<'_> {
    pub(super) fn selection(&self, operator: &Operator) -> Answer<Selection> {
        let mut selection = Selection::default();
        selection.search = self.0.get("q").map(str::to_owned);
        selection.agent = self.0.get("agent").map(Agent::new);
        selection.parent = self.0.get("batch").map(ParentId::new);
        selection.since = self.day("from", operator)?.map(|day| day.start);
        selection.until = self.day("to", operator)?.map(|day| day.end);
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
                @if let Some(batch) = self.0.get("batch") { input type="hidden" name="batch" value=(batch); }
                button { "Filter" }
            }
        }
    }

    fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        NAMES.into_iter().filter_map(|name| Some((name, self.0.get(name)?)))
    }

    /// That day, in the policy's time zone.
    fn day(&self, name: &'static str, operator: &Operator) -> Answer<Option<Range<Timestamp>>> {
        let Some(text) = self.0.get(name) else { return Ok(None) };
        let why = || Problem::bad_request(format!("`{name}` must be a day such as `2027-01-31`."));
        operator.calendar()?.day(text).map(Some).ok_or_else(why)
    }
}
