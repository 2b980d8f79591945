//! The ledger's sequence accounts, held against the cluster's.

use errors_core::Result;
use ledger::{BookedAccount, Lane, Seed, SequenceAccount};
use policy::Lamports;
use wallet::{Cluster, Quote};

use crate::async_ledger::AsyncLedger;

pub(crate) async fn accounts(ledger: &AsyncLedger, genesis: &str) -> Result<Vec<BookedAccount>> {
    let genesis = genesis.to_owned();
    ledger.run(Lane::Read, move |ledger| ledger.sequence_accounts(&genesis)).await
}

/// The wallet's open accounts, by the ledger. It cannot know whether one that was being taken back
/// is closed by now, so the cluster is asked about those.
pub(crate) async fn open_accounts(
    ledger: &AsyncLedger,
    cluster: &Cluster,
) -> Result<Vec<SequenceAccount>> {
    let booked = accounts(ledger, &cluster.genesis().await?.to_string()).await?;
    let (leaving, mut open): (Vec<_>, Vec<_>) = booked.iter().partition(|it| it.is_reclaimed);
    if let Some(slot) = leaving.iter().map(|it| it.slot).max() {
        let seeds = Vec::from_iter(leaving.iter().map(|it| it.seed.as_str()));
        let balances = cluster.sequence_balances(ledger.wallet(), &seeds, slot).await?;
        open.extend(leaving.iter().zip(balances).filter(|it| it.1 > 0).map(|it| it.0));
    }
    Ok(open.into_iter().filter_map(BookedAccount::open).collect())
}

/// What the wallet has in sequence accounts.
pub(crate) async fn deposits(ledger: &AsyncLedger, cluster: &Cluster) -> Result<Lamports> {
    Ok(Lamports(open_accounts(ledger, cluster).await?.iter().map(|it| it.lamports.0).sum()))
}

/// `quote`, with a deposit unless the wallet has a sequence account to use or to wait for.
pub(crate) async fn with_any_deposit(
    ledger: &AsyncLedger,
    cluster: &Cluster,
    quote: Quote,
) -> Result<Quote> {
    let booked = accounts(ledger, &cluster.genesis().await?.to_string()).await?;
    let has_one = booked.iter().any(|it| it.lamports > 0 && !it.is_reclaimed);
    Ok(if has_one { quote } else { quote.with_deposit() })
}

/// The accounts that the ledger has as open, and that a transaction which it lacks has closed. With
/// them, those whose closing it knows and not their opening.
pub(crate) async fn unexplained(
    ledger: &AsyncLedger,
    cluster: &Cluster,
    genesis: &str,
) -> Result<Vec<Seed>> {
    let booked = accounts(ledger, genesis).await?;
    let is_awaited = |seed: &Seed| {
        booked.iter().filter_map(|it| it.taker.as_ref()).any(|(_, next)| next == seed)
    };
    let unopened = booked.iter().filter(|it| it.lamports < 0 && !is_awaited(&it.seed));
    let mut suspects = Vec::from_iter(unopened);

    let open = Vec::from_iter(booked.iter().filter(|it| it.lamports > 0 && !it.is_reclaimed));
    // The payment that has reserved one may have just moved its deposit on.
    let places = |it: &'_ BookedAccount| 1 + usize::from(it.taker.is_some());
    let seeds =
        open.iter().flat_map(|it| [&it.seed].into_iter().chain(it.taker.iter().map(|it| &it.1)));
    let seeds = Vec::from_iter(seeds.map(Seed::as_str));
    if let Some(slot) = open.iter().map(|it| it.slot).max() {
        let mut balances =
            cluster.sequence_balances(ledger.wallet(), &seeds, slot).await?.into_iter();
        let is_gone = |it: &&BookedAccount| balances.by_ref().take(places(it)).max() == Some(0);
        suspects.extend(open.iter().copied().filter(is_gone));
    }
    if suspects.is_empty() {
        return Ok(Vec::new());
    }
    // One that has changed meanwhile was used by a payment that the ledger does have.
    let now = accounts(ledger, genesis).await?;
    Ok(suspects.into_iter().filter(|it| now.contains(it)).map(|it| it.seed.clone()).collect())
}
