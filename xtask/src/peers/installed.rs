//! Finding the servers and modules that come from a package manager.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::{cache, major, missing, require};

const SOFTHSM_FOLDERS: [&str; 4] =
    ["/usr/lib", "/usr/lib64", "/usr/local/lib", "/opt/homebrew/lib"];

/// The folder of `initdb` and `pg_ctl`. Debian keeps them off the `PATH`.
pub(crate) fn postgres(sh: &Shell) -> Result<PathBuf> {
    let debian = sh.read_dir("/usr/lib/postgresql").unwrap_or_default();
    (debian.iter().rev().map(|version| version.join("bin")))
        .chain(path())
        .find(|folder| folder.join("initdb").exists())
        .with_context(|| missing("PostgreSQL", "postgresql", "postgresql"))
}

pub(crate) fn pgbouncer() -> Result<PathBuf> {
    daemon("pgbouncer").with_context(|| missing("PgBouncer", "pgbouncer", "pgbouncer"))
}

pub(crate) fn nginx() -> Result<PathBuf> {
    daemon("nginx").with_context(|| missing("nginx", "nginx", "nginx"))
}

/// Debian keeps these where only root's `PATH` leads.
fn daemon(name: &str) -> Option<PathBuf> {
    on_path(name).or_else(|| Some(Path::new("/usr/sbin").join(name)).filter(|it| it.exists()))
}

/// SoftHSM's PKCS#11 module.
pub(crate) fn softhsm(sh: &Shell) -> Result<PathBuf> {
    require(sh, &["softhsm2-util", "--version"], "SoftHSM", "softhsm2", "softhsm")?;
    (SOFTHSM_FOLDERS.iter().map(|folder| Path::new(folder).join("softhsm/libsofthsm2.so")))
        .find(|module| module.exists())
        .with_context(|| missing("SoftHSM's module", "softhsm2", "softhsm"))
}

pub(crate) fn chromium() -> Result<PathBuf> {
    let found = ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(on_path);
    found.with_context(|| missing("Chromium", "chromium", "chromium"))
}

pub(crate) fn vault(sh: &Shell) -> Result<PathBuf> {
    on_path("vault").map_or_else(|| from_conda_forge(sh, "vault", "bin/vault", "vault"), Ok)
}

/// A Node.js that is new enough for the MCP conformance suite.
pub(crate) fn node_22(sh: &Shell) -> Result<PathBuf> {
    match on_path("node") {
        Some(node) if major(&cmd!(sh, "{node} --version").read()?)? >= 22 => Ok(node),
        _ => from_conda_forge(sh, "node", "bin/node", "nodejs=22"),
    }
}

/// The folder of the RocksDB library that Agave needs, which would take long to compile.
pub(crate) fn rocksdb(sh: &Shell) -> Result<PathBuf> {
    from_conda_forge(sh, "rocksdb", "lib", "rocksdb=10.9.1=*_default")
}

/// Installs `package` in the cache under `name`, and returns the path of `part` of it.
fn from_conda_forge(sh: &Shell, name: &str, part: &str, package: &str) -> Result<PathBuf> {
    let prefix = cache()?.join(format!("conda-{name}"));
    let installed = prefix.join(part);
    if !installed.exists() {
        let micromamba = on_path("micromamba").with_context(|| {
            format!(
                "`{package}` is missing. Put it on the PATH, or install micromamba (`brew install \
                 micromamba`, or see mamba.readthedocs.io), which is then used to fetch it."
            )
        })?;
        let channel = ["--override-channels", "--channel", "conda-forge"];
        cmd!(sh, "{micromamba} create --yes --quiet --prefix {prefix} {channel...} {package}")
            .run()?;
    }
    Ok(installed)
}

fn on_path(program: &str) -> Option<PathBuf> {
    path().into_iter().map(|folder| folder.join(program)).find(|file| file.is_file())
}

fn path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}
