//! Deciding what became of a transaction, from what each node can show.

use crate::Cluster;
use crate::finding::{Finding, Inquiry, is_far_behind};
use crate::observations::Observations;
use crate::proof::search;
use crate::rpc::{Node, Patience, RequestFailure, unless_refused};
use crate::sequence_proof::read_accounts;
use crate::statuses::recall;
use crate::{Commitment, Level, Sent, Status, TxOutcome};
use errors_core::Result;
use solana_client::rpc_request::MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS;
use solana_sdk::signature::Signature;
use std::future::pending;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

/// Most transactions land within this many slots, and then their status says so. Only after them
/// are sequence accounts worth reading.
const USUAL_SLOTS: u64 = 8;
/// A blockhash lives for 150 blocks, and every block takes a slot or more. So for this many slots
/// there is no point in asking for the height.
const SURELY_ALIVE: u64 = 100;

impl Cluster {
    /// The outcome of one transaction. Fails if no node said anything of it.
    pub async fn outcome(&self, sent: Sent) -> Result<TxOutcome> {
        self.each_outcome(&[sent]).await.pop().unwrap_or(Ok(TxOutcome::Unseen))
    }

    /// The outcome of each transaction in order, or why no node said anything of it. Costs one request
    /// for each 256 if all have landed under a known id. Of the others, those with sequence accounts
    /// share one reading of them, and the rest share one scan for each of our accounts.
    pub async fn each_outcome<'a>(&'a self, sent: &[Sent]) -> Vec<Result<TxOutcome>> {
        // Several nodes may be at work on them at once.
        let shared = Mutex::new(vec![Observations::new(self.commitment()); sent.len()]);
        let observed = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        let open = || {
            let observed = observed();
            Vec::from_iter((0..sent.len()).filter(|&at| !observed[at].is_closed()))
        };
        let question = |node: &'a Node| async move {
            let open = open();
            let mut inquiries = Vec::from_iter(open.iter().map(|&at| Inquiry::new(sent[at])));
            let outcome = examine(node, self.commitment(), &mut inquiries).await;
            // A node on another network is no witness, so its silence means nothing.
            if !matches!(outcome, Err(RequestFailure::WrongNetwork { .. })) {
                for (at, Inquiry { finding, .. }) in open.into_iter().zip(inquiries) {
                    observed()[at].hear(&node.via.endpoint, finding);
                }
            }
            outcome
        };
        let mut round = self.round();
        while !open().is_empty() {
            let all_answered = observed()
                .iter()
                .all(|observations| observations.is_closed() || observations.is_answered());
            let patience = if all_answered { Patience::Brief } else { Patience::Full };
            if round.next(patience, question).await.is_none() {
                break;
            }
        }
        let unanswered = round.unanswered();
        observed()
            .iter()
            .map(|observations| observations.verdict().ok_or_else(|| unanswered.clone()))
            .collect()
    }

    /// The outcome of `sent`, about `pause` from now, for a caller who keeps asking until it is final.
    ///
    /// All who are waiting share one request. The more they are, the sooner it is made, so that
    /// together they ask about as often as they would apart, up to twenty times a second.
    pub async fn outcome_after(&self, pause: Duration, sent: Sent) -> Result<TxOutcome> {
        // A sponsored transfer may take a search of history, which nobody else should wait for.
        if sent.watch.is_some() {
            if !pause.is_zero() {
                sleep_until(Instant::now() + pause).await;
            }
            return self.outcome(sent).await;
        }
        let (sender, answer) = oneshot::channel();
        let (number, due) = self.poller.join((sent, sender), pause);
        let look_for_all = async {
            if due > Instant::now() {
                sleep_until(due).await;
            }
            if let Some(waiting) = self.poller.begin(number) {
                let (sent, senders): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
                for (sender, outcome) in senders.into_iter().zip(self.each_outcome(&sent).await) {
                    sender.send(outcome).ok();
                }
            }
            pending().await
        };
        let answer = tokio::select! {
            biased;
            never = look_for_all => never,
            answer = answer => answer,
        };
        match answer {
            Ok(outcome) => outcome,
            // The caller who was asking for all has left.
            Err(_) => self.outcome(sent).await,
        }
    }
}

/// Writes each finding as soon as it is certain, so a fault costs only those that are still open.
async fn examine(
    node: &Node,
    commitment: Commitment,
    inquiries: &mut [Inquiry],
) -> Result<(), RequestFailure> {
    let mut genesis = node.recent_genesis().await?;
    if inquiries.iter().any(|it| it.sent.genesis != genesis) {
        // It may be the kept answer that is out of date.
        genesis = node.checked_genesis().await?;
    }
    for batch in inquiries.chunks_mut(MAX_GET_SIGNATURE_STATUSES_QUERY_ITEMS) {
        let ids: Vec<Signature> = batch.iter().filter_map(|it| it.sent.id()).collect();
        let seen = unless_refused(recall(node, &ids).await)?;
        for Inquiry { sent, finding, failure } in batch {
            *finding = match seen.as_ref().map(|seen| (seen.of(sent), seen.slot)) {
                Some((Some(status), _)) if sent.sequence.is_some() && has_failed(status) => {
                    *failure = Some(status.clone());
                    continue;
                }
                Some((Some(status), _)) => Finding::Landed(status.clone()),
                _ if sent.genesis != genesis => Finding::Reset,
                Some((None, slot)) if is_far_behind(slot, sent) => Finding::Behind,
                // A sponsored one may have landed under another id, which only a search shows.
                Some((None, slot)) if is_young(slot, sent) && sent.watch.is_none() => {
                    Finding::Early
                }
                _ => continue,
            };
        }
    }
    let (mut with_accounts, mut without) = (Vec::new(), Vec::new());
    for inquiry in inquiries.iter_mut().filter(|it| it.is_open()) {
        match inquiry.sent.sequence {
            Some(addresses) => with_accounts.push((inquiry, addresses)),
            None => without.push(inquiry),
        }
    }
    if !with_accounts.is_empty() {
        read_accounts(node, commitment, with_accounts).await?;
    }
    if without.is_empty() { Ok(()) } else { search(node, without).await }
}

fn has_failed(status: &Status) -> bool {
    status.error.is_some() && status.level == Level::Finalized
}

fn is_young(slot: u64, sent: &Sent) -> bool {
    slot < sent.slot.saturating_add(if sent.sequence.is_some() {
        USUAL_SLOTS
    } else {
        SURELY_ALIVE
    })
}
