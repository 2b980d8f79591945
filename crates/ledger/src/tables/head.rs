//! The one row of the table `ledger`.

use super::Tables;
use super::cache::Head;
use crate::database::FORMAT;
use crate::error::{Result, StoreError};
use crate::{AuditHead, DigestKey};
use policy::{Address, Timestamp};

impl Tables<'_> {
    /// The latest time that any write has used.
    pub(crate) fn latest_time(self) -> Result<Timestamp> {
        self.head(|head| head.clock)
    }

    pub(crate) fn set_time(self, now: Timestamp) -> Result<()> {
        self.head(|head| (head.clock, head.is_changed) = (now, true))
    }

    pub(crate) fn audit_head(self) -> Result<AuditHead> {
        self.head(|head| head.audit.clone())
    }

    /// Fails if a later release has migrated the ledger since this process opened it.
    pub(crate) fn moved_to(self) -> Result<Option<String>> {
        match self.0.database.format_and_move()? {
            (found, _) if found > FORMAT => Err(StoreError::TooNew { found, known: FORMAT }),
            (_, moved_to) => Ok(moved_to),
        }
    }

    pub(crate) fn wallet(self) -> Result<String> {
        self.head(|head| head.wallet.clone())
    }

    /// The new wallet's history has yet to be compared with the ledger.
    pub(crate) fn set_wallet(self, wallet: Address) -> Result<()> {
        self.head(|head| head.wallet = wallet.to_string())?;
        self.execute("DELETE FROM wallet_state WHERE name LIKE 'compared %'", ())?;
        self.execute("UPDATE ledger SET wallet = ?1", [wallet.to_string()])
    }

    pub(crate) fn retire(self, moved_to: &str) -> Result<()> {
        self.execute("UPDATE ledger SET moved_to = ?1", [moved_to])
    }

    pub(super) fn head<T>(self, with: impl FnOnce(&mut Head) -> T) -> Result<T> {
        let cached = self.cache().head.take();
        let head = cached.map_or_else(|| self.read_head(), Ok)?;
        Ok(with(self.cache().head.insert(head)))
    }

    fn read_head(self) -> Result<Head> {
        let sql = "SELECT clock, audit_seq, audit_hash, (SELECT max(seq) FROM journal),
               (SELECT max(seq) FROM sessions), (SELECT min(due_at) FROM sessions WHERE due_at IS NOT NULL),
               (SELECT value FROM wallet_state WHERE name = 'digest_key'), (SELECT min(digest) FROM recovered),
               wallet, (SELECT value FROM wallet_state WHERE name = 'rotating')
             FROM ledger";
        type Number = Option<i64>;
        type Text = Option<String>;
        let (
            clock,
            records,
            hash,
            last_entry,
            last_session,
            next_due,
            digest_key,
            recovered,
            wallet,
            rotating,
        ) = self
            .first::<(_, _, _, Number, Number, Number, Text, Text, _, Text)>(sql, ())?
            .ok_or(StoreError::Foreign)?;
        Ok(Head {
            clock,
            audit: AuditHead { records, hash },
            is_changed: false,
            last_session: last_session.unwrap_or(0),
            last_entry: last_entry.unwrap_or(0),
            next_due: Timestamp::from_millis(next_due.unwrap_or(i64::MAX)),
            digest_key: digest_key.map(DigestKey),
            has_recovered: recovered.is_some(),
            wallet,
            is_rotating: rotating.as_deref() == Some("true"),
        })
    }

    pub(super) fn flush_head(self) -> Result<()> {
        let changed = self.cache().head.take().filter(|head| head.is_changed);
        let Some(Head { clock, audit, .. }) = changed else { return Ok(()) };
        let sql =
            "UPDATE ledger SET clock = ?1, audit_seq = ?2, audit_hash = ?3 WHERE only_row = 1";
        self.execute(sql, (clock, audit.records, audit.hash))
    }
}
