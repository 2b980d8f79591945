//! Searching the wallet's history for transactions that the books lack.

use errors_core::Result;
use policy::Timestamp;
use wallet::{Cluster, Lookup, Mention, Pubkey, Signature};

use super::{Comparison, Wallets};
use crate::async_ledger::AsyncLedger;

const PAGE: usize = 1000;

/// Walks back until both the cluster's clock and its slots say that the books had not begun, since
/// that clock can be off. `first_slot` is that of the books' first signature. What a former wallet
/// did after `until` is not the books' business.
pub(super) async fn search_history(
    ledger: &AsyncLedger,
    cluster: &Cluster,
    (start, first_slot): (Timestamp, Option<u64>),
    (wallet, until): (Pubkey, Option<Timestamp>),
    wallets: &Wallets,
    found: &mut Comparison,
) -> Result<()> {
    let is_earlier = |it: &Mention| {
        it.time.is_some_and(|time| time < start.millis() / 1000)
            && first_slot.is_none_or(|slot| it.slot < slot)
    };
    let mut before = None;
    loop {
        let page = cluster.mentions(wallet, before, PAGE).await?;
        if page.is_empty() {
            let kept_from = cluster.first_slot().await?;
            if kept_from > first_slot.unwrap_or(0) {
                found.unconfirmed.push(format!(
                    "the node keeps no history before slot {kept_from}, so a transaction that the \
                     wallet signed before then would not show"
                ));
            }
            return Ok(());
        }
        for mention in page {
            if is_earlier(&mention) {
                return Ok(());
            }
            let Mention { signature, slot, time, .. } = mention;
            before = Some(signature);
            let is_later =
                until.zip(time).is_some_and(|(until, time)| time > until.millis() / 1000);
            if is_later || is_booked(ledger, &[signature]).await? {
                continue;
            }
            let stray = format!("transaction {signature} in slot {slot} is not in the books");
            match cluster.look_up(signature).await? {
                Lookup::Found(landed) if !landed.signers.contains(&wallet) => {}
                // Until a purchase's id is learnt, the books have only the wallet's own signature.
                Lookup::Found(landed) if is_booked(ledger, &landed.signatures).await? => {}
                // A ledger that was recovered does not have the moves to a new key.
                Lookup::Found(landed)
                    if until.is_some()
                        && landed
                            .movements
                            .iter()
                            .all(|it| wallets.all().any(|ours| it.reaches(ours))) => {}
                Lookup::Found(_) => {
                    found.problems.push(format!("{stray}, and the wallet signed it"))
                }
                _ => found.unconfirmed.push(format!("{stray}, and the node cannot say who signed")),
            }
        }
    }
}

async fn is_booked(ledger: &AsyncLedger, signatures: &[Signature]) -> Result<bool> {
    Ok(ledger.has_each(signatures.iter().copied()).await?.contains(&true))
}
