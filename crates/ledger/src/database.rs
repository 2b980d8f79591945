//! What the ledger needs of a database. The SQL is in [`tables`](crate::tables), and is the same
//! for all of them.

pub(crate) mod postgres;
pub(crate) mod sqlite;
mod value;

use policy::Timestamp;

pub(crate) use self::value::{FromRow, Params, Value};
use crate::error::{Result, StoreError};
use crate::{Clock, Owner, SystemClock};

/// Format `n` is made by a database's first `n` migrations. One that is released is never edited.
pub(crate) const FORMAT: u32 = 2;

pub(crate) type Row = Vec<Value<'static>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// To one consistent view.
    Read,
    /// As `Read`, for what may be slow: one at a time, and apart from all other access.
    Browse,
    /// Alone among all processes.
    Write,
}

pub(crate) trait Database: Send + Sync {
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction + '_>>;

    fn is_in_memory(&self) -> bool {
        false
    }
}

/// It is rolled back if it is dropped. Parameters are written `?1`, `?2` and so on.
pub(crate) trait Transaction {
    /// How many rows the statement changed.
    fn execute(&self, sql: &str, params: &[Value]) -> Result<u64>;

    /// Streams rows to `visit` for as long as it returns true. `visit` may ask other things.
    fn scan(
        &self,
        sql: &str,
        params: &[Value],
        visit: &mut dyn FnMut(Row) -> Result<bool>,
    ) -> Result<()>;

    /// Every row, for a question that has few.
    fn query(&self, sql: &str, params: &[Value]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.scan(sql, params, &mut |row| {
            rows.push(row);
            Ok(true)
        })?;
        Ok(rows)
    }

    /// The ledger's format, and where it was moved if it was. Every transaction asks this.
    fn format_and_move(&self) -> Result<(u32, Option<String>)>;

    /// The time on the machine that keeps the data.
    fn now(&self) -> Result<Timestamp> {
        Ok(SystemClock.now())
    }

    /// What was written is on disk when this returns.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// The migrations that a ledger of `format` lacks.
fn missing<'a>(all: &'a [&'a str; FORMAT as usize], format: u32) -> Result<&'a [&'a str]> {
    all.get(format as usize..).ok_or(StoreError::TooNew { found: format, known: FORMAT })
}

/// Gives a new ledger to `owner`, and refuses one that is another's.
fn claim(transaction: &dyn Transaction, owner: &Owner) -> Result<()> {
    let ours = (owner.network.clone(), owner.wallet.to_string());
    match transaction.query("SELECT network, wallet FROM ledger", &[])?.pop() {
        None => {
            let sql = "INSERT INTO ledger (only_row, network, wallet, clock) VALUES (1, ?1, ?2, 0)";
            transaction.execute(sql, &ours.values()).map(drop)
        }
        Some(row) => match <(String, String)>::from_row(row)? {
            found if found == ours => Ok(()),
            (network, wallet) => Err(StoreError::WrongOwner {
                found: format!("{wallet} on {network}"),
                expected: owner.to_string(),
            }),
        },
    }
}
