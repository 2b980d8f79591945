//! The settled payments whose block may yet be abandoned.

use super::Tables;
use crate::error::Result;
use crate::{SessionId, Unfinalized};

impl Tables<'_> {
    pub(crate) fn insert_unfinalized(self, payment: &Unfinalized) -> Result<()> {
        self.execute(
            "INSERT INTO unfinalized VALUES (?1, ?2)
             ON CONFLICT (session_id) DO UPDATE SET record = ?2",
            (payment.id.as_str(), serde_json::to_string(payment)?),
        )
    }

    pub(crate) fn delete_unfinalized(self, id: &SessionId) -> Result<()> {
        self.execute("DELETE FROM unfinalized WHERE session_id = ?1", [id.as_str()])
    }

    pub(crate) fn unfinalized(self) -> Result<Vec<Unfinalized>> {
        self.records("SELECT record FROM unfinalized ORDER BY session_id", ())
    }
}
