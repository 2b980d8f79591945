//! The wallet's sequence accounts.

use super::Tables;
use crate::error::Result;
use crate::{BookedAccount, Seed, SessionId};

/// In `taker`, for an account whose deposit is being taken back. No session has it as its id.
const RECLAIMED: &str = "reclaimed";
const ACCOUNTS: &str = "SELECT seed, lamports, slot, taker, next FROM sequence_accounts";

type Row = (String, i64, i64, Option<String>, Option<String>);

fn account((seed, lamports, slot, taker, next): Row) -> BookedAccount {
    BookedAccount {
        seed: Seed::new(seed),
        lamports,
        slot: slot.cast_unsigned(),
        is_reclaimed: taker.as_deref() == Some(RECLAIMED),
        taker: taker.map(SessionId::new).zip(next.map(Seed::new)),
    }
}

impl Tables<'_> {
    /// Those of one cluster, in the order in which payments take them.
    pub(crate) fn sequence_accounts(self, genesis: &str) -> Result<Vec<BookedAccount>> {
        let sql = format!("{ACCOUNTS} WHERE genesis = ?1 ORDER BY slot, seed");
        Ok(self.all(&sql, [genesis])?.into_iter().map(account).collect())
    }

    pub(crate) fn sequence_account(self, seed: &Seed) -> Result<Option<BookedAccount>> {
        Ok(self.first(&format!("{ACCOUNTS} WHERE seed = ?1"), [seed.as_str()])?.map(account))
    }

    /// The account that `taker` has reserved, or else the first that is free.
    pub(crate) fn account_for(
        self,
        taker: &SessionId,
        next: &Seed,
        genesis: &str,
    ) -> Result<Option<BookedAccount>> {
        let sql = format!(
            "{ACCOUNTS} WHERE genesis = ?3
               AND (taker = ?1 OR (taker IS NULL AND lamports > 0 AND seed <> ?2))
             ORDER BY taker NULLS LAST, slot, seed LIMIT 1"
        );
        Ok(self.first(&sql, [taker.as_str(), next.as_str(), genesis])?.map(account))
    }

    /// How many payments have reserved one.
    pub(crate) fn count_reserved(self, genesis: &str) -> Result<u32> {
        let sql = "SELECT count(next) FROM sequence_accounts WHERE genesis = ?1";
        Ok(self.first(sql, [genesis])?.unwrap_or(0))
    }

    pub(crate) fn reserve(
        self,
        seed: &Seed,
        genesis: &str,
        taker: &SessionId,
        next: &Seed,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO sequence_accounts VALUES (?1, 0, 0, ?2, ?3, ?4)
             ON CONFLICT (seed) DO UPDATE SET genesis = ?2, taker = ?3, next = ?4",
            [seed.as_str(), genesis, taker.as_str(), next.as_str()],
        )
    }

    /// Frees what `taker` has reserved, and forgets the accounts that are closed and free.
    pub(crate) fn release_reservation(self, taker: &SessionId) -> Result<()> {
        let sql = "UPDATE sequence_accounts SET taker = NULL, next = NULL WHERE taker = ?1";
        self.execute(sql, [taker.as_str()])?;
        self.execute("DELETE FROM sequence_accounts WHERE lamports = 0 AND taker IS NULL", ())
    }

    /// Sums give the same result in any order, so payments need not be booked in theirs.
    pub(crate) fn add_deposit(
        self,
        seed: &Seed,
        genesis: &str,
        lamports: i64,
        slot: u64,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO sequence_accounts VALUES (?1, ?2, ?3, ?4, NULL, NULL)
             ON CONFLICT (seed) DO UPDATE SET slot = ?3, genesis = ?4, lamports = ?2 +
               CASE WHEN sequence_accounts.genesis = ?4 THEN sequence_accounts.lamports ELSE 0 END",
            (seed.as_str(), lamports, slot.cast_signed(), genesis),
        )
    }

    /// Keeps every free account from payments.
    pub(crate) fn mark_reclaimed(self, genesis: &str) -> Result<()> {
        let sql = "UPDATE sequence_accounts SET taker = ?2
             WHERE genesis = ?1 AND taker IS NULL AND lamports > 0";
        self.execute(sql, [genesis, RECLAIMED])
    }

    /// Books the account as closed. A payment that has reserved it keeps it.
    /// Forgets them all, and gives their seeds.
    pub(crate) fn take_sequence_accounts(self) -> Result<Vec<Seed>> {
        let seeds =
            self.all::<String>("SELECT seed FROM sequence_accounts WHERE lamports > 0", ())?;
        self.execute("DELETE FROM sequence_accounts", ())?;
        Ok(seeds.into_iter().map(Seed::new).collect())
    }

    pub(crate) fn empty_account(self, seed: &Seed) -> Result<()> {
        self.execute("UPDATE sequence_accounts SET lamports = 0 WHERE seed = ?1", [seed.as_str()])?;
        let sql = "DELETE FROM sequence_accounts WHERE seed = ?1 AND next IS NULL";
        self.execute(sql, [seed.as_str()])
    }
}
