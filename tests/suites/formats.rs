//! What a release has stored keeps opening, and what a later one has stored is left alone.
//!
//! Each folder of `tests/fixtures` is one project's state, as the binary once wrote it.

#![cfg(unix)]

mod making;
mod newer;
mod opening;
mod pinning;
mod postgres;
mod readings;

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::Value;
use solana_sdk::hash::hash;
use tests::{Bursar, Project};

const LEDGER: &str = "ledger.sqlite";
const SANDBOX: &str = "sandbox.db";
const TRUST: &str = "trust.json";
/// What the binary said of the state, and what a test must know to use it.
const NOTES: &str = "notes.json";
/// The digest of each file of SQL, as it was released.
const SCHEMAS: &str = "schemas.json";
/// Stands for the project's folder in the record of trust.
const PROJECT: &str = "{project}";

/// The folder of one fixture.
struct Fixture(PathBuf);

/// A project with state, and the way to run the binary on it.
struct Site {
    project: Project,
    bursar: Bursar,
}

impl Fixture {
    fn all() -> Vec<Self> {
        let folders = fs::read_dir(fixtures()).unwrap().map(|entry| Self(entry.unwrap().path()));
        let all = Vec::from_iter(folders);
        assert!(!all.is_empty(), "there is no fixture");
        all
    }

    /// The one with the formats that the binary writes today.
    fn current() -> Self {
        let site = Site::new();
        site.run(&["trust", "--yes"]);
        let name = site.formats();
        let fixture = Self(fixtures().join(&name));
        assert!(fixture.0.exists(), "`{name}` has no fixture: run `cargo xtask fixture`");
        fixture
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.0.join(name)).unwrap()).unwrap()
    }

    /// Puts a copy where the binary looks for a new project's state.
    fn restore(&self) -> Site {
        let (site, notes) = (Site::new(), self.json(NOTES));
        for (name, text) in notes["files"].as_object().unwrap() {
            site.project.write(&format!("project/{name}"), text.as_str().unwrap());
        }
        for name in [LEDGER, SANDBOX] {
            site.project.write(&site.place(name), fs::read(self.0.join(name)).unwrap());
        }
        let trust = fs::read_to_string(self.0.join(TRUST)).unwrap();
        site.project.write(&site.place(TRUST), trust.replace(PROJECT, &site.root()));
        let wallet = notes["wallet"].as_str().unwrap();
        site.project.write(&format!("state/trust/wallets/{wallet}"), "");
        site
    }
}

impl Site {
    fn new() -> Self {
        let project = Project::new();
        Self { bursar: project.bursar(), project }
    }

    fn root(&self) -> String {
        self.project.path("project").canonicalize().unwrap().to_str().unwrap().to_owned()
    }

    /// The project's name in the state folder, which is a stored format too.
    fn id(&self) -> String {
        sha256(self.root())[..24].to_owned()
    }

    fn place(&self, name: &str) -> String {
        match name {
            TRUST => format!("state/trust/projects/{}", self.id()),
            _ => format!("state/sandboxes/{}/{name}", self.id()),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.project.path(self.place(name))
    }

    fn database(&self, name: &str) -> Connection {
        tests::open_database(self.path(name))
    }

    fn trust(&self) -> Value {
        serde_json::from_str(&self.project.read(&self.place(TRUST))).unwrap()
    }

    fn format_of(&self, name: &str) -> u32 {
        match name {
            TRUST => self.trust()["format"].as_u64().unwrap().try_into().unwrap(),
            _ => self.database(name).query_row("PRAGMA user_version", [], |it| it.get(0)).unwrap(),
        }
    }

    /// The name of a fixture of this state.
    fn formats(&self) -> String {
        let [ledger, sandbox, trust] = [LEDGER, SANDBOX, TRUST].map(|name| self.format_of(name));
        format!("ledger{ledger}-sandbox{sandbox}-trust{trust}")
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        self.bursar.run(arguments).exits(0).stdout.trim().to_owned()
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    fn lines(&self, arguments: &[&str]) -> Value {
        let text = self.run(arguments);
        text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
    }
}

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn fixtures() -> PathBuf {
    checkout().join("tests/fixtures")
}

/// In hex.
fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&hash(bytes.as_ref()).to_bytes())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first column of each row, which must be text.
fn texts(database: &Connection, sql: &str) -> Vec<String> {
    let mut statement = database.prepare(sql).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Each table after those that it refers to.
fn tables(database: &Connection) -> Vec<String> {
    texts(
        database,
        "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name <> 'sessions', rowid",
    )
}

/// What reads `column` as it was written.
fn plain(column: &str) -> &str {
    match column {
        "record" => "plain(record)",
        "signed" => "decompressed(signed)",
        _ => column,
    }
}

fn columns(database: &Connection, table: &str) -> Vec<String> {
    texts(database, &format!("SELECT name FROM pragma_table_info('{table}')"))
}
