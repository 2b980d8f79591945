//! Taking back the deposits in the wallet's sequence accounts.

use std::time::Duration;

use errors_core::{Effect, Result};
use ledger::{Actor, Lane, Ledger, SequenceAccount, TxSignature};
use policy::Lamports;
use wallet::{Cluster, RECLAIMED_AT_ONCE, Signer};

use super::Operator;
use crate::async_ledger::AsyncLedger;
use crate::deadline::Deadline;
use crate::{sequence, transfer};

const PAUSE: Duration = Duration::from_millis(400);
/// The transaction is sent again after so many looks.
const LOOKS_PER_SEND: u32 = 5;
/// About as long as a blockhash lives.
pub(super) const PATIENCE: Duration = Duration::from_mins(1);

/// What came of taking deposits back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reclaimed {
    /// How many sequence accounts were closed.
    pub accounts: u64,
    /// What they held.
    pub deposits: Lamports,
    /// What closing them cost.
    pub fees: Lamports,
    /// The deposits that payments under way are using.
    pub in_use: Lamports,
}

impl Operator {
    /// What the wallet has in sequence accounts.
    pub async fn deposits(&self) -> Result<Lamports> {
        let Some(ledger) = self.ledger().await? else { return Ok(Lamports(0)) };
        sequence::deposits(&ledger, &self.payments.resources.cluster().await?).await
    }

    /// Closes every sequence account that no payment is using. If it fails, the accounts stay out
    /// of use, and calling it again finishes the work.
    pub async fn reclaim_deposits(&self, by: Actor) -> Result<Reclaimed> {
        let mut reclaimed = Reclaimed::default();
        // A ledger that is behind would close accounts that another is using, and miss the rest.
        let (ledger, signer) = AsyncLedger::with_signer(&*self.payments.resources).await?;
        self.check_current().await?;
        let cluster = self.payments.resources.cluster().await?;
        let genesis = cluster.genesis().await?.to_string();
        let booked = ledger.run(Lane::Write, move |ledger| ledger.begin_reclaim(&genesis)).await?;

        for booked in booked.chunks(RECLAIMED_AT_ONCE) {
            let seeds = Vec::from_iter(booked.iter().map(|it| it.seed.as_str()));
            let slot = booked.iter().map(|it| it.slot).max().unwrap_or(0);
            let balances = cluster.sequence_balances(ledger.wallet(), &seeds, slot).await?;
            let open = booked.iter().zip(balances).filter(|(_, lamports)| *lamports > 0);
            let open = open
                .map(|(it, lamports)| SequenceAccount::new(it.seed.clone(), Lamports(lamports)));
            let open = Vec::from_iter(open);
            if !open.is_empty() {
                let fee = close(&ledger, &cluster, &*signer, &open, &by).await?;
                reclaimed.accounts += open.len() as u64;
                reclaimed.deposits.0 += open.iter().map(|it| it.lamports.0).sum::<u64>();
                reclaimed.fees.0 += fee.0;
            }
            let (seeds, by) = (Vec::from_iter(booked.iter().map(|it| it.seed.clone())), by.clone());
            ledger.run(Lane::Write, move |ledger| ledger.close_accounts(&seeds, &by)).await?;
        }
        reclaimed.in_use = sequence::deposits(&ledger, &cluster).await?;
        Ok(reclaimed)
    }
}

/// Returns once `accounts` are empty, with the fee.
pub(super) async fn close(
    ledger: &AsyncLedger,
    cluster: &Cluster,
    signer: &dyn Signer,
    accounts: &[SequenceAccount],
    by: &Actor,
) -> Result<Lamports> {
    let on_cluster = Vec::from_iter(accounts.iter().map(transfer::cluster_account));
    let signed = cluster.prepare_reclaim(signer.address(), &on_cluster).await?.sign(signer).await?;
    let (signature, fee) =
        (TxSignature::new(signed.signature().to_string()), Lamports(signed.fee()));
    let (stored, by) = (accounts.to_vec(), by.clone());
    let store = move |ledger: &Ledger| ledger.store_reclaim(&signature, &stored, fee, &by);
    ledger.run(Lane::Write, store).await?;

    let seeds = Vec::from_iter(accounts.iter().map(|it| it.seed.as_str()));
    let are_empty = || async {
        let balances = cluster.sequence_balances(signer.address(), &seeds, signed.sent().slot);
        Ok(balances.await?.iter().all(|&lamports| lamports == 0))
    };
    send_until(cluster, signed.bytes(), PATIENCE, are_empty).await.map(|()| fee)
}

/// Sends `bytes` again and again until `has_landed`, for at most `patience`.
pub(super) async fn send_until<F: Future<Output = Result<bool>>>(
    cluster: &Cluster,
    bytes: &[u8],
    patience: Duration,
    has_landed: impl Fn() -> F,
) -> Result<()> {
    let landed = Deadline::after(patience).bound(async {
        for look in 0.. {
            if look % LOOKS_PER_SEND == 0 {
                cluster.send(bytes).await?;
            }
            if has_landed().await? {
                break;
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    });
    landed.await.map_err(|error| error.with_effect(Effect::Unknown))
}
