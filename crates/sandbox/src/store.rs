//! The queries. Nothing is cached: the database is the only state, so processes always agree.

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use solana_sdk::{
    account::Account,
    hash::Hash,
    pubkey::Pubkey,
    signature::Signature,
    transaction::{TransactionError, VersionedTransaction},
};

use crate::{
    SandboxError,
    blocks::{Height, Tip},
    genesis::Genesis,
};

type Result<T> = std::result::Result<T, SandboxError>;

/// What running a transaction came to. Balances are in the order of its account keys.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) error: Option<TransactionError>,
    pub(crate) fee: u64,
    pub(crate) compute_units: u64,
    pub(crate) logs: Vec<String>,
    pub(crate) before: Vec<Balance>,
    pub(crate) after: Vec<Balance>,
}

/// The part of an [`Outcome`] that a status shows, which is far quicker to read.
#[derive(Deserialize)]
pub(crate) struct Status {
    pub(crate) error: Option<TransactionError>,
}

/// What one account holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Balance {
    pub(crate) lamports: u64,
    pub(crate) tokens: Option<Tokens>,
}

/// What a token account holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tokens {
    pub(crate) program: Pubkey,
    pub(crate) mint: Pubkey,
    pub(crate) owner: Pubkey,
    pub(crate) amount: u64,
    pub(crate) decimals: u8,
}

/// A transaction that is in a block, whether it succeeded or failed.
pub(crate) struct Landed<O = Outcome> {
    /// Its place in the cluster's whole history, from 1.
    pub(crate) id: u64,
    pub(crate) signature: Signature,
    pub(crate) height: Height,
    /// In Unix milliseconds.
    pub(crate) landed_at: u64,
    pub(crate) transaction: VersionedTransaction,
    pub(crate) outcome: O,
}

/// A part of an address's history. Both bounds are ids, and exclusive.
pub(crate) struct Page {
    pub(crate) before: u64,
    pub(crate) after: u64,
    pub(crate) newest: Height,
    pub(crate) limit: u64,
}

/// The cluster's tables, inside the caller's database transaction.
pub(crate) struct Store<'a>(pub(crate) &'a Connection);

impl Store<'_> {
    pub(crate) fn put_genesis(&self, genesis: Genesis, tip: Tip) -> Result<()> {
        let row = (genesis.seed, int(genesis.block_ms)?, int(tip.height.0)?, int(tip.began_at)?);
        self.0.execute("INSERT INTO cluster VALUES (?, ?, ?, ?)", row)?;
        Ok(())
    }

    pub(crate) fn genesis(&self) -> Result<Genesis> {
        let read = |row: &Row<'_>| Ok(Genesis { seed: row.get(0)?, block_ms: natural(row, 1)? });
        Ok(self.0.query_row("SELECT seed, block_ms FROM cluster", [], read)?)
    }

    pub(crate) fn tip(&self) -> Result<Tip> {
        let read = |row: &Row<'_>| {
            Ok(Tip { height: Height(natural(row, 0)?), began_at: natural(row, 1)? })
        };
        Ok(self.0.prepare_cached("SELECT height, began_at FROM cluster")?.query_row([], read)?)
    }

    pub(crate) fn put_tip(&self, tip: Tip) -> Result<()> {
        let mut update = self.0.prepare_cached("UPDATE cluster SET height = ?, began_at = ?")?;
        update.execute([int(tip.height.0)?, int(tip.began_at)?])?;
        Ok(())
    }

    pub(crate) fn account(&self, address: &Pubkey) -> Result<Option<Account>> {
        let mut select = self.0.prepare_cached("SELECT account FROM accounts WHERE address = ?")?;
        let bytes: Option<Vec<u8>> =
            select.query_row([address.as_array()], |row| row.get(0)).optional()?;
        Ok(bytes.map(|bytes| bincode::deserialize(&bytes)).transpose()?)
    }

    /// An account without lamports ceases to exist.
    pub(crate) fn put_account(&self, address: &Pubkey, account: &Account) -> Result<()> {
        if account.lamports == 0 {
            let mut delete = self.0.prepare_cached("DELETE FROM accounts WHERE address = ?")?;
            delete.execute([address.as_array()])?;
        } else {
            let mut replace = self.0.prepare_cached("REPLACE INTO accounts VALUES (?, ?)")?;
            replace.execute((address.as_array(), bincode::serialize(account)?))?;
        }
        Ok(())
    }

    pub(crate) fn has_message(&self, message_hash: &Hash) -> Result<bool> {
        let sql = "SELECT 1 FROM transactions WHERE message_hash = ?";
        Ok(self.0.prepare_cached(sql)?.exists([message_hash.to_bytes()])?)
    }

    pub(crate) fn transaction_count(&self) -> Result<u64> {
        let sql = "SELECT coalesce(max(id), 0) FROM transactions";
        Ok(self.0.prepare_cached(sql)?.query_row([], |row| natural(row, 0))?)
    }

    pub(crate) fn append(&self, landed: &Landed, message_hash: &Hash) -> Result<()> {
        let id = int(landed.id)?;
        let sql = "INSERT INTO transactions VALUES (?, ?, ?, ?, ?, ?, ?)";
        self.0.prepare_cached(sql)?.execute(params![
            id,
            landed.signature.as_ref(),
            message_hash.to_bytes(),
            int(landed.height.0)?,
            int(landed.landed_at)?,
            bincode::serialize(&landed.transaction)?,
            serde_json::to_string(&landed.outcome)?,
        ])?;
        let mut mention = self.0.prepare_cached("INSERT INTO mentions VALUES (?, ?)")?;
        for address in landed.transaction.message.static_account_keys() {
            mention.execute((address.as_array(), id))?;
        }
        Ok(())
    }

    pub(crate) fn transaction<O: DeserializeOwned>(
        &self,
        signature: &Signature,
    ) -> Result<Option<Landed<O>>> {
        let mut select = self.0.prepare_cached("SELECT * FROM transactions WHERE signature = ?")?;
        select.query_and_then([signature.as_ref()], landed)?.next().transpose()
    }

    /// The transactions that name `address`, newest first.
    pub(crate) fn history(&self, address: &Pubkey, page: &Page) -> Result<Vec<Landed<Status>>> {
        let mut select = self.0.prepare_cached(
            "SELECT transactions.* FROM mentions JOIN transactions ON id = transaction_id
             WHERE address = ? AND transaction_id < ? AND transaction_id > ? AND height <= ?
             ORDER BY transaction_id DESC LIMIT ?",
        )?;
        let (before, after, newest) = (int(page.before)?, int(page.after)?, int(page.newest.0)?);
        let bounds = (address.as_array(), before, after, newest, int(page.limit)?);
        select.query_and_then(bounds, landed)?.collect()
    }
}

fn landed<O: DeserializeOwned>(row: &Row<'_>) -> Result<Landed<O>> {
    Ok(Landed {
        id: natural(row, 0)?,
        signature: row.get::<_, [u8; 64]>(1)?.into(),
        height: Height(natural(row, 3)?),
        landed_at: natural(row, 4)?,
        transaction: bincode::deserialize(&row.get::<_, Vec<u8>>(5)?)?,
        outcome: serde_json::from_str(&row.get::<_, String>(6)?)?,
    })
}

/// SQLite's integers are signed.
fn int(value: u64) -> Result<i64> {
    i64::try_from(value).map_err(|_| SandboxError::Overflow)
}

fn natural(row: &Row<'_>, column: usize) -> rusqlite::Result<u64> {
    let value: i64 = row.get(column)?;
    u64::try_from(value).map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, value))
}
