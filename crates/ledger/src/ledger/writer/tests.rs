use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use errors_core::{Effect, ErrorCode};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use policy::Address;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::{Actor, Lane, Owner, SystemClock};

type Write = BoxFuture<'static, Result<(), ToolChainError>>;

/// A ledger whose lock another process holds until [`Self::release`].
struct Locked {
    ledger: Ledger,
    other: rusqlite::Connection,
    _folder: TempDir,
}

impl Locked {
    fn new() -> Self {
        let (folder, owner) =
            (TempDir::new().unwrap(), Owner::new("devnet", Address::from_bytes([1; 32])));
        let path = folder.path().join("ledger");
        let ledger = Ledger::open(&path, owner, Arc::new(SystemClock)).unwrap();
        let other = rusqlite::Connection::open(path).unwrap();
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        Self { ledger, other, _folder: folder }
    }

    /// It is in the queue when this returns.
    fn queue(
        &self,
        lane: Lane,
        work: impl Fn(&Ledger) -> Result<(), LedgerError> + Send + 'static,
    ) -> Write {
        let ledger = self.ledger.clone();
        let mut write = async move { ledger.run(lane, work).await }.boxed();
        assert!(write.as_mut().now_or_never().is_none());
        write
    }

    fn note(&self, event: &'static str) -> Write {
        self.queue(Lane::Write, move |ledger| ledger.audit(event, json!({})))
    }

    /// The code of each write that fails.
    async fn release(&self, writes: impl IntoIterator<Item = Write>) -> Vec<Option<ErrorCode>> {
        self.other.execute_batch("COMMIT").unwrap();
        join_all(writes).await.into_iter().map(|it| it.err().map(|error| error.code)).collect()
    }

    fn events(&self) -> Vec<String> {
        self.ledger.verify().unwrap();
        self.ledger.audit_records(0, 999).unwrap().into_iter().map(|it| it.event).collect()
    }
}

#[tokio::test]
async fn a_freeze_and_a_read_pass_the_queued_writes_which_outlive_their_callers() {
    let locked = Locked::new();
    (0..200).for_each(|_| drop(locked.note("dropped")));
    let last = locked.note("last");
    let freeze = locked.queue(Lane::Urgent, |it| it.freeze(None, &Actor::new("a", "a")).map(drop));

    assert_eq!(locked.ledger.run(Lane::Read, Ledger::freezes).await.unwrap(), []);
    assert_eq!(locked.release([last, freeze]).await, [None, None]);

    let events = locked.events();
    assert_eq!((events.len(), &*events[0], &*events[201]), (202, "frozen", "last"));
}

#[tokio::test]
async fn writes_that_wait_share_a_commit_and_nobody_reads_them_before_it() {
    let locked = Locked::new();
    let (outside, seen) = (locked.ledger.clone(), Arc::new(AtomicU32::new(u32::MAX)));
    let counted = Arc::clone(&seen);
    let first = locked.note("first");
    let second = locked.queue(Lane::Write, move |inside| {
        let count = |ledger: &Ledger| u32::try_from(ledger.audit_records(0, 9).unwrap().len());
        counted.store(10 * count(inside).unwrap() + count(&outside).unwrap(), Ordering::SeqCst);
        Ok(())
    });

    assert_eq!(locked.release([first, second]).await, [None, None]);
    assert_eq!(seen.load(Ordering::SeqCst), 10);
}

#[tokio::test]
async fn a_write_that_fails_or_panics_half_way_takes_only_itself_back() {
    let half = |ledger: &Ledger, end: fn() -> Result<()>| {
        ledger.write(|tx| tx.audit("half", json!({})).and_then(|()| end()))
    };
    let locked = Locked::new();
    let writes = [
        locked.note("before"),
        locked.queue(Lane::Write, move |it| half(it, || Err(StoreError::Foreign))),
        locked.note("between"),
        locked.queue(Lane::Write, move |it| half(it, || panic!("half-way"))),
        locked.note("after"),
    ];

    let (failed, panicked) = (Some(ErrorCode::StorageError), Some(ErrorCode::InternalError));
    assert_eq!(locked.release(writes).await, [None, failed, None, panicked, None]);
    assert_eq!(locked.events(), ["before", "between", "after"]);
}

#[tokio::test]
async fn a_write_whose_caller_gives_up_while_its_batch_is_open_is_undone() {
    let locked = Locked::new();
    let gone = Arc::new(AtomicBool::new(false));
    let is_gone = Arc::clone(&gone);
    let abandoned = locked.queue(Lane::Write, move |ledger| {
        let is_gone = Arc::clone(&is_gone);
        ledger.unless(move || is_gone.load(Ordering::SeqCst)).audit("abandoned", json!({}))
    });
    let later = locked.queue(Lane::Write, move |ledger| {
        gone.store(true, Ordering::SeqCst);
        ledger.audit("later", json!({}))
    });

    assert_eq!(locked.release([abandoned, later]).await, [Some(ErrorCode::StorageError), None]);
    assert_eq!(locked.events(), ["later"]);
}

#[tokio::test]
async fn a_commit_that_is_not_confirmed_is_unknown_to_all_and_is_not_made_again() {
    let locked = Locked::new();
    let sql = "CREATE TABLE strays (token TEXT REFERENCES tokens DEFERRABLE INITIALLY DEFERRED);
        CREATE TRIGGER stray AFTER INSERT ON audit WHEN new.seq = 2
        BEGIN INSERT INTO strays VALUES ('absent'); END; COMMIT; BEGIN IMMEDIATE";
    locked.other.execute_batch(sql).unwrap();
    let writes = [locked.note("first"), locked.note("second")];

    locked.other.execute_batch("COMMIT").unwrap();

    for ending in join_all(writes).await {
        assert_eq!(ending.unwrap_err().effect, Effect::Unknown);
    }
    assert_eq!(locked.events(), [""; 0]);
}
