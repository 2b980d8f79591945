//! Bringing a ledger that is behind up to date with the cluster.

use errors_core::Result;
use ledger::machine::{Event, Evidence};
use ledger::{Actor, Agent, Lane, Ledger, State};
use serde::Serialize;

use super::{Entry, Operator};
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::history::{Depth, Missing, Search};
use crate::sequence;

/// What was read back from the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recovery {
    /// The payments and purchases that are now booked, oldest first.
    pub payments: Vec<Entry>,
    /// How many of those paid, and carry no digest by which a repeat could be recognized.
    pub without_keys: u64,
    /// How many sequence accounts were moved by transactions that no endpoint shows.
    pub gaps: u64,
    /// Whether the ledger can sign again.
    pub is_current: bool,
}

impl Operator {
    /// Fails if the wallet has made a payment that the ledger lacks.
    pub async fn check_current(&self) -> Result<()> {
        let Some(ledger) = self.ledger().await? else { return Ok(()) };
        let cluster = self.payments.resources.cluster().await?;
        self.payments.history.suspect();
        Deadline::starting_now().bound(self.payments.check_current(&ledger, &cluster)).await
    }

    /// Books every payment of Bursar's that an endpoint lists and the ledger lacks. It can be
    /// repeated, and stopped at any point.
    ///
    /// A transaction does not show its agent's name, only whether a given name is the right one.
    /// `agents` are tried, beside those that the ledger knows. With `accepts_gaps`, the ledger may
    /// sign again although sequence accounts show that some payments were not found.
    pub async fn recover(
        &self,
        mut agents: Vec<Agent>,
        accepts_gaps: bool,
        by: Actor,
    ) -> Result<Recovery> {
        let (ledger, _) = AsyncLedger::with_signer(&*self.payments.resources).await?;
        let cluster = self.payments.resources.cluster().await?;
        let genesis = cluster.genesis().await?.to_string();
        agents.extend(ledger.run(Lane::Browse, Ledger::agents).await?);
        self.record_outcomes(&ledger).await?;

        let (mut recovery, mut newest_slot) = (Recovery::default(), None);
        // One provider's history may have what another's lacks.
        let each = cluster.endpoint_names().into_iter().filter_map(|name| cluster.preferring(name));
        for cluster in Vec::from_iter(each) {
            let (payments, ledger, genesis) = (&self.payments, &ledger, &genesis);
            let found =
                Search { payments, ledger, cluster: &cluster, genesis }.run(Depth::Whole).await?;
            newest_slot = newest_slot.max(found.newest_slot);
            for missing in found.missing.into_iter().rev() {
                self.book(ledger, missing, &agents, &by, &mut recovery).await?;
            }
        }

        let gaps = sequence::unexplained(&ledger, &cluster, &genesis).await?;
        recovery.gaps = gaps.len() as u64;
        recovery.is_current = gaps.is_empty() || accepts_gaps;
        let facts =
            serde_json::json!({"payments": recovery.payments.len(), "gaps": gaps, "by": by});
        let finish = move |ledger: &Ledger| {
            if accepts_gaps && !gaps.is_empty() {
                ledger.close_accounts(&gaps, &by)?;
            }
            newest_slot.map_or(Ok(()), |slot| ledger.set_compared_slot(&genesis, slot))?;
            ledger.audit("ledger_recovered", facts.clone())
        };
        ledger.run(Lane::Write, finish).await?;
        self.payments.history.suspect();
        Ok(recovery)
    }

    /// Payments that were under way when the ledger was copied may have ended since.
    async fn record_outcomes(&self, ledger: &AsyncLedger) -> Result<()> {
        for session in ledger.run(Lane::Read, Ledger::under_way).await? {
            if let State::Submitted { attempt } = &session.state
                && let landed @ (Evidence::Settled { .. } | Evidence::Reverted { .. }) =
                    self.look(ledger, &session, attempt).await?
            {
                ledger
                    .apply(&session.id, Event::Observed(attempt.signature.clone(), landed))
                    .await?;
            }
        }
        Ok(())
    }

    async fn book(
        &self,
        ledger: &AsyncLedger,
        missing: Missing,
        agents: &[Agent],
        by: &Actor,
        recovery: &mut Recovery,
    ) -> Result<()> {
        let payment = match missing {
            Missing::Payment(payment) => payment,
            Missing::Reclaim { signature, closed, fee } => {
                let (seeds, by) =
                    (Vec::from_iter(closed.iter().map(|it| it.seed.clone())), by.clone());
                let book = move |ledger: &Ledger| {
                    ledger.store_reclaim(&signature, &closed, fee, &by)?;
                    ledger.close_accounts(&seeds, &by)
                };
                return ledger.run(Lane::Write, book).await;
            }
        };
        let resources = &self.payments.resources;
        let (id, origin) =
            (self.payments.ids.next(resources.random()?), resources.origin().to_owned());
        let (lacks_key, agents) =
            (payment.digests.is_none() && payment.failure.is_none(), agents.to_vec());
        let book = move |ledger: &Ledger| ledger.recover(&payment, &id, &agents, &origin);
        if let Some(session) = ledger.run(Lane::Write, book).await? {
            recovery.without_keys += u64::from(lacks_key && session.key.is_none());
            recovery.payments.push(session.into());
        }
        Ok(())
    }
}
