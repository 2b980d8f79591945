//! A PostgreSQL server on loopback, with its default settings, which are durable.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::Programs;

/// PostgreSQL refuses to run as root, so root runs it as this user.
const NOBODY: u32 = 65534;

/// It is stopped when this is dropped.
pub(crate) struct Postgres {
    folder: TempDir,
    programs: PathBuf,
    port: u16,
}

impl Postgres {
    pub(crate) fn start(programs: &Programs) -> Result<Self> {
        let folder = TempDir::new()?;
        if folder.path().metadata()?.uid() == 0 {
            chown(folder.path(), Some(NOBODY), Some(NOBODY))?;
        }
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let server = Self { folder, programs: programs.postgres.clone(), port };
        server.run("initdb", &["--username=bench", "--encoding=UTF8", "--no-locale"])?;
        let options = format!("--options=-p {port} -h 127.0.0.1 -k ''");
        server.run("pg_ctl", &["start", "--wait", "--log=server.log", &options])?;
        Ok(server)
    }

    /// Makes an empty database, and gives its URL.
    pub(crate) fn database(&self, name: &str) -> Result<String> {
        let url = |name| format!("postgres://bench@127.0.0.1:{}/{name}", self.port);
        self.sql(&url("postgres"), &format!("CREATE DATABASE {name}"))?;
        Ok(url(name))
    }

    pub(crate) fn sql(&self, url: &str, statements: &str) -> Result<()> {
        self.run("psql", &["--no-psqlrc", "--dbname", url, "--command", statements])
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let (folder, owner) = (self.folder.path(), self.folder.path().metadata()?);
        let mut command = Command::new(self.programs.join(program));
        command.args(arguments).current_dir(folder).env("PGDATA", "data").env("HOME", folder);
        let output = command.uid(owner.uid()).gid(owner.gid()).output()?;
        ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "--mode=immediate"]).ok();
    }
}
