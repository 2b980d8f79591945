//! The ledger as the journal of tools with steps.

use std::sync::Arc;

use async_trait::async_trait;
use chain_exec::{Journal, Run};
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Agent, IdempotencyKey, Lane, StoredRun};
use policy::Timestamp;
use serde_json::Value;

use crate::Resources;
use crate::async_ledger::AsyncLedger;

const DUE_AT_ONCE: u32 = 16;

pub(crate) struct LedgerJournal(pub(crate) Arc<dyn Resources>);

impl LedgerJournal {
    /// As [`Journal::save`], and audits a `decision` of the operator in the same transaction.
    pub(crate) async fn save_decided(
        &self,
        run: &Run,
        kept: usize,
        entries: Vec<String>,
        decision: Option<(&'static str, Value)>,
    ) -> Result<bool> {
        let stored = StoredRun {
            id: run.id.clone(),
            agent: Agent::new(&run.agent),
            key: IdempotencyKey::new(&run.key),
            origin: self.0.origin().to_owned(),
            version: run.version,
            has_ended: run.status.is_final(),
            wake_at: run.wake_at.map(Timestamp::from_millis),
            waits_for: run.waits_for.clone(),
            record: serde_json::to_string(run).map_err(unusable)?,
        };
        let ledger = AsyncLedger::needed(&*self.0).await?;
        ledger
            .run(Lane::Write, move |it| it.save_run(&stored, kept, &entries, decision.as_ref()))
            .await
    }
}

#[async_trait]
impl Journal for LedgerJournal {
    async fn load(&self, agent: &str, key: &str) -> Result<Option<(Run, Vec<String>)>> {
        let Some(ledger) = AsyncLedger::find(&*self.0).await? else { return Ok(None) };
        let (agent, key) = (Agent::new(agent), IdempotencyKey::new(key));
        let stored = ledger.run(Lane::Read, move |it| it.run_by_key(&agent, &key)).await?;
        stored.map(|(record, entries)| Ok((read(&record)?, entries))).transpose()
    }

    async fn save(&self, run: &Run, kept: usize, entries: Vec<String>) -> Result<bool> {
        self.save_decided(run, kept, entries, None).await
    }

    /// Another project's tool of the same name is not the one that began a run.
    async fn due(&self) -> Result<Vec<Run>> {
        let Some(ledger) = AsyncLedger::existing(&*self.0).await? else { return Ok(Vec::new()) };
        let origin = self.0.server().is_none().then(|| self.0.origin().to_owned());
        let due =
            ledger.run(Lane::Read, move |it| it.due_runs(origin.as_deref(), DUE_AT_ONCE)).await?;
        Ok(due.iter().filter_map(|record| read(record).ok()).collect())
    }
}

pub(crate) fn read(record: &str) -> Result<Run> {
    serde_json::from_str(record).map_err(unusable)
}

fn unusable(error: serde_json::Error) -> ToolChainError {
    ToolChainError::new(ErrorCode::StorageError, "The record of a run cannot be read")
        .with_source(error)
}
