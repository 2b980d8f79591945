//! The Python client's wheel, with the binary among its scripts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::LICENCES;
use crate::workspace::Workspace;

const TOOLS: [&str; 2] = ["wheel==0.45.1", "packaging==25.0"];

/// The newest platform that this machine can run, which is as much as the binary can need. A plain
/// `linux` tag would promise nothing about glibc.
const PLATFORM: &str = "from packaging.tags import platform_tags as all
print(next(it for it in all() if not it.startswith('linux')))";

/// `staged` has `program` and the licences. Gives the wheel, which is written to `folder`.
pub(super) fn pack(
    workspace: &Workspace,
    staged: &Path,
    program: &str,
    folder: &Path,
) -> Result<PathBuf> {
    let sh = Shell::new()?;
    let scratch = sh.create_temp_dir()?;
    sh.change_dir(scratch.path());
    let (source, python) =
        (workspace.root().join("crates/bursar/python"), scratch.path().join("tools/bin/python"));
    cmd!(sh, "python3 -m venv tools").run()?;
    cmd!(sh, "{python} -m pip install --quiet {TOOLS...}").run()?;
    cmd!(sh, "{python} -m pip wheel --quiet --no-deps --wheel-dir client {source}").run()?;
    let only =
        |folder: &str| sh.read_dir(folder)?.pop().with_context(|| format!("`{folder}` is empty"));
    let client = only("client")?;
    cmd!(sh, "{python} -m wheel unpack --dest unpacked {client}").run()?;

    let root = only("unpacked")?;
    let name = root.file_name().context("no name")?.to_string_lossy();
    let (scripts, info) =
        (root.join(format!("{name}.data/scripts")), root.join(format!("{name}.dist-info")));
    sh.copy_file(staged.join(program), sh.create_dir(scripts)?)?;
    for file in LICENCES {
        sh.copy_file(staged.join(file), sh.create_dir(info.join("licenses"))?)?;
    }
    let tag = format!("py3-none-{}", cmd!(sh, "{python} -c {PLATFORM}").quiet().read()?);
    sh.write_file(
        info.join("WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;
    cmd!(sh, "{python} -m wheel pack --dest-dir {folder} {root}").run()?;
    Ok(folder.join(format!("{name}-{tag}.whl")))
}
