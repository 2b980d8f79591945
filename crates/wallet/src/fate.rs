//! Deciding what became of a transaction, from what each node can show.

use errors_core::Result;
use solana_sdk::hash::Hash;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;

use crate::finding::{Finding, examine};
use crate::rpc::{Fault, Patience};
use crate::{Cluster, Status};

/// What must be remembered of a signed transaction to learn its fate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sent {
    /// Our signature, which is the transaction's id unless it is sponsored.
    pub signature: Signature,
    /// The block height after which its blockhash expires.
    pub last_valid_block_height: u64,
    /// The slot at which its blockhash was read.
    pub slot: u64,
    /// The genesis hash of the cluster that it was signed for.
    pub genesis: Hash,
    /// Where to look for it, if another party pays its fee and so decides its id.
    pub watch: Option<Watch>,
}

/// Where to look for a sponsored transaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Watch {
    /// Our token account, whose history has the transaction if it lands.
    pub account: Pubkey,
    /// The id that the sponsor gave. If it has landed, so has the payment, so it must have passed
    /// [`is_id_of`](crate::is_id_of). If not, that proves nothing: a message has many valid ids.
    pub claimed: Option<Signature>,
}

impl Watch {
    /// `claimed` must have passed [`is_id_of`](crate::is_id_of).
    pub fn new(account: Pubkey, claimed: Option<Signature>) -> Self {
        Self { account, claimed }
    }
}

impl Sent {
    /// Rebuilds what [`Signed::sent`](crate::Signed::sent) gave, from storage.
    pub fn new(
        signature: Signature,
        last_valid_block_height: u64,
        slot: u64,
        genesis: Hash,
    ) -> Self {
        Self { signature, last_valid_block_height, slot, genesis, watch: None }
    }

    /// Marks it as sponsored.
    #[must_use]
    pub fn with_watch(self, watch: Watch) -> Self {
        Self { watch: Some(watch), ..self }
    }

    /// The id that it is expected to have on the cluster, if any is known.
    pub(crate) fn id(&self) -> Option<Signature> {
        self.watch.map_or(Some(self.signature), |watch| watch.claimed)
    }
}

/// What became of a transaction. Only `Settled`, `Failed` and `Dead` are final.
///
/// The list is closed on purpose: a caller that handles money should match every case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fate {
    /// It has not been seen, and may still land.
    Unseen,
    /// It is in a block that is below the commitment, or it failed in one that is not finalized.
    Seen(Status),
    /// The money moved.
    Settled {
        /// The slot of its block.
        slot: u64,
        /// Its id on the cluster.
        transaction: Signature,
    },
    /// It failed in a finalized block. The fee was paid, and nothing else moved.
    Failed {
        /// The slot of its block.
        slot: u64,
        /// Its id on the cluster.
        transaction: Signature,
        /// The cluster's error, readable.
        reason: String,
    },
    /// It did not land and never can. Nothing was paid.
    Dead,
    /// It can no longer land on any endpoint's cluster, and none can tell whether it did. One may
    /// be able to later.
    Undecidable {
        /// What stands in the way.
        reason: Doubt,
    },
}

/// Why a missing status is not proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Doubt {
    /// The node's history starts after the transaction was signed.
    #[error("the node no longer has the blocks in which the transaction could have landed")]
    HistoryPruned,
    /// No node has the genesis hash that the transaction was signed for.
    #[error("the node has been reset or replaced since the transaction was signed")]
    NodeReset,
    /// It has expired, and the node that could say whether it landed has yet to catch up.
    #[error("the transaction has expired, and the node that could say if it landed is far behind")]
    NodeBehind,
    /// Only an archive says that it is absent, and the endpoint that could confirm it did not.
    #[error("one endpoint has no record of the transaction, and no other could confirm that")]
    Unconfirmed,
    /// It is sponsored, and the node shows no history for our token account.
    #[error("the node shows no history for the wallet's token account")]
    NoAddressHistory,
    /// It is sponsored, and some transactions that could be it cannot be listed or read.
    #[error("part of the history of the wallet's token account could not be read")]
    HistoryIncomplete,
}

impl Cluster {
    /// The fate of each transaction, in order. Costs one request for each 256 if all have landed
    /// under a known id. The other sponsored ones share one scan for each token account.
    pub async fn fates(&self, sent: &[Sent]) -> Result<Vec<Fate>> {
        let mut cases = vec![Case::default(); sent.len()];
        let mut round = self.round();
        loop {
            let open: Vec<usize> = (0..sent.len()).filter(|&at| !cases[at].is_closed()).collect();
            if open.is_empty() {
                break;
            }
            let all_answered = open.iter().all(|&at| cases[at].is_answered());
            let patience = if all_answered { Patience::Brief } else { Patience::Full };
            let question = |node| {
                let open = open.clone();
                async move {
                    let asked: Vec<Sent> = open.iter().map(|&at| sent[at]).collect();
                    let findings = examine(node, &asked, self.commitment()).await?;
                    Ok(Vec::from_iter(open.into_iter().zip(findings)))
                }
            };
            match round.next(patience, question).await {
                Some((_, Ok(findings))) => {
                    findings.into_iter().for_each(|(at, finding)| cases[at].0.push(finding));
                }
                // It is no witness, so its silence means nothing.
                Some((_, Err(Fault::WrongNetwork { .. }))) => {}
                Some((_, Err(_))) => open.iter().for_each(|&at| cases[at].0.push(Finding::Silent)),
                None => break,
            }
        }
        let fates: Option<Vec<Fate>> = cases.iter().map(Case::verdict).collect();
        fates.ok_or_else(|| round.unanswered())
    }
}

/// What the nodes have said about one transaction, in the order they answered.
#[derive(Clone, Default)]
struct Case(Vec<Finding>);

impl Case {
    /// Whether asking another node could not change the verdict. "Not yet" never closes a case:
    /// a node that has stopped following the cluster would say so for ever.
    fn is_closed(&self) -> bool {
        self.landed().is_some() || self.absences() >= 2
    }

    /// Whether there is a verdict that is not worth waiting long to improve.
    fn is_answered(&self) -> bool {
        self.is_proved_dead() || (self.has(&Finding::Early) && self.absences() == 0)
    }

    /// Whether it is dead even if every other node stays silent.
    fn is_proved_dead(&self) -> bool {
        self.has(&Finding::Absent { from_cache: true }) || self.absences() >= 2
    }

    /// `None` if no node answered.
    fn verdict(&self) -> Option<Fate> {
        use Finding::{Behind, Early, Incomplete, Pruned, Reset, Silent, Unindexed};
        if let Some(fate) = self.landed() {
            return Some(fate.clone());
        }
        let doubt = |reason| Fate::Undecidable { reason };
        Some(if self.is_proved_dead() {
            Fate::Dead
        } else if self.absences() == 1 {
            // An archive's word alone is not taken while a second opinion may still come.
            if self.has(&Early) || self.has(&Silent) || self.has(&Incomplete) {
                doubt(Doubt::Unconfirmed)
            } else if self.has(&Behind) {
                doubt(Doubt::NodeBehind)
            } else {
                Fate::Dead
            }
        } else if self.has(&Early) {
            Fate::Unseen
        } else if self.has(&Incomplete) {
            doubt(Doubt::HistoryIncomplete)
        } else if self.has(&Pruned) {
            doubt(if self.has(&Behind) { Doubt::NodeBehind } else { Doubt::HistoryPruned })
        } else if self.has(&Unindexed) {
            doubt(if self.has(&Behind) { Doubt::NodeBehind } else { Doubt::NoAddressHistory })
        } else if self.has(&Behind) || (self.has(&Reset) && self.has(&Silent)) {
            // Nobody has shown it to have expired, and its cluster may still be there.
            Fate::Unseen
        } else if self.has(&Reset) {
            doubt(Doubt::NodeReset)
        } else {
            return None;
        })
    }

    fn has(&self, finding: &Finding) -> bool {
        self.0.contains(finding)
    }

    fn landed(&self) -> Option<&Fate> {
        self.0.iter().find_map(|finding| match finding {
            Finding::Landed(fate) => Some(fate),
            _ => None,
        })
    }

    fn absences(&self) -> usize {
        self.0.iter().filter(|finding| matches!(finding, Finding::Absent { .. })).count()
    }
}
