//! Spend added up by day, so that a chart need not read the journal.

use policy::{Meter, Timestamp};

use super::Tables;
use crate::entry::units;
use crate::error::Result;
use crate::{Agent, DailySpend};

impl Tables<'_> {
    pub(crate) fn add_daily_spend(
        self,
        agent: &Agent,
        meter: Meter,
        spent: i128,
        at: Timestamp,
    ) -> Result<()> {
        self.add_to_day(DailySpend::day_of(at), meter.to_string(), agent.as_str(), spent)
    }

    /// Moves the spend of later days to the day of `now`.
    pub(super) fn redate_daily_spend(self, now: Timestamp) -> Result<()> {
        let today = DailySpend::day_of(now);
        let sql = "SELECT meter, agent, units FROM daily_spend WHERE day > ?1";
        for (meter, agent, spent) in self.all::<(String, String, String)>(sql, [today])? {
            self.add_to_day(today, meter, &agent, units(&spent)?.cast_signed())?;
        }
        self.execute("DELETE FROM daily_spend WHERE day > ?1", [today])
    }

    fn add_to_day(self, day: Timestamp, meter: String, agent: &str, spent: i128) -> Result<()> {
        let sql = "SELECT units FROM daily_spend WHERE day = ?1 AND meter = ?2 AND agent = ?3";
        let before = self.first::<String>(sql, (day, &meter, agent))?;
        let total = before.as_deref().map_or(Ok(0), units)?.saturating_add_signed(spent);
        self.execute(
            "INSERT INTO daily_spend VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (day, meter, agent) DO UPDATE SET units = ?4",
            (day, meter, agent, total.to_string()),
        )
    }

    pub(crate) fn daily_spend(self, meter: Meter, since: Timestamp) -> Result<Vec<DailySpend>> {
        let sql = "SELECT day, agent, units FROM daily_spend
             WHERE day >= ?1 AND meter = ?2 ORDER BY day";
        let rows: Vec<(Timestamp, String, String)> = self.all(sql, (since, meter.to_string()))?;
        let spend = rows.into_iter().map(|(day, agent, total)| {
            Ok(DailySpend { day, agent: Agent::new(agent), units: units(&total)? })
        });
        spend.collect()
    }
}
