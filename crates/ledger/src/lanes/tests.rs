use std::sync::{Mutex, mpsc};

use policy::Address;
use tempfile::TempDir;

use super::*;
use crate::{Actor, Owner, SystemClock};

#[tokio::test]
async fn a_freeze_and_a_read_pass_the_queued_writes_which_outlive_their_callers() {
    let (folder, owner) =
        (TempDir::new().unwrap(), Owner::new("devnet", Address::from_bytes([1; 32])));
    let ledger = Ledger::open(&folder.path().join("ledger"), owner, Arc::new(SystemClock)).unwrap();
    let (release, held) = mpsc::channel::<()>();
    let (held, (done, mut finished)) =
        (Arc::new(Mutex::new(held)), tokio::sync::mpsc::unbounded_channel());
    for _ in 0..100 {
        let (held, done) = (Arc::clone(&held), done.clone());
        let write = ledger.run(Lane::Write, move |_| {
            held.lock().unwrap().recv().ok();
            done.send(()).unwrap();
            Ok(())
        });
        // It is polled once, and dropped.
        tokio::select! {
            biased;
            _ = write => panic!("a write ended while it was held"),
            () = async {} => {}
        }
    }

    let froze = ledger.run(Lane::Urgent, |it| it.freeze(None, &Actor::new("ops", "root"))).await;
    let freezes = ledger.run(Lane::Read, Ledger::freezes).await;

    assert_eq!((froze.unwrap(), freezes.unwrap().len()), (true, 1));
    drop((release, done));
    let mut writes = 0;
    while finished.recv().await.is_some() {
        writes += 1;
    }
    assert_eq!(writes, 100);
}
