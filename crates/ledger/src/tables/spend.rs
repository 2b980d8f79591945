//! What was paid in each quarter of an hour, so that a chart need not read the sessions.

use policy::{Meter, Timestamp};

use super::Tables;
use crate::entry::units;
use crate::error::Result;
use crate::spend::{self, quarter_of};
use crate::{Agent, Session, Spend};

impl Tables<'_> {
    pub(crate) fn count_spend(self, before: Option<&Session>, after: &Session) -> Result<()> {
        let (old, new) = (before.and_then(spend::of), spend::of(after));
        for (sign, counted) in [(-1, &old), (1, &new)] {
            if let Some((meter, Spend { at, agent, units })) =
                counted.as_ref().filter(|_| old != new)
            {
                self.add_spend(*at, meter.to_string(), agent.as_str(), sign * units.cast_signed())?;
            }
        }
        Ok(())
    }

    /// Moves what is dated later to `now`.
    pub(super) fn redate_spend(self, now: Timestamp) -> Result<()> {
        let quarter = quarter_of(now);
        let sql = "SELECT meter, agent, units FROM spend WHERE at > ?1";
        for (meter, agent, spent) in self.all::<(String, String, String)>(sql, [quarter])? {
            self.add_spend(quarter, meter, &agent, units(&spent)?.cast_signed())?;
        }
        self.execute("DELETE FROM spend WHERE at > ?1", [quarter])
    }

    fn add_spend(self, at: Timestamp, meter: String, agent: &str, spent: i128) -> Result<()> {
        let sql = "SELECT units FROM spend WHERE at = ?1 AND meter = ?2 AND agent = ?3";
        let before = self.first::<String>(sql, (at, &meter, agent))?;
        let total = before.as_deref().map_or(Ok(0), units)?.saturating_add_signed(spent);
        self.execute(
            "INSERT INTO spend VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (at, meter, agent) DO UPDATE SET units = ?4",
            (at, meter, agent, total.to_string()),
        )
    }

    pub(crate) fn spend(self, meter: Meter, since: Timestamp) -> Result<Vec<Spend>> {
        let sql = "SELECT at, agent, units FROM spend
                   WHERE at >= ?1 AND meter = ?2 AND units <> '0' ORDER BY at";
        let rows: Vec<(Timestamp, String, String)> = self.all(sql, (since, meter.to_string()))?;
        let spend = rows.into_iter().map(|(at, agent, total)| {
            Ok(Spend { at, agent: Agent::new(agent), units: units(&total)? })
        });
        spend.collect()
    }
}
