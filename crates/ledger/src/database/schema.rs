//! Bringing a database to today's format, and making it one owner's.

use std::collections::BTreeMap;

use policy::Subject;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::transaction::Transaction;
use super::value::{FromRow, Params};
use crate::error::{Result, StoreError};
use crate::{AuditRecord, FormerWallet, Owner, Session, Spend, search, spend};

/// Format `n` is made by a database's first `n` migrations. One that is released is never edited.
pub(crate) const FORMAT: u32 = 2;

/// Fails for a later release's format.
pub(super) fn is_current(format: u32) -> Result<bool> {
    if format > FORMAT {
        return Err(StoreError::TooNew { found: format, known: FORMAT });
    }
    Ok(format == FORMAT)
}

/// Gives `run` the `migrations` that a ledger of `format` lacks.
pub(super) fn migrate(
    transaction: &dyn Transaction,
    format: u32,
    migrations: [&str; FORMAT as usize],
    run: impl Fn(&str) -> Result<()>,
) -> Result<()> {
    is_current(format)?;
    migrations.into_iter().skip(format as usize).try_for_each(run)?;
    if format == 1 {
        rewrite_budget_keys::<Session>(transaction, "sessions", "record")?;
        rewrite_budget_keys::<Subject>(transaction, "journal", "subject")?;
        index_sessions(transaction)?;
    }
    Ok(())
}

/// A budget's key is given today's spelling as it is read, so reading and writing is all it takes.
fn rewrite_budget_keys<T: Serialize + DeserializeOwned>(
    transaction: &dyn Transaction,
    table: &str,
    column: &str,
) -> Result<()> {
    let find =
        format!(r#"SELECT seq, {column} FROM {table} WHERE {column} LIKE '%"exceeding":["%'"#);
    let update = format!("UPDATE {table} SET {column} = ?2 WHERE seq = ?1");
    for row in transaction.query(&find, &[])? {
        let (seq, text): (i64, String) = FromRow::from_row(row)?;
        // A damaged row stays as it is, for `audit verify` to name.
        if let Ok(record) = serde_json::from_str::<T>(&text) {
            transaction.execute(&update, &(seq, serde_json::to_string(&record)?).values())?;
        }
    }
    Ok(())
}

/// Fills what lists and charts read, and no rule does: the words, the spend and the times of failures.
fn index_sessions(transaction: &dyn Transaction) -> Result<()> {
    let (mut paid, mut failed) = (BTreeMap::<_, u128>::new(), Vec::new());
    transaction.scan("SELECT seq, record FROM sessions ORDER BY seq", &[], &mut |row| {
        let (seq, record): (i64, String) = FromRow::from_row(row)?;
        let Ok(session) = serde_json::from_str::<Session>(&record) else { return Ok(true) };
        for word in search::words_of(&session) {
            transaction.insert("words", &(seq / search::BLOCK, word, seq).values())?;
        }
        if let Some((meter, Spend { at, agent, units })) = spend::of(&session) {
            *paid.entry((at, meter.to_string(), agent.to_string())).or_default() += units;
        }
        if session.has_failed() {
            failed.push((session.id, session.state.status()));
        }
        Ok(true)
    })?;
    for ((at, meter, agent), units) in paid {
        transaction.insert("spend", &(at, meter, agent, units.to_string()).values())?;
    }
    for (id, status) in failed {
        let rows = transaction
            .query("SELECT record FROM audit WHERE session_id = ?1", &[id.as_str()].values())?;
        let mut records = rows.into_iter().filter_map(|row| {
            serde_json::from_str::<AuditRecord>(&String::from_row(row).ok()?).ok()
        });
        let at = records.find(|it| it.event == status.as_str()).map(|it| it.at);
        let sql = "UPDATE sessions SET failed_at = coalesce(?2, created_at) WHERE id = ?1";
        transaction.execute(sql, &(id.as_str(), at).values())?;
    }
    Ok(())
}

/// Gives a new ledger to `owner`, and refuses one that is another's.
pub(super) fn claim(transaction: &dyn Transaction, owner: &Owner) -> Result<()> {
    let ours = (owner.network.clone(), owner.wallet.to_string());
    match transaction.query("SELECT network, wallet FROM ledger", &[])?.pop() {
        None => {
            let sql = "INSERT INTO ledger (only_row, network, wallet, clock) VALUES (1, ?1, ?2, 0)";
            transaction.execute(sql, &ours.values())
        }
        Some(row) => match <(String, String)>::from_row(row)? {
            found if found == ours => Ok(()),
            (network, wallet) if network == ours.0 && was_wallet(transaction, owner)? => {
                Err(StoreError::Rotated(wallet))
            }
            (network, wallet) => Err(StoreError::WrongOwner {
                found: format!("{wallet} on {network}"),
                expected: owner.to_string(),
            }),
        },
    }
}

fn was_wallet(transaction: &dyn Transaction, owner: &Owner) -> Result<bool> {
    let sql = "SELECT value FROM wallet_state WHERE name = 'former_wallets'";
    let Some(row) = transaction.query(sql, &[])?.pop() else { return Ok(false) };
    let former: Vec<FormerWallet> = serde_json::from_str(&String::from_row(row)?)?;
    Ok(former.iter().any(|it| it.wallet == owner.wallet))
}
