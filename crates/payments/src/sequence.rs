//! The ledger's sequence accounts, held against the cluster's.

use errors_core::Result;
use ledger::{BookedAccount, Lane, Ledger, Seed};
use policy::Lamports;
use wallet::{Cluster, Quote};

use crate::async_ledger::AsyncLedger;

pub(crate) async fn accounts(ledger: &AsyncLedger, genesis: &str) -> Result<Vec<BookedAccount>> {
    let genesis = genesis.to_owned();
    ledger.run(Lane::Read, move |ledger| ledger.sequence_accounts(&genesis)).await
}

/// What the wallet has in sequence accounts, by the ledger.
pub(crate) async fn deposits(ledger: &AsyncLedger, cluster: &Cluster) -> Result<Lamports> {
    let genesis = cluster.genesis().await?.to_string();
    ledger.run(Lane::Read, move |ledger: &Ledger| ledger.deposits(&genesis)).await
}

/// `quote`, with a deposit unless the wallet has a sequence account to use or to wait for.
pub(crate) async fn with_any_deposit(
    ledger: &AsyncLedger,
    cluster: &Cluster,
    quote: Quote,
) -> Result<Quote> {
    Ok(if deposits(ledger, cluster).await?.0 > 0 { quote } else { quote.with_deposit() })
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
