//! What one node's sequence accounts show of a transfer. Nothing here rests on its history: that is
//! asked only for a transaction's slot and error.

use solana_commitment_config::CommitmentConfig;

use crate::accounts::Accounts;
use crate::finding::{Finding, Inquiry};
use crate::listing::newest_since;
use crate::proof::expired_by;
use crate::rpc::{Node, RequestFailure};
use crate::sequence::{Addresses, Position};
use crate::statuses::search_history;
use crate::{Commitment, Level, Sent, Status};

/// Closes every inquiry of `open`, unless there is a fault. The accounts are read after the height,
/// and the genesis hash last, so that it shows a reset at any point before.
pub(crate) async fn read_accounts(
    node: &Node,
    commitment: Commitment,
    open: Vec<(&mut Inquiry, Addresses)>,
) -> Result<(), RequestFailure> {
    let finalized =
        node.client.get_epoch_info_with_commitment(CommitmentConfig::finalized()).await?;
    let addresses = Vec::from_iter(open.iter().flat_map(|(_, addresses)| addresses.both()));
    let (level, config) = match commitment {
        Commitment::Confirmed => (Level::Confirmed, CommitmentConfig::confirmed()),
        Commitment::Finalized => (Level::Finalized, CommitmentConfig::finalized()),
    };
    let accounts = Accounts::read_at(node, &addresses, config).await?;
    // One URL can front several nodes, and the accounts may have come from one that is behind.
    let is_over = |sent: &Sent| expired_by(&finalized, sent).is_some_and(|it| accounts.slot >= it);

    let mut undecided = Vec::new();
    for (inquiry, addresses) in open {
        match addresses.position(&accounts) {
            Position::Before if inquiry.failure.is_none() && !is_over(&inquiry.sent) => {
                inquiry.finding = Finding::Early;
            }
            position => undecided.push((inquiry, addresses, position)),
        }
    }
    if undecided.is_empty() {
        return Ok(());
    }
    let unseen = undecided.iter().filter(|(inquiry, ..)| inquiry.failure.is_none());
    let ids = Vec::from_iter(unseen.map(|(inquiry, ..)| inquiry.sent.signature));
    let seen = unless_rejected(search_history(node, &ids).await)?;
    let genesis = node.checked_genesis().await?;

    for (Inquiry { sent, finding, failure }, addresses, position) in undecided {
        let status = failure.clone().or_else(|| seen.as_ref()?.of(sent).cloned());
        let unproven = if is_over(sent) { Finding::Disturbed } else { Finding::Early };
        *finding = match (status, position) {
            _ if sent.genesis != genesis => Finding::Reset,
            (Some(status), _) if status.error.is_none() => Finding::Landed(status),
            // Its failure may be that another transaction of the same payment came first.
            (Some(status), Position::Before) if accounts.slot >= status.slot => {
                Finding::Landed(status)
            }
            (Some(_), Position::Before) => Finding::Early,
            (None, Position::Before) => Finding::Unmoved,
            (None, Position::After) => {
                // A status can come a slot after the record, which is cheaper to ask for than a list.
                let record = unless_rejected(node.transaction(sent.signature).await)?.flatten();
                if let Some(slot) = record.filter(|it| it.meta.err.is_null()).and_then(|it| it.slot)
                {
                    *finding = Finding::Landed(Status::inferred(sent.signature, level, slot));
                    continue;
                }
                // A copy of the ledger may have opened it, which only history shows. So a node that
                // is behind or failing for the moment is waited for, until the transaction expires.
                let listed = newest_since(node, addresses.opens, accounts.slot).await;
                let is_passing = listed.as_ref().is_err_and(|fault| !fault.is_refusal());
                if is_passing && !is_over(sent) {
                    *finding = Finding::Early;
                    continue;
                }
                let listed = unless_rejected(listed)?;
                let mut openers = listed.into_iter().flatten().filter(|it| it.error.is_none());
                match openers.next_back() {
                    Some(opener) if opener.transaction == sent.signature => Finding::Landed(opener),
                    Some(_) => unproven,
                    None => Finding::Landed(Status::inferred(sent.signature, level, accounts.slot)),
                }
            }
            _ => unproven,
        };
    }
    Ok(())
}

/// A node's history is not needed, so an archive that is down or absent is no fault.
fn unless_rejected<T>(reply: Result<T, RequestFailure>) -> Result<Option<T>, RequestFailure> {
    match reply {
        Err(fault) if fault.is_refusal() || matches!(fault, RequestFailure::Rpc { .. }) => Ok(None),
        reply => reply.map(Some),
    }
}
