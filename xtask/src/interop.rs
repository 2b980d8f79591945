//! `cargo xtask interop`: the suites in `tests/interop`, which need outside programs.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::peers;
use crate::python_client::Installed;
use crate::workspace::Workspace;

pub(crate) fn run(workspace: &Workspace, filter: Option<&str>) -> Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(workspace.root().join("tests/interop"));

    // The quick steps come first, so that their failures do not wait for the long builds.
    peers::npm_packages(&sh)?;
    sh.remove_path("dist")?;
    cmd!(sh, "npm run --silent build").run()?;
    cmd!(sh, "npm run --silent lint").run()?;
    let python = peers::python(&sh, "venv", Path::new("python/requirements.txt"))?;
    cmd!(sh, "{python} -m ruff check python").run()?;
    cmd!(sh, "{python} -m ruff format --check python").run()?;
    cmd!(sh, "{python} -m mypy --strict --exclude sellers python").run()?;
    let (mpp, x402) = (python_seller(&sh, "mpp")?, python_seller(&sh, "x402")?);
    let suites = suites(&sh, filter.unwrap_or_default())?;
    let needs_client = suites.iter().any(|suite| suite.ends_with("python.test.js"));
    let client = needs_client.then(|| Installed::after_checks(workspace, &python)).transpose()?;

    let (agave, suites): (Vec<_>, Vec<_>) =
        suites.iter().partition(|it| it.ends_with("agave.test.js"));

    let mut programs = vec![
        ("INTEROP_PYTHON", python),
        ("INTEROP_PYTHON_MPP", mpp),
        ("INTEROP_PYTHON_X402", x402),
        ("INTEROP_POSTGRES", peers::postgres(&sh)?),
        ("INTEROP_PGBOUNCER", peers::pgbouncer()?),
        ("INTEROP_NGINX", peers::nginx()?),
        ("INTEROP_SOFTHSM", peers::softhsm(&sh)?),
        ("INTEROP_CHROMIUM", peers::chromium()?),
        ("INTEROP_VAULT", peers::vault(&sh)?),
        ("INTEROP_NODE22", peers::node_22(&sh)?),
        ("INTEROP_SURFNODE", peers::surfnode(workspace)?),
        ("INTEROP_BURSAR", workspace.build()?),
        ("INTEROP_BLACK_BOX_TESTS", workspace.unit_tests("black_box")?),
        ("INTEROP_LEDGER_TESTS", workspace.unit_tests("ledger")?),
        ("INTEROP_WALLET_TESTS", workspace.unit_tests("wallet")?),
    ];
    programs.extend(client.as_ref().map(|client| ("INTEROP_PYTHON_CLIENT", client.python())));
    let node = ["node", "--enable-source-maps", "--test", "--test-reporter=spec"];
    if !suites.is_empty() {
        cmd!(sh, "env {node...} {suites...}").envs(programs.clone()).run()?;
    }
    if !agave.is_empty() {
        let rocksdb = peers::rocksdb(&sh)?;
        programs.extend([
            ("INTEROP_AGAVENODE", peers::agavenode(workspace, &rocksdb)?),
            ("INTEROP_ROCKSDB", rocksdb),
            ("INTEROP_SANDBOX_TESTS", workspace.unit_tests("sandbox")?),
        ]);
        let isolated = own_network(&sh);
        cmd!(sh, "env {isolated...} {node...} {agave...}").envs(programs).run()?;
    }
    Ok(())
}

/// The Python that runs the seller of `protocol`. Their packages cannot share an environment.
fn python_seller(sh: &Shell, protocol: &str) -> Result<PathBuf> {
    let requirements = PathBuf::from(format!("python/sellers/{protocol}.txt"));
    let python = peers::python(sh, &format!("venv-{protocol}"), &requirements)?;
    let untyped = "--ignore-missing-imports";
    cmd!(sh, "{python} -m mypy --strict {untyped} python/sellers/by_{protocol}.py").run()?;
    Ok(python)
}

/// The words that give a command a network of its own, if this system lets them. Agave listens on
/// every interface.
fn own_network(sh: &Shell) -> &'static [&'static str] {
    let words = &["unshare", "-rn", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"];
    if cmd!(sh, "env {words...} true").quiet().ignore_stderr().run().is_ok() { words } else { &[] }
}

fn suites(sh: &Shell, filter: &str) -> Result<Vec<PathBuf>> {
    let mut files = sh.read_dir("dist")?;
    files.retain(|file| {
        let name = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".test.js"));
        name.is_some_and(|name| name.contains(filter))
    });
    ensure!(!files.is_empty(), "No suite in tests/interop/src has `{filter}` in its name.");
    Ok(files)
}
