//! Following a settled payment until its block is finalized, so that a fork is noticed.

use std::collections::BTreeSet;

use errors_core::Result;
use ledger::machine::Event;
use ledger::{Lane, Ledger, SessionId, Unfinalized};
use wallet::{Cluster, Finality};

use crate::async_ledger::AsyncLedger;
use crate::{Resources, sequence, transfer};

/// Forgets the payments that are now final, and puts those whose block was abandoned under way again.
pub(crate) async fn follow(resources: &dyn Resources, ledger: &AsyncLedger) -> Result<()> {
    let all = ledger.run(Lane::Browse, Ledger::unfinalized).await?;
    if all.is_empty() {
        return Ok(());
    }
    let cluster = resources.cluster().await?;
    let genesis = cluster.genesis().await?.to_string();
    // A node that was reset can say nothing more of what it once confirmed.
    let (ours, mut done): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.genesis == genesis);
    let confirmed = ours.iter().map(|it| Ok((transfer::signature(&it.transaction)?, it.slot)));
    let finality = cluster.finality(&confirmed.collect::<Result<Vec<_>>>()?).await?;

    let (mut missing, mut closed_since) = (Vec::new(), BTreeSet::new());
    for (payment, finality) in ours.into_iter().zip(finality) {
        match finality {
            Finality::Final | Finality::Forgotten => done.push(payment),
            Finality::Pending | Finality::Missing => {
                closed_since
                    .extend(payment.sequence.iter().flat_map(|it| &it.closes).map(|it| &it.seed));
                missing.extend((finality == Finality::Missing).then_some(payment));
            }
        }
    }
    // A later payment that closed its account rests on it, and is decided first.
    missing
        .retain(|it| it.sequence.as_ref().is_none_or(|it| !closed_since.contains(&it.opens.seed)));
    done.extend(roll_back(ledger, &cluster, &genesis, missing).await?);

    let done: Vec<SessionId> = done.into_iter().map(|it| it.id.clone()).collect();
    if done.is_empty() {
        return Ok(());
    }
    ledger.run(Lane::Write, move |ledger| ledger.mark_finalized(&done)).await
}

/// Gives those of `missing` whose sequence account shows that only the node's history lacks them.
async fn roll_back<'a>(
    ledger: &AsyncLedger,
    cluster: &Cluster,
    genesis: &str,
    missing: Vec<&'a Unfinalized>,
) -> Result<Vec<&'a Unfinalized>> {
    if missing.is_empty() {
        return Ok(missing);
    }
    let gone = sequence::unexplained(ledger, cluster, genesis).await?;
    let booked = sequence::accounts(ledger, genesis).await?;
    let mut sound = Vec::new();
    for payment in missing {
        let opened = payment.sequence.as_ref().map(|it| &it.opens.seed);
        if opened.is_none_or(|seed| gone.contains(seed)) {
            let event = Event::RolledBack(payment.transaction.clone());
            ledger.apply(&payment.id, event).await?;
            let session = payment.id.as_str();
            tracing::warn!(
                session,
                "a settled payment's block was abandoned, so it is under way again"
            );
        // An account that a payment has reserved may have been left out for having just changed.
        } else if !booked.iter().any(|it| Some(&it.seed) == opened && it.taker.is_some()) {
            sound.push(payment);
        }
    }
    Ok(sound)
}
