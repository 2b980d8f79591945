//! Moving a ledger to PostgreSQL.

use serde_json::json;

use crate::database::postgres::Postgres;
use crate::database::{Access, Database};
use crate::error::{Result, StoreError};
use crate::tables::Tables;
use crate::tx_batch::TxBatch;
use crate::{AuditHead, Filter, Ledger, LedgerError, PostgresUrl, inspect};

impl Ledger {
    /// Whether a ledger started in its place would lose nothing that limits or admits anyone.
    /// One that was moved is not blank, for the move may not have been finished.
    pub fn is_blank(&self) -> Result<bool, LedgerError> {
        let view = TxBatch::new(self.database.begin(Access::Read)?, self.clock.as_deref())?;
        let tables = view.tables();
        Ok(tables.moved_to()?.is_none()
            && tables.list_sessions(None, &Filter::newest(1))?.is_empty()
            && tables.freezes()?.is_empty()
            && tables.tokens()?.is_empty())
    }

    /// Copies everything into the empty database at `url`, checks the copy, and retires this
    /// ledger: from then on it refuses every process, and says where it went.
    ///
    /// The two never both run. If this fails between retiring the one and committing the other,
    /// neither does, and calling it again finishes the move. It gives the head of the copy's log.
    pub fn move_to(&self, url: &PostgresUrl) -> Result<AuditHead, LedgerError> {
        let (name, target) = (url.to_string(), Postgres::open(url, self.owner())?);
        let leaving = TxBatch::new(self.database.begin(Access::Write)?, self.clock.as_deref())?;
        let source = leaving.tables();
        let moved_to = source.moved_to()?;
        match &moved_to {
            Some(elsewhere) if *elsewhere != name => Err(StoreError::Moved(elsewhere.clone()))?,
            Some(_) => {}
            None => {
                leaving.start_write()?.audit("moved", json!({"to": name}))?;
            }
        }
        let head = sound_head(source)?;

        let arriving = TxBatch::new(target.begin(Access::Write)?, None)?;
        let copy = arriving.tables();
        if moved_to.is_some() && copy.audit_hash(head.records)?.as_ref() == Some(&head.hash) {
            return Ok(copy.audit_head()?);
        }
        if copy.audit_head()?.records > 0 {
            Err(StoreError::Occupied(name.clone()))?;
        }
        source.copy_to(copy)?;
        copy.analyze()?;
        if sound_head(copy)? != head {
            Err(StoreError::Inconsistent("the copy's audit log differs".to_owned()))?;
        }

        source.retire(&name)?;
        let arriving = arriving.finish()?;
        leaving.finish()?.commit()?;
        arriving.commit()?;
        Ok(head)
    }
}

fn sound_head(tables: Tables) -> Result<AuditHead> {
    inspect::inspect(tables, None, None)?.sound_head()
}
