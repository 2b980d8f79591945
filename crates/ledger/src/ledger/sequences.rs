//! Reserving sequence accounts, booking their deposits, and taking those back.

use policy::Lamports;
use serde_json::json;

use super::advance::existing;
use crate::error::{Result, StoreError};
use crate::tables::Tables;
use crate::write_tx::WriteTx;
use crate::{
    Actor, BookedAccount, Ledger, LedgerError, Reservation, Seed, Sequence, SequenceAccount,
    Session, SessionId, State, TxSignature,
};

impl Ledger {
    /// Reserves a sequence account on the cluster of `genesis` for a payment that is about to be
    /// signed. If none is free it may start a new sequence, unless `most` are reserved.
    ///
    /// Accounts are taken oldest first, so a copy of the ledger reaches for the same one.
    pub fn reserve_sequence(
        &self,
        id: &SessionId,
        genesis: &str,
        most: u32,
    ) -> Result<Reservation, LedgerError> {
        self.write(|tx| {
            let session = existing(tx, id)?;
            let missing = || StoreError::Inconsistent("there is no key for digests".to_owned());
            let opens = tx.tables.digest_key()?.ok_or_else(missing)?.seed(&session);
            if !session.may_reserve() {
                return Ok(Reservation::Unwanted);
            }
            let mut found = tx.tables.account_for(id, &opens, genesis)?;
            // A rollback or a recovery has closed the one that it had.
            if session.state.is_unsigned()
                && found.as_ref().is_some_and(|it| it.lamports <= 0 && it.seed != opens)
            {
                tx.tables.release_reservation(id)?;
                found = tx.tables.account_for(id, &opens, genesis)?;
            }
            if found.is_none() && tx.tables.count_reserved(genesis)? >= most {
                return Ok(Reservation::Busy);
            }
            if found.as_ref().is_none_or(|it| it.taker.is_none()) {
                let seed = found.as_ref().map_or(&opens, |it| &it.seed);
                tx.tables.reserve(seed, genesis, id, &opens)?;
            }
            let slot = found.as_ref().map_or(0, |it| it.slot);
            let closes = match session.sequence.filter(|_| !session.state.is_unsigned()) {
                Some(signed) => signed.closes,
                None => found.filter(|it| it.seed != opens).and_then(|it| it.open()),
            };
            Ok(Reservation::Granted { closes, slot, opens })
        })
    }

    /// The sequence accounts on the cluster of `genesis`, in the order in which payments take them.
    pub fn sequence_accounts(&self, genesis: &str) -> Result<Vec<BookedAccount>, LedgerError> {
        self.read(|tables| tables.sequence_accounts(genesis))
    }

    /// Keeps the free accounts from payments, and gives all that are to be closed.
    pub fn begin_reclaim(&self, genesis: &str) -> Result<Vec<BookedAccount>, LedgerError> {
        self.write(|tx| {
            tx.tables.mark_reclaimed(genesis)?;
            let accounts = tx.tables.sequence_accounts(genesis)?;
            Ok(accounts.into_iter().filter(|it| it.is_reclaimed).collect())
        })
    }

    /// Records a transaction that closes `accounts`, before it is sent.
    pub fn store_reclaim(
        &self,
        signature: &TxSignature,
        accounts: &[SequenceAccount],
        fee: Lamports,
        by: &Actor,
    ) -> Result<(), LedgerError> {
        self.write(|tx| {
            tx.tables.insert_upkeep(signature)?;
            let facts = json!({"signature": signature, "accounts": accounts, "fee": fee, "by": by});
            tx.audit("reclaim_signed", facts)
        })
    }

    /// Books such a transaction that the cluster has and the ledger lacked. An account whose opening
    /// the ledger lacks too is left below zero.
    pub fn recover_reclaim(
        &self,
        signature: &TxSignature,
        genesis: &str,
        accounts: &[SequenceAccount],
        fee: Lamports,
        by: &Actor,
    ) -> Result<(), LedgerError> {
        self.write(|tx| {
            if tx.tables.has_transaction(signature)? {
                return Ok(());
            }
            tx.tables.insert_upkeep(signature)?;
            for SequenceAccount { seed, lamports } in accounts {
                match tx.tables.sequence_account(seed)? {
                    Some(_) => tx.tables.empty_account(seed)?,
                    None => tx.tables.add_deposit(seed, genesis, -lamports.0.cast_signed(), 0)?,
                }
            }
            let facts = json!({"signature": signature, "accounts": accounts, "fee": fee, "by": by});
            tx.audit("reclaim_recovered", facts)
        })
    }

    /// Books accounts that the cluster shows to be closed, though no payment in the ledger did it.
    pub fn close_accounts(&self, seeds: &[Seed], by: &Actor) -> Result<(), LedgerError> {
        self.write(|tx| {
            seeds.iter().try_for_each(|seed| tx.tables.empty_account(seed))?;
            tx.audit("accounts_closed", json!({"seeds": seeds, "by": by}))
        })
    }
}

impl WriteTx<'_> {
    pub(super) fn has_reserved(self, id: &SessionId, sequence: &Sequence) -> Result<bool> {
        let taker = self.tables.sequence_account(sequence.reserved())?.and_then(|it| it.taker);
        Ok(taker.is_some_and(|(taker, next)| taker == *id && next == sequence.opens.seed))
    }

    /// Keeps the sequence accounts in step with a session's change.
    pub(crate) fn book_sequence(self, before: Option<&Session>, after: &Session) -> Result<()> {
        let (was, is) = (before.and_then(moved), moved(after));
        let has_moved = was.map(|it| it.0) != is.map(|it| it.0);
        if has_moved {
            was.into_iter().try_for_each(|it| book(self.tables, it, -1))?;
            is.into_iter().try_for_each(|it| book(self.tables, it, 1))?;
        }
        match was.filter(|_| after.may_reserve()) {
            Some((sequence, genesis, _)) => {
                let is_free = self.tables.sequence_account(sequence.reserved())?;
                if is_free.is_none_or(|it| it.taker.is_none()) {
                    let next = &sequence.opens.seed;
                    self.tables.reserve(sequence.reserved(), genesis, &after.id, next)?;
                }
                Ok(())
            }
            None if !after.may_reserve()
                && (has_moved || before.is_some_and(Session::may_reserve)) =>
            {
                self.tables.release_reservation(&after.id)
            }
            None => Ok(()),
        }
    }
}

/// A settled payment's sequence, with the genesis hash of its cluster and its slot.
type Moved<'a> = (&'a Sequence, &'a str, u64);

fn moved(session: &Session) -> Option<Moved<'_>> {
    let State::Settled { attempt, landing } = &session.state else { return None };
    Some((session.sequence.as_ref()?, &attempt.genesis, landing.slot))
}

/// With `sign` -1, takes the booking back.
fn book(tables: Tables, (sequence, genesis, slot): Moved, sign: i64) -> Result<()> {
    let closed = sequence.closes.iter().map(|account| (account, -sign));
    closed.chain([(&sequence.opens, sign)]).try_for_each(|(account, sign)| {
        tables.add_deposit(&account.seed, genesis, sign * account.lamports.0.cast_signed(), slot)
    })
}
