//! The ledger is damaged, or somebody has edited it.

use std::fs;

use errors_core::ErrorCode::*;
use rusqlite::Connection;
use serde_json::json;

use super::{AUTHORIZE, PAY};
use crate::scenario::Scenario;

pub(super) fn all() -> Vec<Scenario> {
    vec![
        Scenario::new(StorageError, "the ledger's file is overwritten", PAY, |scene| {
            scene.settle();
            let ledger = scene.ledger();
            let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
            Connection::open(&ledger).unwrap().execute_batch(checkpoint).unwrap();
            fs::write(ledger, "not a database\n".repeat(500)).unwrap();
            scene.fail_to_pay(json!({}))
        })
        // The key did pay, and that can no longer be looked up.
        .has(json!({"effect": "unknown"}))
        .lands(1),
        Scenario::new(StorageError, "the ledger is restored from a backup", PAY, |scene| {
            scene.open();
            let (ledger, checkpoint) = (scene.ledger(), "PRAGMA wal_checkpoint(TRUNCATE)");
            Connection::open(&ledger).unwrap().execute_batch(checkpoint).unwrap();
            let backup = fs::read(&ledger).unwrap();
            scene.settle();
            Connection::open(scene.ledger()).unwrap().execute_batch(checkpoint).unwrap();
            fs::write(ledger, backup).unwrap();
            scene.fail_to_pay(json!({}))
        })
        .has(json!({"effect": "unknown", "details": {"reason": "ledger_behind"}}))
        .lands(1),
        // No run of Bursar leaves this count, so the checked addition to it panics.
        Scenario::new(
            InternalError,
            "an edited record makes a count overflow",
            AUTHORIZE,
            |scene| {
                let session = scene.open();
                let edit = "UPDATE sessions SET record = json_set(plain(record), '$.attempts', ?1)";
                tests::open_database(scene.ledger()).execute(edit, [u32::MAX]).unwrap();
                let error = scene.fail("x402_authorize_transaction", session);
                scene.client().call("x402_query_balance", json!({})).result();
                error
            },
        )
        .has(json!({"effect": "unknown"})),
    ]
}
