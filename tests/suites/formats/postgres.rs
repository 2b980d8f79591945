//! The fixtures' rows in PostgreSQL, in the tables that their own migrations make.
//!
//! The interop suite `postgres-ledger` runs these. `BURSAR_TEST_POSTGRES` is the URL of a database,
//! and `INTEROP_POSTGRES` the folder of PostgreSQL's programs.

use std::env;
use std::process::Command;

use rusqlite::types::ValueRef;

use super::*;

/// A schema of its own.
struct Schema(String);

impl Schema {
    /// The schema with the fixture's ledger, and a project that has no other.
    fn restore(fixture: &Fixture) -> (Self, Site) {
        let mut site = fixture.restore();
        let schema = Self(format!("fixture_{}", site.id()));
        let mut script = format!("CREATE SCHEMA {};\n", schema.0);
        for path in fixture.json(SCHEMAS).as_object().unwrap().keys() {
            if path.contains("/migrations/postgres/") {
                script += &fs::read_to_string(checkout().join(path)).unwrap();
            }
        }
        script += &format!("UPDATE bursar_format SET format = {};\n", site.format_of(LEDGER));
        script += &rows(&site.database(LEDGER));
        let script = site.project.write("ledger.sql", script);
        schema.run("psql", &["-X", "--set=ON_ERROR_STOP=1", "--file", script.to_str().unwrap()]);
        fs::remove_file(site.path(LEDGER)).unwrap();
        site.bursar = site.bursar.flag("--ledger", schema.url());
        (schema, site)
    }

    fn url(&self) -> String {
        let database = env::var("BURSAR_TEST_POSTGRES").expect("BURSAR_TEST_POSTGRES");
        format!("{database}?options=-csearch_path%3D{}", self.0)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let folder = PathBuf::from(env::var_os("INTEROP_POSTGRES").expect("INTEROP_POSTGRES"));
        let mut command = Command::new(folder.join(program));
        let output = command.args(arguments).args(["--dbname", &self.url()]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Without the commands for `psql`, which hold a random key.
    fn dump(&self) -> Vec<String> {
        let dump = self.run("pg_dump", &["--schema", &self.0]);
        dump.lines().filter(|line| !line.starts_with('\\')).map(str::to_owned).collect()
    }
}

/// Both databases have the same columns in the same order.
fn rows(ledger: &Connection) -> String {
    let mut script = String::new();
    for table in tables(ledger) {
        let columns = Vec::from_iter(columns(ledger, &table).iter().map(|it| plain(it).to_owned()));
        let sql = format!("SELECT {} FROM {table}", columns.join(", "));
        let mut statement = ledger.prepare(&sql).unwrap();
        let (width, mut rows) = (statement.column_count(), statement.raw_query());
        while let Some(row) = rows.next().unwrap() {
            let values = Vec::from_iter((0..width).map(|at| literal(row.get_ref_unwrap(at))));
            script += &format!("INSERT INTO {table} VALUES ({});\n", values.join(", "));
        }
    }
    for table in ["sessions", "journal"] {
        let counter = format!("pg_get_serial_sequence('{table}', 'seq')");
        script += &format!("SELECT setval({counter}, max(seq)) FROM {table};\n");
    }
    script
}

fn literal(value: ValueRef) -> String {
    match value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Text(_) => format!("'{}'", value.as_str().unwrap().replace('\'', "''")),
        ValueRef::Blob(bytes) => format!("'\\x{}'", hex(bytes)),
        number => number.as_i64().unwrap().to_string(),
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_fixture_opens_whole() {
    for fixture in Fixture::all() {
        let ((_, site), notes) = (Schema::restore(&fixture), fixture.json(NOTES));
        opening::reads_back(&site, &notes);
        opening::remembers(&site, &notes);
        opening::goes_on(&site, &notes);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_ledger_is_refused_untouched() {
    let (schema, site) = Schema::restore(&Fixture::current());
    schema.run("psql", &["-X", "--command", "UPDATE bursar_format SET format = 99"]);
    let before = schema.dump();

    newer::assert_refused(&site, "format 99", &[&["freeze"], &["payments", "list"]]);

    assert!(before.iter().any(|line| line.contains("INV-1042")));
    assert_eq!(schema.dump(), before);
}
