//! Choosing among payments.

use std::ops::Range;

use ledger::{Agent, BudgetId, ParentId, SessionId, Status};
use maud::{Markup, html};
use payments::Selection;
use policy::{Calendar, Timestamp};

use crate::app::fields::{Fields, link};
use crate::app::show::standing;
use crate::app::{Answer, Problem};

const NAMES: [&str; 7] = ["q", "batch", "budget", "status", "agent", "from", "to"];
const UNDELIVERED: &str = "undelivered";

pub(super) struct Filters<'a>(pub(super) &'a Fields);

impl Filters<'_> {
    pub(super) fn selection(&self, calendar: &Calendar, agents: &[Agent]) -> Answer<Selection> {
        let mut selection = Selection::default();
        selection.search = self.0.get("q").map(str::to_owned);
        selection.agent = self.0.get("agent").map(|typed| meant(typed, agents));
        selection.parent = self.0.get("batch").map(ParentId::new);
        selection.budget = self.0.get("budget").map(BudgetId::new);
        selection.since = self.day("from", calendar)?.map(|day| day.start);
        selection.until = self.day("to", calendar)?.map(|day| day.end);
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

    pub(super) fn form(&self, agents: &[Agent]) -> Markup {
        let statuses = Status::ALL.iter().map(|status| (status.as_str(), standing(*status).0));
        let statuses = statuses.chain([(UNDELIVERED, "Paid, not delivered")]);
        html! {
            form #filters .filters action="/payments" role="search" {
                label.wide {
                    "Search"
                    input type="search" name="q" value=[self.0.get("q")]
                        placeholder="Recipient, invoice, amount…";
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
                    input name="agent" list="agents" value=[self.0.get("agent")] placeholder="Any"
                        autocapitalize="none" autocomplete="off";
                    datalist #agents { @for agent in agents { option value=(agent) {} } }
                }
                label { "From" input type="date" name="from" value=[self.0.get("from")]; }
                label { "To" input type="date" name="to" value=[self.0.get("to")]; }
                @for name in ["batch", "budget"] {
                    @if let Some(id) = self.0.get(name) { input type="hidden" name=(name) value=(id); }
                }
                button { "Filter" }
                button formaction="/payments.csv" { "Export CSV" }
            }
        }
    }

    fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        NAMES.into_iter().filter_map(|name| Some((name, self.0.get(name)?)))
    }

    /// That day, in the policy's time zone.
    fn day(&self, name: &'static str, calendar: &Calendar) -> Answer<Option<Range<Timestamp>>> {
        let Some(text) = self.0.get(name) else { return Ok(None) };
        let why = || Problem::bad_request(format!("`{name}` must be a day such as `2027-01-31`."));
        calendar.day(text).map(Some).ok_or_else(why)
    }
}

/// The agent that has this name, or else the only one whose name has it in any letter case.
fn meant(typed: &str, agents: &[Agent]) -> Agent {
    let lower = typed.to_lowercase();
    let fitting =
        Vec::from_iter(agents.iter().filter(|it| it.as_str().to_lowercase().contains(&lower)));
    match fitting[..] {
        [only] if agents.len() < crate::app::MOST_AGENTS => only.clone(),
        _ => Agent::new(typed),
    }
}
