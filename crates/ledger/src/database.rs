//! What the ledger needs of a database. The SQL is in [`tables`](crate::tables), and is the same
//! for all of them.

pub(crate) mod postgres;
mod schema;
mod slot;
pub(crate) mod sqlite;
mod transaction;
mod value;

pub(crate) use self::schema::FORMAT;
pub(crate) use self::transaction::{Access, Database, Transaction};
pub(crate) use self::value::{FromRow, Params, Value};
