//! Keeping the runs of tools with steps.

use serde_json::{Value, json};

use crate::{Agent, IdempotencyKey, Ledger, LedgerError, StoredRun};

impl Ledger {
    /// The record of the run that `agent` began with `key`, and its entries.
    pub fn run_by_key(
        &self,
        agent: &Agent,
        key: &IdempotencyKey,
    ) -> Result<Option<(String, Vec<String>)>, LedgerError> {
        self.read(|tables| {
            let Some((id, _, record)) = tables.run_by_key(agent, key)? else { return Ok(None) };
            Ok(Some((record, tables.run_entries(&id)?)))
        })
    }

    /// The same record alone. The entries may be large.
    pub fn run_record_by_key(
        &self,
        agent: &Agent,
        key: &IdempotencyKey,
    ) -> Result<Option<String>, LedgerError> {
        self.read(|tables| Ok(tables.run_by_key(agent, key)?.map(|(_, _, record)| record)))
    }

    /// The record of the run with this id, whichever agent's it is.
    pub fn run_record(&self, id: &str) -> Result<Option<String>, LedgerError> {
        self.read(|tables| tables.run_record(id))
    }

    /// Stores `run`, with `entries` in place of all but its first `kept`. False, with nothing stored,
    /// unless the ledger has the version before it. A `decision` of the operator is an event and its
    /// facts, which are audited with it.
    pub fn save_run(
        &self,
        run: &StoredRun,
        kept: usize,
        entries: &[String],
        decision: Option<&(&str, Value)>,
    ) -> Result<bool, LedgerError> {
        self.write(|tx| {
            let stored = tx.tables.run_by_key(&run.agent, &run.key)?;
            if stored.map_or(0, |(_, version, _)| version) + 1 != run.version {
                return Ok(false);
            }
            tx.tables.save_run(run, tx.now, run.has_ended.then(|| tx.now.plus(StoredRun::KEPT)))?;
            if !entries.is_empty() {
                tx.tables.replace_run_entries(
                    &run.id,
                    i64::try_from(kept).unwrap_or(i64::MAX),
                    entries,
                )?;
            }
            if run.has_ended {
                tx.tables.forget_run_entries(tx.now)?;
            }
            if let Some((event, facts)) = decision {
                tx.audit(event, json!({"noted": facts}))?;
            }
            Ok(true)
        })
    }

    /// The records of up to `limit` runs that can go on, of one `origin` or of all.
    pub fn due_runs(&self, origin: Option<&str>, limit: u32) -> Result<Vec<String>, LedgerError> {
        self.view_current(crate::database::Access::Read, |view| {
            view.tables().due_runs(origin.unwrap_or_default(), view.clock(), limit)
        })
    }

    /// The records of the newest `limit` runs that have ended, or else that have not.
    pub fn run_records(&self, have_ended: bool, limit: u32) -> Result<Vec<String>, LedgerError> {
        self.browse(|tables| tables.run_records(have_ended, limit))
    }
}
