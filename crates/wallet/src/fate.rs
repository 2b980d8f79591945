//! Deciding what became of a transaction, including the proof that it can never land.

use errors_core::Result;
use solana_commitment_config::CommitmentConfig;
use solana_sdk::signature::Signature;

use crate::cluster::unanswered;
use crate::rpc::{Fault, Node};
use crate::status::statuses_on;
use crate::{Cluster, Commitment, Status};

/// Blocks to wait past a blockhash's expiry. A transaction can land one block late, and a node
/// that ignores the commitment reports a height that is 31 blocks short of being finalized.
const EXPIRY_MARGIN: u64 = 32;
/// For this many blocks past expiry, a node answers from its status cache of 300 blocks and not
/// from an archive that may have failed. That is less the 150 of the blockhash's life, the
/// distance from the finalized block to the newest, and some slack.
const STATUS_CACHE_REACH: u64 = 100;
/// A node this many slots before a transaction's blockhash is not merely a little behind.
const RESET_DISTANCE: u64 = 150;

/// What must be remembered of a signed transaction to learn its fate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sent {
    /// The transaction's id.
    pub signature: Signature,
    /// The block height after which its blockhash expires.
    pub last_valid_block_height: u64,
    /// The slot at which its blockhash was read.
    pub slot: u64,
}

impl Sent {
    /// Rebuilds what [`Signed::sent`](crate::Signed::sent) gave, from storage.
    pub fn new(signature: Signature, last_valid_block_height: u64, slot: u64) -> Self {
        Self { signature, last_valid_block_height, slot }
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
    },
    /// It failed in a finalized block. The fee was paid, and nothing else moved.
    Failed {
        /// The slot of its block.
        slot: u64,
        /// The cluster's error, readable.
        reason: String,
    },
    /// It did not land and never can. Nothing was paid.
    Dead,
    /// The endpoints cannot tell whether it landed. They may be able to later.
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
    /// The node's slot is long before the transaction's.
    #[error("the node is far behind the slot of the transaction, or has been reset")]
    NodeReset,
    /// Only an archive says that it is absent, and the endpoint that could confirm it did not.
    #[error("one endpoint has no record of the transaction, and no other could confirm that")]
    Unconfirmed,
}

/// What one node said about one transaction.
#[derive(Debug, Clone)]
enum Finding {
    /// It is in a block.
    Landed(Fate),
    /// The node has not seen it, nor reached the point where that means anything.
    Early,
    /// The node has passed its expiry, has the history, and has no record of it.
    Absent {
        from_cache: bool,
    },
    Doubtful(Doubt),
    /// The node did not answer.
    Silent,
}

impl Cluster {
    /// The fate of each transaction, in order. Costs one request for each 256 if all have landed.
    pub async fn fates(&self, sent: &[Sent]) -> Result<Vec<Fate>> {
        let mut findings = vec![Vec::new(); sent.len()];
        let mut faults = Vec::new();
        for node in self.nodes.iter() {
            let (asked, open): (Vec<Sent>, Vec<_>) =
                sent.iter().zip(&mut findings).filter(|(_, so_far)| !is_enough(so_far)).unzip();
            if asked.is_empty() {
                break;
            }
            let examined = async {
                node.check_serves(self.network()).await?;
                examine(node, &asked, self.commitment()).await
            };
            let answers = match examined.await {
                Ok(answers) => answers,
                Err(fault) => {
                    let is_witness = !matches!(fault, Fault::WrongNetwork { .. });
                    faults.push(node.passed_over(fault));
                    vec![Finding::Silent; if is_witness { asked.len() } else { 0 }]
                }
            };
            open.into_iter().zip(answers).for_each(|(so_far, answer)| so_far.push(answer));
        }
        let fates: Option<Vec<Fate>> = findings.iter().map(|findings| verdict(findings)).collect();
        fates.ok_or_else(|| unanswered(faults))
    }
}

/// Whether asking another node could not change the verdict, or is not worth it yet.
fn is_enough(findings: &[Finding]) -> bool {
    let mut answers = findings.iter().filter(|finding| !matches!(finding, Finding::Silent));
    matches!(answers.next(), Some(Finding::Early))
        || matches!(findings.last(), Some(Finding::Landed(_)))
        || absences(findings).count() >= 2
}

/// For each node that proved absence, whether it answered from its status cache.
fn absences(findings: &[Finding]) -> impl Iterator<Item = bool> {
    findings.iter().filter_map(|finding| match finding {
        Finding::Absent { from_cache } => Some(*from_cache),
        _ => None,
    })
}

/// `None` if no node answered.
fn verdict(findings: &[Finding]) -> Option<Fate> {
    if let Some(Finding::Landed(fate)) = findings.last() {
        return Some(fate.clone());
    }
    let any_early = findings.iter().any(|finding| matches!(finding, Finding::Early));
    let any_silent = findings.iter().any(|finding| matches!(finding, Finding::Silent));
    let reason = match absences(findings).collect::<Vec<_>>()[..] {
        [] if any_early => return Some(Fate::Unseen),
        [] => findings.iter().find_map(|finding| match finding {
            Finding::Doubtful(doubt) => Some(*doubt),
            _ => None,
        })?,
        // An archive's word alone is not taken while a second opinion may still come.
        [false] if any_early || any_silent => Doubt::Unconfirmed,
        _ => return Some(Fate::Dead),
    };
    Some(Fate::Undecidable { reason })
}

async fn examine(
    node: &Node,
    sent: &[Sent],
    commitment: Commitment,
) -> Result<Vec<Finding>, Fault> {
    let signatures: Vec<Signature> = sent.iter().map(|sent| sent.signature).collect();
    let seen = statuses_on(node, &signatures).await?;
    let mut findings: Vec<Finding> = (seen.statuses.iter().zip(sent))
        .map(|(status, sent)| match status {
            Some(status) => Finding::Landed(status.fate(commitment)),
            None if seen.slot.saturating_add(RESET_DISTANCE) < sent.slot => {
                Finding::Doubtful(Doubt::NodeReset)
            }
            None => Finding::Early,
        })
        .collect();
    let unseen: Vec<_> = sent
        .iter()
        .zip(&mut findings)
        .filter(|(_, finding)| matches!(finding, Finding::Early))
        .collect();
    if !unseen.is_empty() {
        prove_absence(node, unseen, commitment).await?;
    }
    Ok(findings)
}

/// Replaces the findings of those transactions that have expired. The order of the three requests
/// is the proof: the status must be read after the height, and the extent of history after that.
async fn prove_absence(
    node: &Node,
    mut unseen: Vec<(&Sent, &mut Finding)>,
    commitment: Commitment,
) -> Result<(), Fault> {
    let finalized =
        node.client.get_epoch_info_with_commitment(CommitmentConfig::finalized()).await?;
    let past_expiry =
        |sent: &Sent| finalized.block_height.saturating_sub(sent.last_valid_block_height);
    unseen.retain(|(sent, _)| past_expiry(sent) > EXPIRY_MARGIN);
    if unseen.is_empty() {
        return Ok(());
    }
    let signatures: Vec<Signature> = unseen.iter().map(|(sent, _)| sent.signature).collect();
    let seen = statuses_on(node, &signatures).await?;
    let first_block = node.client.get_first_available_block().await?;
    for ((sent, finding), status) in unseen.into_iter().zip(seen.statuses) {
        *finding = match status {
            Some(status) => Finding::Landed(status.fate(commitment)),
            // One URL can front several nodes, and this answer came from one that is behind.
            None if seen.slot < finalized.absolute_slot => Finding::Early,
            None if first_block > sent.slot => Finding::Doubtful(Doubt::HistoryPruned),
            None => Finding::Absent { from_cache: past_expiry(sent) <= STATUS_CACHE_REACH },
        };
    }
    Ok(())
}
