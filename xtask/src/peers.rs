//! The outside programs that the interop suites and the benchmark talk to. Each is fetched or
//! built when missing.

mod installed;

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

pub(crate) use self::installed::{
    chromium, nginx, node_22, pgbouncer, postgres, rocksdb, softhsm, vault,
};
use crate::workspace::{Workspace, cargo};

const OLDEST_NODE: u32 = 20;
const TOOLBOX_VERSION: &str = "1.15.0";

/// Builds the Surfpool launcher, and returns its path.
pub(crate) fn surfnode(workspace: &Workspace) -> Result<PathBuf> {
    launcher(workspace, "surfnode", &[])
}

/// Builds the Agave launcher against the RocksDB in the folder `rocksdb`, and returns its path.
pub(crate) fn agavenode(workspace: &Workspace, rocksdb: &Path) -> Result<PathBuf> {
    let sh = &workspace.sh;
    require(sh, &["clang", "--version"], "Clang", "clang libclang-dev", "llvm")?;
    require(
        sh,
        &["protoc", "--version"],
        "protoc",
        "protobuf-compiler libprotobuf-dev",
        "protobuf",
    )?;
    launcher(workspace, "agavenode", &[("ROCKSDB_LIB_DIR", rocksdb)])
}

/// Builds the package `tests/{name}` with the variables in `env`.
fn launcher(workspace: &Workspace, name: &str, env: &[(&str, &Path)]) -> Result<PathBuf> {
    let sh = &workspace.sh;
    let target = cache()?.join(format!("{name}-target"));
    let binary = target.join("debug").join(name);
    let _here = sh.push_dir(Path::new("tests").join(name));
    let mut sources = sh.read_dir("src")?;
    sources.extend(["Cargo.toml", "Cargo.lock"].map(PathBuf::from));
    unless_fresh(sh, &binary, &sources, || {
        require(sh, &["pkg-config", "--version"], "pkg-config", "pkg-config", "pkgconf")?;
        require(sh, &["pkg-config", "--exists", "openssl"], "OpenSSL", "libssl-dev", "openssl")?;
        eprintln!("Building {name} in {}. The first time takes minutes.", target.display());
        let build = cargo(sh).args(["build", "--locked", "--target-dir"]).arg(&target);
        Ok(build.env("OPENSSL_NO_VENDOR", "1").envs(env.iter().copied()).run()?)
    })?;
    Ok(binary)
}

/// Installs the locked npm packages of the shell's working folder.
pub(crate) fn npm_packages(sh: &Shell) -> Result<()> {
    let version = require(sh, &["node", "--version"], "Node.js", "nodejs", "node")?;
    ensure!(
        major(&version)? >= OLDEST_NODE,
        "Node.js {version} is too old. Install a newer one with `nvm install {OLDEST_NODE}`."
    );
    require(sh, &["npm", "--version"], "npm", "npm", "node")?;
    let downloads = cache()?.join("npm");
    for folder in [".", "mpp", "pay"].map(Path::new) {
        let sources = ["package.json", "package-lock.json"].map(|file| folder.join(file));
        unless_fresh(sh, &folder.join("node_modules/.package-lock.json"), &sources, || {
            let _inside = sh.push_dir(folder);
            Ok(cmd!(sh, "npm ci --ignore-scripts --prefer-offline --cache {downloads}").run()?)
        })?;
    }
    Ok(())
}

/// The first number of what `node --version` prints.
fn major(version: &str) -> Result<u32> {
    Ok(version.trim_start_matches('v').split('.').next().unwrap_or_default().parse()?)
}

/// Makes the virtual environment `name` with the packages in `requirements`, and returns its Python.
pub(crate) fn python(sh: &Shell, name: &str, requirements: &Path) -> Result<PathBuf> {
    let environment = cache()?.join(name);
    let python = environment.join("bin/python");
    unless_fresh(sh, &python, &[requirements.to_owned()], || {
        require(sh, &["python3", "-c", "import ensurepip"], "Python", "python3-venv", "python")?;
        cmd!(sh, "python3 -m venv --clear {environment}").run()?;
        Ok(cmd!(sh, "{python} -m pip install --quiet --requirement {requirements}").run()?)
    })?;
    Ok(python)
}

/// MCP Toolbox itself, without the Python script that its package puts in front.
pub(crate) fn toolbox(sh: &Shell) -> Result<PathBuf> {
    let folder = cache()?.join(format!("toolbox-{TOOLBOX_VERSION}"));
    let program = folder.join("toolbox_server/bin/toolbox");
    unless_fresh(sh, &program, &[], || {
        let package = format!("toolbox-server=={TOOLBOX_VERSION}");
        Ok(cmd!(sh, "python3 -m pip install --quiet --upgrade --target {folder} {package}")
            .run()?)
    })?;
    Ok(program)
}

/// The folder outside the checkout where downloads and builds are kept.
fn cache() -> Result<PathBuf> {
    let named = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = named("BURSAR_CACHE_DIR")
        .or_else(|| Some(named("XDG_CACHE_HOME")?.join("bursar")))
        .or_else(|| Some(env::home_dir()?.join(".cache/bursar")))
        .context("There is no home folder for the cache. Set BURSAR_CACHE_DIR.")?;
    fs::create_dir_all(&folder).with_context(|| format!("Cannot create {}", folder.display()))?;
    Ok(folder.canonicalize()?)
}

/// Runs `make`, unless `product` was made from sources with this content. Content is compared, not
/// times, because every file of a fresh clone is new.
fn unless_fresh(
    sh: &Shell,
    product: &Path,
    sources: &[PathBuf],
    make: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    for source in sources {
        hasher.write(&sh.read_binary_file(source)?);
    }
    let (stamp, digest) = (product.with_extension("stamp"), hasher.finish().to_string());
    if sh.path_exists(product) && sh.read_file(&stamp).is_ok_and(|found| found == digest) {
        return Ok(());
    }
    sh.remove_path(&stamp)?;
    make()?;
    Ok(sh.write_file(stamp, digest)?)
}

/// Returns what `probe` prints, or fails with the command that installs `what`.
fn require(sh: &Shell, probe: &[&str], what: &str, apt: &str, brew: &str) -> Result<String> {
    let (program, arguments) = probe.split_first().context("an empty probe")?;
    cmd!(sh, "{program} {arguments...}").read().ok().with_context(|| missing(what, apt, brew))
}

fn missing(what: &str, apt: &str, brew: &str) -> String {
    format!(
        "{what} is missing. Install it with `sudo apt-get install {apt}` (Debian, Ubuntu) or \
         `brew install {brew}` (macOS)."
    )
}
