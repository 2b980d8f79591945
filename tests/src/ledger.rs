//! Looking into a SQLite file that the binary wrote, as `docs/internals/formats.md` describes it.

use std::path::Path;

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;

const DICTIONARY: &[u8] = include_bytes!("../../crates/ledger/src/database/sqlite/dictionary.bin");

/// A connection on which `plain(record)` is a record's text, whether or not it is compressed, and
/// `decompressed(signed)` is an attempt's bytes.
pub fn open_database(path: impl AsRef<Path>) -> Connection {
    let connection = Connection::open(path).expect("the database opens");
    let defined = connection.create_scalar_function("plain", 1, FunctionFlags::default(), |call| {
        let ValueRef::Blob(stored) = call.get_raw(0) else { return call.get::<String>(0) };
        Ok(String::from_utf8(decompressed(stored)).expect("a record is text"))
    });
    defined.expect("the function is defined");
    let defined =
        connection.create_scalar_function("decompressed", 1, FunctionFlags::default(), |call| {
            Ok(decompressed(&call.get::<Vec<u8>>(0)?))
        });
    defined.expect("the function is defined");
    connection
}

fn decompressed(stored: &[u8]) -> Vec<u8> {
    lz4_flex::block::decompress_size_prepended_with_dict(stored, DICTIONARY).expect("it is whole")
}

/// The bytes of a file, followed by the text of its compressed records if it is a ledger.
pub fn stored_bytes(path: impl AsRef<Path>) -> Vec<u8> {
    let mut bytes = std::fs::read(&path).expect("the file can be read");
    // SQLite's header has the application's id here.
    if bytes.get(68..72) == Some(b"BRSR") {
        let sql = "SELECT coalesce(group_concat(plain(record)), '')
            FROM (SELECT record FROM sessions UNION ALL SELECT record FROM audit)";
        let records = open_database(path).query_row(sql, [], |row| row.get::<_, String>(0));
        bytes.extend(records.expect("the records can be read").bytes());
    }
    bytes
}
