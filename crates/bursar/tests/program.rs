//! The built program, run as a newcomer runs it.
#![cfg(test)]

use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

fn bursar(home: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bursar"));
    command.env_clear().env("HOME", home).current_dir(home).args(arguments);
    command
}

#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_demo_runs_whatever_the_users_variables_say() {
    let home = TempDir::new().unwrap();
    let variables = [("BURSAR_NETWORK", "moon"), ("BURSAR_LEDGER", "books.db")];

    let tour = stdout(bursar(home.path(), &["demo"]).envs(variables));
    assert!(tour.contains("POLICY_VIOLATION") && tour.contains("49744.46 USDC"), "{tour}");
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
fn help_shows_no_secret() {
    let home = TempDir::new().unwrap();
    let variables = ["BURSAR_RPC_URL", "BURSAR_WALLET", "BURSAR_LEDGER"].map(|it| (it, "hunter2"));

    let help = stdout(bursar(home.path(), &["serve", "--help"]).envs(variables));
    assert!(help.contains("BURSAR_RPC_URL") && !help.contains("hunter2"), "{help}");
}

#[test]
fn the_users_tools_do_not_make_the_home_folder_a_project() {
    let home = TempDir::new().unwrap();
    let work = home.path().canonicalize().unwrap().join("work");
    std::fs::create_dir_all(home.path().join(".ai/tools")).unwrap();
    std::fs::create_dir(&work).unwrap();

    let summary = stdout(bursar(home.path(), &["check"]).current_dir(&work));
    assert!(summary.contains(work.to_str().unwrap()), "{summary}");
}

#[test]
fn a_closed_stdout_is_not_a_failure() {
    let home = TempDir::new().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);

    stdout(bursar(home.path(), &["init"]).stdout(Stdio::from(writer)));
    assert!(home.path().join(".ai/tools/pay_vendor.yaml").exists());
}

#[test]
fn a_token_is_printed_once_and_a_revocation_that_misses_fails() {
    let home = TempDir::new().unwrap();
    let token = |words: &[&str]| {
        let mut command = bursar(home.path(), &["token"]);
        command.args(words).env("BURSAR_AGENT", "buyer");
        command
    };
    let status = |words: &[&str]| token(words).output().unwrap().status.code();

    let secret = stdout(&mut token(&["issue", "--agent", "buyer"]));
    stdout(&mut token(&["issue", "--approver", "Ada"]));
    assert!(ledger::Token::is_well_formed(secret.trim_end()), "{secret}");
    let list = stdout(&mut token(&["list", "--json"]));
    assert!(list.contains(r#""kind":"approver","name":"ada""#) && list.contains("buyer"), "{list}");
    assert!(!list.contains(secret.trim_end()));

    assert_eq!(status(&["issue"]), Some(2));
    assert_eq!(status(&["issue", "--agent", "a", "--approver", "b"]), Some(2));
    assert_eq!(status(&["revoke"]), Some(2));
    assert_eq!(status(&["revoke", "--agent", "ada"]), Some(1));
    assert_eq!(status(&["revoke", "--approver", "ADA"]), Some(0));
    assert_eq!(status(&["revoke", secret.trim_end()]), Some(0));
    assert!(stdout(&mut token(&["list"])).starts_with("No token"));
}

#[test]
fn a_database_that_is_named_wrongly_is_bad_usage_and_is_not_repeated() {
    let home = TempDir::new().unwrap();
    for ledger in ["host=localhost password=hunter2", "postgres://u:a@hunter2@localhost/books"] {
        let output = bursar(home.path(), &["check", "--ledger", ledger]).output().unwrap();

        assert_eq!(output.status.code(), Some(2));
        assert!(!format!("{output:?}").contains("hunter2"), "{output:?}");
    }
}
