//! Refusing to sign for a ledger that is behind the cluster.
//!
//! A ledger that was restored, lost or copied lacks payments, so it would pay their keys again and
//! count nothing of them. Before a payment is opened or signed, the wallet's newest transactions
//! are compared with the ledger, on every endpoint that answers. Sequence accounts show the same
//! with no history: a ledger that is behind finds one of its own closed.

mod missing;
mod search;
mod takeover;

use std::sync::atomic::Ordering;

use errors_core::{Effect, ErrorCode, Fix, Result, ToolChainError};
use ledger::{DigestKey, Lane, Ledger};
use tokio::time::Instant;
use wallet::Cluster;

pub(crate) use self::missing::Missing;
pub(crate) use self::search::Search;
pub(crate) use self::takeover::Takeover;
use crate::async_ledger::AsyncLedger;
use crate::history_check::Checked;
use crate::payments::PAYMENTS_AT_ONCE;
use crate::{Payments, sequence};

/// The ledger notes how far it has been compared once a comparison has had so much to list.
const WORTH_NOTING: usize = 8;
/// Until one has so much, the ledger waits for an endpoint that is down or behind to show its list.
const TOO_MUCH_TO_REPEAT: usize = 256;

/// Marks the error of a ledger that is behind the cluster.
#[derive(Debug)]
#[non_exhaustive]
pub struct LedgerBehind;

impl Payments {
    /// Fails if the wallet has made a payment that `ledger` lacks.
    pub(crate) async fn check_current(
        &self,
        ledger: &AsyncLedger,
        cluster: &Cluster,
    ) -> Result<()> {
        let (check, asked) = (&*self.history, Instant::now());
        let under_way = PAYMENTS_AT_ONCE - self.places.available_permits();
        let is_busy = under_way > 1;
        if is_busy && check.is_recent(1) {
            return Ok(());
        }
        let _turn = match check.turn.try_lock() {
            Ok(turn) => turn,
            // Another payment is making the next one, and the rest need not stand still.
            Err(_) if is_busy && check.is_recent(2) => return Ok(()),
            Err(_) => {
                let turn = check.turn.lock().await;
                let serves = |last: &Checked| {
                    last.began > asked || (last.ended > asked && (is_busy || last.outcome.is_err()))
                };
                if let Some(last) = check.last().filter(serves) {
                    return last.outcome;
                }
                turn
            }
        };
        let began = Instant::now();
        let outcome = Box::pin(self.compare(ledger, cluster, under_way)).await;
        check.note(Checked { began, ended: Instant::now(), outcome: outcome.clone() });
        outcome
    }

    async fn compare(
        &self,
        ledger: &AsyncLedger,
        cluster: &Cluster,
        under_way: usize,
    ) -> Result<()> {
        let genesis = cluster.genesis().await?.to_string();
        let ours = genesis.clone();
        let state = move |it: &Ledger| {
            Ok((it.compared_slot(&ours)?, it.digest_key()?, it.is_recovering()?))
        };
        let (since, key, is_recovering) = ledger.run(Lane::Read, state).await?;
        self.history.note_digest_key(ledger.wallet(), key.clone());
        if is_recovering {
            return Err(behind("its recovery has not finished"));
        }
        let search = Search {
            payments: self,
            ledger,
            cluster,
            genesis: &genesis,
            wallet: ledger.wallet(),
            former_key: None,
        };
        let expected = self.history.listed.load(Ordering::SeqCst).max(under_way.saturating_sub(1));
        let found = search.since(since, expected).await.map_err(unlisted)?;
        self.history.listed.store(found.listed, Ordering::SeqCst);
        if !found.missing.is_empty() {
            return Err(behind("the wallet has made a payment that is not in it"));
        }
        if !self.history.has_accounts.load(Ordering::SeqCst) {
            if !sequence::unexplained(ledger, cluster, &genesis).await?.is_empty() {
                return Err(behind("a payment that is not in it has used a sequence account"));
            }
            self.history.has_accounts.store(true, Ordering::SeqCst);
        }
        // Without a key it may be of format 1, and then `since` is not stored yet.
        let is_worth_it = found.listed >= WORTH_NOTING || found.fetched > 0 || key.is_none();
        let compared = match found.listed {
            TOO_MUCH_TO_REPEAT.. => found.newest_slots.iter().max(),
            _ => found.newest_slots.iter().min(),
        };
        if let Some(&Some(slot)) = compared.filter(|_| is_worth_it) {
            let note = move |it: &Ledger| it.set_compared_slot(&genesis, slot);
            ledger.run(Lane::Write, note).await?;
        }
        Ok(())
    }

    /// The key of the digests that transactions carry. The signer is asked for it once.
    pub(crate) async fn digest_key(&self, ledger: &AsyncLedger) -> Result<DigestKey> {
        if let Some(key) = self.history.digest_key(ledger.wallet()) {
            return Ok(key);
        }
        if let Some(key) = ledger.run(Lane::Read, Ledger::digest_key).await? {
            return Ok(key);
        }
        let signer = self.resources.signer().await?;
        let signature = wallet::verified(&*signer, ledger.wallet(), DigestKey::MESSAGE).await?;
        let key = DigestKey::from_signature(signature.as_ref());
        ledger.run(Lane::Write, move |ledger| ledger.store_digest_key(&key)).await
    }
}

/// Whether a comparison failed because the endpoints refuse to list the wallet's transactions.
pub(crate) fn is_unlisted(error: &ToolChainError) -> bool {
    error.code == ErrorCode::RpcError && !error.retryable
}

/// Adds what such a refusal means.
fn unlisted(error: ToolChainError) -> ToolChainError {
    const FIX: &str = "List an endpoint that serves `getSignaturesForAddress` and `getTransaction` \
                       under `rpc`.";
    if !is_unlisted(&error) || error.extension::<Fix>().is_some() {
        return error;
    }
    error.with_extension(Fix::Text(FIX)).with_hint(
        "Nothing was signed, because only the wallet's history shows that the ledger has every \
         payment. Ask the operator to add an RPC endpoint that serves history.",
    )
}

/// Its effect is unknown, since the payment that the ledger lacks may be the very one asked for.
pub(crate) fn behind(reason: &str) -> ToolChainError {
    const FIX: &str = "It was restored, lost, or copied to a second machine. Stop every other copy, \
                       then run `bursar ledger recover`, which books the missing payments.";
    let message = format!("The ledger is behind the cluster: {reason}");
    ToolChainError::new(ErrorCode::StorageError, message)
        .with_effect(Effect::Unknown)
        .with_detail("reason", "ledger_behind")
        .with_extension(LedgerBehind)
        .with_extension(Fix::Text(FIX))
        .with_hint(
            "This call signed nothing, but an earlier one may have paid. Ask the operator to run \
             `bursar ledger recover`, then repeat the call with the same idempotency key.",
        )
}
