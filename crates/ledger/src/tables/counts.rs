//! The counts that monitoring reads. No rule depends on them.

use policy::Timestamp;

use super::Tables;
use crate::Status;
use crate::error::Result;

impl Tables<'_> {
    /// Moves one session between the counts. `before` is `None` for a new one.
    pub(crate) fn count_status(self, before: Option<Status>, after: Status) -> Result<()> {
        let add = |rows| {
            format!(
                "INSERT INTO status_counts (status, total) VALUES {rows}
                 ON CONFLICT (status) DO UPDATE SET total = status_counts.total + excluded.total"
            )
        };
        match before {
            Some(before) if before == after => Ok(()),
            Some(before) => {
                self.execute(&add("(?1, -1), (?2, 1)"), [before.as_str(), after.as_str()])
            }
            None => self.execute(&add("(?1, 1)"), [after.as_str()]),
        }
    }

    pub(crate) fn status_counts(self) -> Result<Vec<(String, i64)>> {
        self.all("SELECT status, total FROM status_counts", ())
    }

    pub(crate) fn add_errors(self, hour: Timestamp, code: &str, count: u32) -> Result<()> {
        self.execute(
            "INSERT INTO error_counts (hour, code, total) VALUES (?1, ?2, ?3)
             ON CONFLICT (hour, code) DO UPDATE SET total = error_counts.total + excluded.total",
            (hour, code, count),
        )
    }

    pub(crate) fn forget_errors_before(self, hour: Timestamp) -> Result<()> {
        self.execute("DELETE FROM error_counts WHERE hour < ?1", [hour])
    }

    pub(crate) fn errors_from(self, hour: Timestamp) -> Result<Vec<(String, i64)>> {
        // PostgreSQL would make the sum a decimal.
        let sql = "SELECT code, CAST(sum(total) AS BIGINT) FROM error_counts
             WHERE hour >= ?1 GROUP BY code";
        self.all(sql, [hour])
    }
}
