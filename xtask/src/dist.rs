//! `cargo xtask dist`: the release archive, the wheel and the npm package, and the proof that each
//! works away from the checkout.

mod notices;
mod npm;
mod proof;
mod wheel;

use std::env::consts::EXE_SUFFIX;
use std::fs::{self, File};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use xshell::cmd;

use crate::release;
use crate::workspace::Workspace;

/// Each shell, and the name under which it looks for a program's completions.
const COMPLETIONS: [(&str, &str); 5] = [
    ("bash", "bursar.bash"),
    ("zsh", "_bursar"),
    ("fish", "bursar.fish"),
    ("elvish", "bursar.elv"),
    ("powershell", "_bursar.ps1"),
];

/// What must go wherever the binary does.
const LICENCES: [&str; 3] = ["LICENSE-MIT", "LICENSE-APACHE", "THIRD-PARTY-NOTICES.txt"];

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Pack this binary, and build none.
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Only prove this binary, such as one that `cargo install` made.
    #[arg(long, value_name = "FILE", conflicts_with = "binary")]
    prove: Option<PathBuf>,
}

pub(crate) fn run(workspace: &Workspace, flags: Flags) -> Result<()> {
    if let Some(binary) = flags.prove {
        return proof::of_binary(&path::absolute(binary)?);
    }
    let sh = &workspace.sh;
    let built = Path::new(workspace.metadata["target_directory"].as_str().context("no target")?);
    let program = format!("bursar{EXE_SUFFIX}");
    let binary = match flags.binary {
        Some(binary) => path::absolute(binary)?,
        None => release::build(workspace)?.0,
    };
    let target = cmd!(sh, "rustc --print host-tuple").read()?;
    let version = cmd!(sh, "{binary} --version").read()?;
    let name = format!("{}-{target}", version.replace(' ', "-"));

    let stage = sh.create_temp_dir()?;
    sh.copy_file(&binary, stage.path().join(&program))?;
    for (shell, file) in COMPLETIONS {
        let script = cmd!(sh, "{binary} completions {shell}").quiet().output()?.stdout;
        sh.write_file(stage.path().join("completions").join(file), script)?;
    }
    for file in ["README.md", "CHANGELOG.md", "Containerfile", LICENCES[0], LICENCES[1]] {
        sh.copy_file(file, stage.path())?;
    }
    sh.write_file(stage.path().join(LICENCES[2]), notices::text(sh, &target)?)?;

    let archive = sh.create_dir(built.join("dist"))?.join(format!("{name}.tar.gz"));
    pack(&archive, &name, [(stage.path(), ""), (&workspace.root().join("docs"), "docs")])?;
    let checksum = archive.with_added_extension("sha256");
    sh.write_file(
        &checksum,
        format!("{:x}  {name}.tar.gz\n", Sha256::digest(fs::read(&archive)?)),
    )?;

    proof::of_archive(&archive, &checksum, &Path::new(&name).join(&program))?;
    let (staged, folder) = (stage.path(), built.join("dist"));
    let wheel = wheel::pack(workspace, staged, &program, &folder)?;
    proof::of_wheel(&wheel)?;
    let package = npm::pack(staged, &program, version.trim_start_matches("bursar "), &folder)?;
    proof::of_npm_package(&package)?;
    for file in [archive, wheel, package] {
        eprintln!("dist: wrote {}", file.display());
    }
    Ok(())
}

/// Puts each folder at its place under `name`, with no owner and no time of the builder's.
fn pack(archive: &Path, name: &str, folders: [(&Path, &str); 2]) -> Result<()> {
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(archive)?, Compression::default()));
    tar.mode(tar::HeaderMode::Deterministic);
    for (folder, place) in folders {
        tar.append_dir_all(Path::new(name).join(place), folder)?;
    }
    tar.into_inner()?.finish()?;
    Ok(())
}
