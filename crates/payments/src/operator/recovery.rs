//! Bringing a ledger that is behind up to date with the cluster.

use errors_core::Result;
use ledger::machine::{Event, Evidence};
use ledger::{Actor, Agent, Lane, Ledger, State};
use serde::Serialize;

use super::{Entry, Operator};
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::history::{Missing, Search, Takeover};
use crate::sequence;
use crate::transfer::pubkey;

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
    /// Why an endpoint's list, or a transaction in one, could not be read.
    pub unread: Vec<String>,
    /// Whether nothing is known or feared to be missing, or the operator has accepted that.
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
    /// repeated, and stopped at any point. A ledger that was empty, or lacked a payment, signs nothing
    /// until a recovery ends as current.
    ///
    /// A transaction does not show its agent's name, only whether a given name is the right one.
    /// `agents` are tried, beside those that the ledger knows. With `accepts_gaps`, the ledger may
    /// sign again although some payments were not found, or some history was not read.
    pub async fn recover(
        &self,
        mut agents: Vec<Agent>,
        accepts_gaps: bool,
        by: Actor,
    ) -> Result<Recovery> {
        // A ledger whose key is lost must catch up too, before it can go to a new one.
        let ledger = match AsyncLedger::find(&*self.payments.resources).await? {
            Some(ledger) if ledger.run(Lane::Read, Ledger::digest_key).await?.is_some() => ledger,
            _ => AsyncLedger::with_signer(&*self.payments.resources).await?.0,
        };
        let begin = || ledger.run(Lane::Write, |ledger| ledger.set_recovering(true));
        if !ledger.run(Lane::Read, Ledger::has_settled_any).await? {
            begin().await?;
        }
        let cluster = self.payments.resources.cluster().await?;
        let genesis = cluster.genesis().await?.to_string();
        agents.extend(ledger.run(Lane::Browse, Ledger::agents).await?);
        self.record_outcomes(&ledger).await?;

        let payments = &self.payments;
        let search = Search {
            payments,
            ledger: &ledger,
            cluster: &cluster,
            genesis: &genesis,
            wallet: ledger.wallet(),
            former_key: None,
        };
        let (found, mut recovery) = (search.whole().await?, Recovery::default());
        if !found.missing.is_empty() {
            begin().await?;
        }
        for missing in found.missing {
            self.book(&search, missing, &agents, &by, &mut recovery).await?;
        }
        recovery.unread.extend(found.unread.into_iter().map(|fault| fault.message.clone()));
        let compared = found.newest_slots.into_iter().flatten().max();
        let compared = match (recovery.unread.is_empty(), accepts_gaps) {
            (true, _) => compared,
            // The newest transaction may be one that cannot be read.
            (false, true) => compared.map(|slot| slot + 1),
            (false, false) => None,
        };

        let gaps = sequence::unexplained(&ledger, &cluster, &genesis).await?;
        recovery.gaps = gaps.len() as u64;
        recovery.is_current = (gaps.is_empty() && recovery.unread.is_empty()) || accepts_gaps;
        let facts =
            serde_json::json!({"payments": recovery.payments.len(), "gaps": gaps, "by": by});
        let is_current = recovery.is_current;
        let finish = move |ledger: &Ledger| {
            if accepts_gaps && !gaps.is_empty() {
                ledger.close_accounts(&gaps, &by)?;
            }
            compared.map_or(Ok(()), |slot| ledger.set_compared_slot(&genesis, slot))?;
            if is_current {
                ledger.set_recovering(false)?;
            }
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
        search: &Search<'_>,
        missing: Missing,
        agents: &[Agent],
        by: &Actor,
        recovery: &mut Recovery,
    ) -> Result<()> {
        let Search { ledger, genesis, .. } = *search;
        let payment = match missing {
            Missing::Payment(payment) => payment,
            Missing::Takeover { signature, takeover: Takeover { from, digest_key }, slot, at } => {
                let key = digest_key.clone().unwrap_or(self.payments.digest_key(ledger).await?);
                let former = Search { wallet: pubkey(from), former_key: Some(&key), ..*search };
                let (found, unread) = (former.whole().await?, recovery.unread.len());
                ledger
                    .run(Lane::Write, move |it| it.note_announced(from, digest_key.as_ref(), at))
                    .await?;
                for missing in found.missing {
                    // Whoever stole the old key may have used it since.
                    if !matches!(&missing, Missing::Payment(it) if it.attempt.slot > slot) {
                        Box::pin(self.book(&former, missing, agents, by, recovery)).await?;
                    }
                }
                recovery.unread.extend(found.unread.into_iter().map(|fault| fault.message.clone()));
                // Once it is booked, no later recovery reads that wallet's history again.
                if recovery.unread.len() > unread {
                    return Ok(());
                }
                let facts = serde_json::json!({"recovered": from});
                return ledger
                    .run(Lane::Write, move |it| it.store_rotation_step(&signature, &facts))
                    .await;
            }
            Missing::Reclaim { .. } if search.former_key.is_some() => return Ok(()),
            Missing::Reclaim { signature, closed, fee } => {
                let (genesis, by) = (genesis.to_owned(), by.clone());
                let book = move |ledger: &Ledger| {
                    ledger.recover_reclaim(&signature, &genesis, &closed, fee, &by)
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
