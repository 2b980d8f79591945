//! The runs of tools with steps, and what only the operator can decide about one.

use chain_exec::Run;
use errors_core::{ErrorCode, Fix, Result, ToolChainError, excerpt};
use ledger::{Actor, IdempotencyKey, Lane, Ledger, Session, SessionId};
use serde_json::{Value, json};

use super::Operator;
use crate::journal::{self, LedgerJournal};

impl Operator {
    /// The newest `limit` runs that have ended, or else that have not.
    pub async fn runs(&self, have_ended: bool, limit: u32) -> Result<Vec<Run>> {
        let records = self.ask(Lane::Browse, move |it| it.run_records(have_ended, limit)).await?;
        records.iter().map(|record| journal::read(record)).collect()
    }

    /// The run with this id, whichever agent's it is.
    pub async fn run(&self, id: &str) -> Result<Run> {
        let asked = id.trim().to_owned();
        let record = self.ask(Lane::Read, move |it: &Ledger| it.run_record(&asked)).await?;
        journal::read(&record.ok_or_else(|| {
            ToolChainError::new(
                ErrorCode::SessionNotFound,
                format!("There is no run `{}`", excerpt(id, 64)),
            )
            .with_extension(Fix::Text("See them with `bursar runs list`."))
        })?)
    }

    /// The run of which `payment` is a step, as far as its key tells.
    pub async fn run_of(&self, payment: &Session) -> Result<Option<Run>> {
        let Some((key, _)) = payment.key.as_ref().and_then(|it| it.as_str().rsplit_once('/'))
        else {
            return Ok(None);
        };
        let (agent, key) = (payment.agent.clone(), IdempotencyKey::new(key));
        let record = self.ask(Lane::Read, move |it| it.run_record_by_key(&agent, &key)).await?;
        let run = record.as_deref().map(journal::read).transpose()?;
        Ok(run.filter(|run| payment.tools.contains(&run.tool)))
    }

    /// Says whether the step that is in doubt has run. The run then goes on, with it or after it.
    /// With `version`, only if the run has not been saved since that one.
    pub async fn resolve_run(
        &self,
        id: &str,
        version: Option<u32>,
        has_run: bool,
        by: &Actor,
    ) -> Result<Run> {
        let run = self.run(id).await?;
        if version.is_some_and(|it| it != run.version) {
            return Err(refusal(&run, "has moved on since it was shown"));
        }
        let step = run.unfinished.as_ref().map(|it| &it.step);
        let facts = json!({"run": run.id, "step": step, "has_run": has_run, "by": by});
        let next =
            run.clone().resolved(has_run).ok_or_else(|| refusal(&run, "has no step in doubt"))?;
        self.replace_run(next, "run_resolved", facts).await
    }

    /// Lets no further step run, and calls off a payment that it waits for if that is not signed.
    pub async fn cancel_run(&self, id: &str, by: &Actor) -> Result<Run> {
        let run = self.run(id).await?;
        let refused = || refusal(&run, "cannot be cancelled");
        let next = run.clone().cancelled(false).ok_or_else(refused)?;
        let Some(payment) = &run.waits_for else { return self.end_run(next, by).await };
        let is_undone = match self.cancel_all(&SessionId::new(payment), by).await {
            Ok((payment, _)) => payment.parent.is_none(),
            Err(error) if error.code == ErrorCode::InvalidSessionState => false,
            Err(error) => return Err(error),
        };
        // A server may have seen to the payment's end meanwhile.
        let now = self.run(id).await?;
        let is_undone = is_undone && now.waits_for == run.waits_for;
        self.end_run(now.cancelled(is_undone).ok_or_else(refused)?, by).await
    }

    async fn end_run(&self, next: (Run, usize, Vec<String>), by: &Actor) -> Result<Run> {
        let facts = json!({"run": next.0.id, "by": by});
        self.replace_run(next, "run_cancelled", facts).await
    }

    async fn replace_run(
        &self,
        (run, kept, entries): (Run, usize, Vec<String>),
        event: &'static str,
        facts: Value,
    ) -> Result<Run> {
        let journal = LedgerJournal(self.payments.resources.clone());
        match journal.save_decided(&run, kept, entries, Some((event, facts))).await? {
            true => Ok(run),
            false => Err(refusal(&self.run(&run.id).await?, "has just moved on")),
        }
    }
}

fn refusal(run: &Run, problem: &str) -> ToolChainError {
    let message = format!("`{}` is {}, and {problem}", run.id, run.status.as_str());
    ToolChainError::new(ErrorCode::InvalidSessionState, message)
        .with_extension(Fix::Text("Nothing was changed."))
}
