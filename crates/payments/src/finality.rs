//! Following a settled payment until its block is finalized, so that a fork is noticed.

use std::collections::BTreeSet;

use errors_core::Result;
use ledger::machine::Event;
use ledger::{Lane, Ledger, Seed, SessionId, Unfinalized};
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

    let mut judged = Vec::from_iter(ours.into_iter().zip(finality));
    judge_forgotten(ledger, &cluster, &mut judged).await?;

    let (mut missing, mut closed_since) = (Vec::new(), BTreeSet::new());
    for (payment, finality) in judged {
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

/// Where no node has the history, a transfer is still shown to be undone by the account that it
/// closed, if that is open. So is each later one that rests on it.
async fn judge_forgotten(
    ledger: &AsyncLedger,
    cluster: &Cluster,
    payments: &mut [(&Unfinalized, Finality)],
) -> Result<()> {
    let mut forgotten = Vec::from_iter(payments.iter_mut().filter_map(|(payment, finality)| {
        let sequence = payment.sequence.as_ref().filter(|_| *finality == Finality::Forgotten)?;
        Some((payment.slot, &sequence.closes.as_ref()?.seed, &sequence.opens.seed, finality))
    }));
    forgotten.sort_by_key(|it| it.0);
    let Some(&(newest, ..)) = forgotten.last() else { return Ok(()) };
    let closed = Vec::from_iter(forgotten.iter().map(|it| it.1.as_str()));
    let balances = cluster.sequence_balances(ledger.wallet(), &closed, newest).await?;
    let mut never_opened = BTreeSet::new();
    for ((_, closes, opens, finality), balance) in forgotten.into_iter().zip(balances) {
        if balance > 0 || never_opened.contains(closes) {
            never_opened.insert(opens);
            *finality = Finality::Missing;
        }
    }
    Ok(())
}

/// Gives those of `missing` whose sequence account shows that only the node's history lacks them.
/// One whose account shows neither that nor a fork is left for next time.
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
    let mut sound = Vec::new();
    for payment in missing {
        match payment.sequence.as_ref().map(|it| &it.opens.seed) {
            Some(opened) if !gone.contains(opened) => {
                let has_existed = has_existed(ledger, cluster, genesis, opened, payment.slot);
                sound.extend(has_existed.await?.then_some(payment));
            }
            _ => {
                ledger.apply(&payment.id, Event::RolledBack(payment.transaction.clone())).await?;
                let session = payment.id.as_str();
                tracing::warn!(
                    session,
                    "a settled payment's block was abandoned, so it is under way again"
                );
            }
        }
    }
    Ok(sound)
}

/// Whether the cluster has the account of `seed`, or the ledger has booked its closing.
async fn has_existed(
    ledger: &AsyncLedger,
    cluster: &Cluster,
    genesis: &str,
    seed: &Seed,
    slot: u64,
) -> Result<bool> {
    if !sequence::accounts(ledger, genesis).await?.iter().any(|it| it.seed == *seed) {
        return Ok(true);
    }
    Ok(cluster.sequence_balances(ledger.wallet(), &[seed.as_str()], slot).await? != [0])
}
