//! One connection, on which writers that are waiting for each other share a commit.
//!
//! A writer that finishes while another is waiting leaves the transaction open, and the next one
//! carries on inside it, behind a savepoint. The last commits for all, and none returns before
//! that. So each write is still whole and on disk when it is answered, and a burst of them costs
//! one sync.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rusqlite::{Connection, ffi};

use super::commit_fault;
use crate::database::Access;
use crate::error::{DatabaseErrorKind, Result, StoreError};

/// Other processes wait while a group is open, and so does its first member.
const LARGEST_GROUP: usize = 32;

pub(super) struct Line {
    state: Mutex<State>,
    /// The writers that are certain to take a [`Turn`] yet.
    waiting: AtomicUsize,
    largest_group: usize,
}

struct State {
    connection: Connection,
    /// Present while the open transaction holds finished writes.
    group: Option<Group>,
}

#[derive(Default)]
struct Group {
    members: usize,
    ending: Arc<OnceLock<Ending>>,
}

#[derive(Clone, Copy)]
enum Ending {
    Kept,
    /// Nothing was kept, because a write after these took the whole transaction down.
    Undone,
    CommitFailed(ffi::Error),
}

/// One caller's time on the connection. What it wrote is undone, unless it [keeps](Self::keep) it.
pub(super) struct Turn<'a> {
    line: &'a Line,
    state: MutexGuard<'a, State>,
    is_kept: bool,
}

impl Line {
    /// Nobody may read on this one: they would see writes that are not yet on disk.
    pub(super) fn for_writers(connection: Connection) -> Self {
        Self { largest_group: LARGEST_GROUP, ..Self::new(connection) }
    }

    /// On this one each turn is a transaction of its own.
    pub(super) fn new(connection: Connection) -> Self {
        let state = Mutex::new(State { connection, group: None });
        Self { state, waiting: AtomicUsize::new(0), largest_group: 1 }
    }

    pub(super) fn begin(&self, access: Access) -> Result<Turn<'_>> {
        self.waiting.fetch_add(1, Ordering::SeqCst);
        // A panic undoes its writes as it unwinds, so the connection is still sound.
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.waiting.fetch_sub(1, Ordering::SeqCst);
        let turn = Turn { line: self, state, is_kept: false };
        turn.run(match (&turn.state.group, access) {
            (Some(_), _) => "SAVEPOINT turn",
            (None, Access::Write) => "BEGIN IMMEDIATE",
            (None, Access::Read | Access::Browse) => "BEGIN",
        })?;
        Ok(turn)
    }
}

impl Turn<'_> {
    pub(super) fn connection(&self) -> &Connection {
        &self.state.connection
    }

    /// Returns once what was written is on disk.
    pub(super) fn keep(mut self) -> Result<()> {
        if self.state.group.is_some() {
            self.run("RELEASE turn")?;
        }
        let group = self.state.group.get_or_insert_default();
        group.members += 1;
        let ending = Arc::clone(&group.ending);
        self.is_kept = true;
        drop(self);
        match *ending.wait() {
            Ending::Kept => Ok(()),
            Ending::Undone => {
                let cause =
                    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_ABORT), None);
                Err(StoreError::Database(DatabaseErrorKind::Undone, cause.into()))
            }
            Ending::CommitFailed(code) => {
                Err(commit_fault(rusqlite::Error::SqliteFailure(code, None)))
            }
        }
    }

    fn run(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection().prepare_cached(sql)?.execute([]).map(drop)
    }

    /// How the group ends, or `None` if it is left for the next writer.
    fn conclude(&self, group: &Group) -> Option<Ending> {
        let undo_own = || self.run("ROLLBACK TO turn").and_then(|()| self.run("RELEASE turn"));
        // After some errors, such as a full disk, SQLite has rolled back all of it.
        if !self.is_kept && undo_own().is_err() {
            return Some(Ending::Undone);
        }
        // A turn that fails ends its group, so that a run of them cannot keep it open.
        let has_room = self.is_kept && group.members < self.line.largest_group;
        if has_room && self.line.waiting.load(Ordering::SeqCst) > 0 {
            return None;
        }
        Some(match self.run("COMMIT") {
            Ok(()) => Ending::Kept,
            Err(error) => Ending::CommitFailed(
                error.sqlite_error().copied().unwrap_or(ffi::Error::new(ffi::SQLITE_ERROR)),
            ),
        })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some(group) = &self.state.group {
            let Some(ending) = self.conclude(group) else { return };
            group.ending.set(ending).ok();
            self.state.group = None;
        }
        if !self.connection().is_autocommit() {
            // If even this fails, the next transaction cannot begin, and says why.
            self.run("ROLLBACK").ok();
        }
    }
}

#[cfg(test)]
mod tests;
