//! Running the binary, cut off from the environment of whoever runs the tests.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Answer, Client};

/// A way to run `bursar`. It inherits only `PATH`, and its home is a temporary folder.
#[derive(Clone, Debug)]
pub struct Bursar {
    root: PathBuf,
    folder: PathBuf,
    flags: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
}

/// What a finished process left.
#[derive(Debug)]
pub struct Output {
    /// The exit status, or `None` after a signal.
    pub status: Option<i32>,
    /// All that it wrote to stdout.
    pub stdout: String,
    /// All that it wrote to stderr.
    pub stderr: String,
}

impl Output {
    /// Fails the test unless the process ended with `status`.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Fails the test unless each of `words` is on stdout or stderr.
    #[track_caller]
    pub fn says(&self, words: &[&str]) {
        let all = format!("{}{}", self.stdout, self.stderr);
        for word in words {
            assert!(all.contains(word), "`{word}` is not in:\n{all}");
        }
    }
}

impl Bursar {
    pub(crate) fn new(root: &Path) -> Self {
        let mut variables = vec![("HOME".into(), root.join("home").into())];
        variables.extend(env::var_os("PATH").map(|path| ("PATH".into(), path)));
        Self { root: root.into(), folder: root.join("project"), flags: Vec::new(), variables }
    }

    /// Adds a flag that follows the subcommand.
    #[must_use]
    pub fn flag(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.flags.extend([name.into(), value.as_ref().into()]);
        self
    }

    /// Sets an environment variable.
    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    /// Sets the working folder.
    #[must_use]
    pub fn inside(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    /// Runs a subcommand to its end, with no stdin.
    pub fn run(&self, arguments: &[&str]) -> Output {
        let output = self.command(arguments).output().expect("bursar starts");
        Output {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).expect("stdout is UTF-8"),
            stderr: String::from_utf8(output.stderr).expect("stderr is UTF-8"),
        }
    }

    /// Runs `bursar call`, and checks that its exit status agrees with its answer.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Answer {
        let output = self.run(&["call", tool, &arguments.to_string()]);
        assert!(!output.stdout.is_empty(), "no answer: {output:?}");
        let answer = Answer::check(&output.stdout, &self.root);
        output.exits(i32::from(!answer.is_success()));
        answer
    }

    /// Starts `bursar serve`, and connects to it.
    pub fn serve(&self) -> Client {
        Client::connect(self.command(&["serve"]), &self.root)
    }

    /// As [`Self::serve`], under the limits that these arguments of `ulimit` set.
    pub fn serve_under(&self, ulimit: &str) -> Client {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!(r#"ulimit {ulimit} && exec "$@""#), "sh"]).arg(binary());
        shell.arg("serve").args(&self.flags).current_dir(&self.folder);
        shell.env_clear().envs(self.variables.iter().cloned());
        Client::connect(shell, &self.root)
    }

    /// Starts `bursar serve`, and speaks to it in MCP 2026-07-28, which has no handshake.
    pub fn serve_stateless(&self) -> Client {
        Client::discover(self.command(&["serve"]), &self.root)
    }

    /// The process, not yet started, for a test that needs its pipes or its id.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.args(arguments).args(&self.flags).current_dir(&self.folder);
        command.env_clear().envs(self.variables.iter().cloned());
        command
    }
}

/// Cargo puts a test in `deps`, one folder below the binaries of the same profile.
fn binary() -> PathBuf {
    let test = env::current_exe().expect("the test's own path");
    let profile = test.ancestors().nth(2).expect("a target folder");
    let binary = profile.join("bursar").with_extension(env::consts::EXE_EXTENSION);
    assert!(binary.exists(), "{} is not built. Run `cargo xtask test`.", binary.display());
    binary
}
