//! Handing the books over to a new wallet.

use std::sync::Arc;

use errors_core::{ErrorCode, Fix, ToolChainError};
use policy::{Address, Timestamp};
use serde_json::{Value, json};

use crate::error::{Result, StoreError};
use crate::write_tx::WriteTx;
use crate::{Actor, DigestKey, FormerWallet, Ledger, LedgerError, Owner, State, TxSignature};

impl Ledger {
    /// Stops all opening and signing until the books have gone to `to`. With the ledger's own
    /// wallet as `to`, it calls a rotation off.
    pub fn begin_rotation(&self, to: Address, by: &Actor) -> Result<(), LedgerError> {
        self.write(|tx| {
            let is_rotating = to != self.owner.wallet;
            if !is_rotating && !tx.tables.is_rotating()? {
                return Ok(());
            }
            tx.tables.set_rotating(is_rotating)?;
            let event = if is_rotating { "rotation_begun" } else { "rotation_called_off" };
            tx.audit(event, json!({"from": self.owner.wallet, "to": to, "by": by}))
        })
    }

    /// Makes `to` the ledger's wallet, with `key` for its digests, and gives a handle for it. From
    /// then on no handle of the old wallet writes. `None`, with nothing changed, while a transaction
    /// of the old wallet's can still land or be undone.
    pub fn finish_rotation(
        &self,
        to: Address,
        key: &DigestKey,
        by: &Actor,
    ) -> Result<Option<Self>, LedgerError> {
        self.write(|tx| {
            let is_signed = |it: &crate::Session| matches!(it.state, State::Submitted { .. });
            if tx.tables.live_sessions()?.iter().any(is_signed)
                || !tx.tables.unfinalized()?.is_empty()
            {
                return Ok(None);
            }
            let (wallet, digest_key) = (self.owner.wallet, tx.tables.digest_key()?);
            let seeds = tx.tables.take_sequence_accounts()?;
            let mut former = tx.tables.former_wallets()?;
            former.push(FormerWallet {
                wallet,
                until: tx.now,
                digest_key,
                seeds,
                is_announced: false,
            });
            tx.tables.set_former_wallets(&former)?;
            tx.tables.set_wallet(to)?;
            tx.tables.set_digest_key(key)?;
            tx.tables.set_rotating(false)?;
            tx.audit("rotated", json!({"from": wallet, "to": to, "by": by}))?;
            let owner = Arc::new(Owner::new(&self.owner.network, to));
            Ok(Some(Self { owner, batch: None, ..self.clone() }))
        })
    }

    /// The wallets that these books belonged to, the first first.
    pub fn former_wallets(&self) -> Result<Vec<FormerWallet>, LedgerError> {
        self.read(|tables| tables.former_wallets())
    }

    /// Notes that the cluster shows these books to have been taken over from `wallet`, at `until`.
    /// A ledger that was lost learns of that wallet in this way.
    pub fn note_announced(
        &self,
        wallet: Address,
        digest_key: Option<&DigestKey>,
        until: Option<Timestamp>,
    ) -> Result<(), LedgerError> {
        self.write(|tx| {
            let mut former = tx.tables.former_wallets()?;
            match former.iter_mut().find(|it| it.wallet == wallet) {
                Some(known) => known.is_announced = true,
                None => {
                    let (until, digest_key) = (until.unwrap_or(tx.now), digest_key.cloned());
                    former.push(FormerWallet {
                        wallet,
                        until,
                        digest_key,
                        seeds: Vec::new(),
                        is_announced: true,
                    });
                    former.sort_by_key(|it| it.until);
                }
            }
            tx.tables.set_former_wallets(&former)
        })
    }

    /// Records a transaction of a rotation, with these `facts`, before it is sent.
    pub fn store_rotation_step(
        &self,
        signature: &TxSignature,
        facts: &Value,
    ) -> Result<(), LedgerError> {
        self.write(|tx| {
            tx.tables.insert_upkeep(signature)?;
            tx.audit("rotation_signed", json!({"signature": signature, "step": facts}))
        })
    }
}

impl WriteTx<'_> {
    pub(super) fn check_not_rotating(self) -> Result<()> {
        const FIX: &str = "Run `bursar wallet rotate` again to finish it. To call it off, name the \
                           present key after --to.";
        if !self.tables.is_rotating()? {
            return Ok(());
        }
        let error =
            ToolChainError::new(ErrorCode::InvalidWallet, "The wallet's key is being replaced")
                .with_detail("wallet_path", Value::Null)
                .with_detail("reason", "rotating")
                .with_extension(Fix::Text(FIX))
                .with_hint(
                    "Repeat the call once the operator has finished `bursar wallet rotate`.",
                );
        Err(StoreError::Policy(error))
    }

    pub(super) fn check_owner(self, owner: &Owner) -> Result<()> {
        match self.tables.wallet()? {
            wallet if wallet == owner.wallet.to_string() => Ok(()),
            wallet => Err(StoreError::Rotated(wallet)),
        }
    }
}
