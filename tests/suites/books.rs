//! The books as an operator and an auditor use them: the audit log, lists, exports and replays.

mod cluster;
mod exporting;
mod listing;
mod log;
mod purchases;
mod replaying;

use std::path::PathBuf;

use rusqlite::Connection;
use serde_json::{Value, json};
use solana_sdk::hash::hashv;
use solana_sdk::pubkey::Pubkey;
use tests::{Json, Output, Project, payment, stranger};

const POLICY: &str = "limits:
  - {name: budget, max: 500 USDC, window: 24h}
  - {max: 5 SOL}
approvals:
  - {above: 100 USDC, approvers: [ops@example.com]}
";

/// A project that pays one vendor, who is also the contact `vendor@example.com`.
struct Firm {
    project: Project,
    vendor: Pubkey,
}

impl Firm {
    fn new() -> Self {
        let vendor = stranger();
        let policy = format!("{POLICY}contacts: {{vendor@example.com: {vendor}}}\n");
        Self { project: Project::with_policy(&policy), vendor }
    }

    /// Its amount is also its key.
    fn invoice(&self, amount: &str) -> Value {
        payment(amount, self.vendor, amount)
    }

    #[track_caller]
    fn pay(&self, amount: &str) -> Value {
        self.project.call("x402_pay", self.invoice(amount)).result()
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.project.bursar().run(arguments)
    }

    #[track_caller]
    fn json(&self, arguments: &[&str], status: i32) -> Value {
        let output = self.run(&[arguments, &["--json"]].concat()).exits(status);
        serde_json::from_str(&output.stdout).unwrap()
    }

    /// Each line of a command's output, as JSON.
    #[track_caller]
    fn lines(&self, arguments: &[&str]) -> Vec<Value> {
        let output = self.run(arguments).exits(0);
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn head(&self) -> String {
        self.json(&["audit", "verify"], 0)["log"]["head"]["hash"].text().to_owned()
    }

    fn ledger_file(&self) -> PathBuf {
        let mut files = self.project.files("state").into_iter();
        files.find(|file| file.ends_with("ledger.sqlite")).unwrap()
    }

    /// Runs `sql` on the ledger's file, as someone who can write it could.
    fn alter(&self, sql: &str) -> Connection {
        let ledger = tests::open_database(self.ledger_file());
        let unguard = "PRAGMA foreign_keys = OFF; DROP TRIGGER IF EXISTS audit_is_never_changed;
            DROP TRIGGER IF EXISTS audit_is_never_removed";
        ledger.execute_batch(&format!("{unguard}; {sql}")).unwrap();
        ledger
    }

    /// Changes a text wherever the ledger has it, and makes the hashes fit again.
    fn rewrite(&self, from: &str, to: &str) {
        let columns = [
            ("audit", "record"),
            ("sessions", "record"),
            ("sessions", "payee"),
            ("subjects", "subject"),
            ("attempts", "signature"),
        ];
        let edits = columns.map(|(table, column)| {
            format!("UPDATE {table} SET {column} = replace(plain({column}), '{from}', '{to}');")
        });
        let ledger = self.alter(&edits.concat());
        let sql =
            "SELECT seq, json_array(payee, coalesce(record ->> '$.terms.amount.asset.mint', 'SOL'),
                record -> '$.terms.amount.units', agent, NULL)
            FROM sessions WHERE record -> '$.terms.purchase' IS NULL";
        let mut transfers = ledger.prepare(sql).unwrap();
        for row in transfers.query_map([], |row| <(i64, String)>::try_from(row)).unwrap() {
            let (seq, shared) = row.unwrap();
            let sql = "UPDATE sessions SET likeness = ?1 WHERE seq = ?2";
            ledger.execute(sql, (&link("", &shared)[..32], seq)).unwrap();
        }
        let mut select = ledger.prepare("SELECT seq, record FROM audit ORDER BY seq").unwrap();
        let rows = select.query_map([], |row| <(i64, String)>::try_from(row)).unwrap();
        let mut hash = String::new();
        for (seq, record) in rows.collect::<Result<Vec<_>, _>>().unwrap() {
            hash = link(&hash, &record);
            ledger.execute("UPDATE audit SET hash = ?1 WHERE seq = ?2", (&hash, seq)).unwrap();
        }
        ledger.execute("UPDATE ledger SET audit_hash = ?1", [&hash]).unwrap();
    }
}

/// The chain's rule as the manual gives it.
fn link(previous: &str, record: &str) -> String {
    let digest = hashv(&[previous.as_bytes(), record.as_bytes()]).to_bytes();
    digest.map(|byte| format!("{byte:02x}")).concat()
}

#[test]
fn reading_books_that_do_not_exist_starts_none() {
    let firm = Firm::new();

    firm.run(&["audit", "verify", "--cluster"]).exits(0).says(&["no ledger"]);
    firm.run(&["audit", "verify", "--head", &"a".repeat(64)]).exits(1).says(&["no ledger"]);
    assert_eq!(firm.run(&["audit", "export"]).exits(0).stdout, "");
    firm.json(&["payments", "list"], 0).assert_has(json!({"payments": [], "next_cursor": null}));
    assert_eq!(firm.run(&["payments", "export"]).exits(0).stdout.lines().count(), 1);
    firm.run(&["payments", "show", "sess_0"]).exits(1).says(&["no session `sess_0`"]);
    firm.json(&["policy", "replay", ".ai/policy.yaml"], 0).assert_has(json!({"judged": 0}));
    assert_eq!(firm.project.files("state"), [""; 0].map(PathBuf::from));
}

#[test]
fn a_ledger_that_was_lost_is_not_taken_for_an_empty_one() {
    let firm = Firm::new();
    firm.pay("1 USDC");
    std::fs::remove_file(firm.ledger_file()).unwrap();

    for command in [["audit", "verify"], ["audit", "export"], ["payments", "export"]] {
        let output = firm.run(&command).exits(1);
        output.says(&["its file is missing"]);
        assert_eq!(output.stdout, "");
    }
}
