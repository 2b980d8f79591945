//! `cargo xtask embed`: each embeddable crate runs its example as an outsider's git dependency.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::tidy::{SERVING, SOLANA, TOKIO, Topic};
use crate::workspace::{Workspace, cargo};

const SERDE_JSON: &str = r#"serde_json = "1""#;
const RUNTIME: &str = r#"tokio = { version = "1", features = ["macros", "rt", "time"] }"#;

struct Embedding {
    library: &'static str,
    /// Its stem in the library's `examples/`, where a `.stdout` file has what it must print.
    example: &'static str,
    /// What the example needs beside the library, as lines of `[dependencies]`.
    others: &'static [&'static str],
    must_not_pull_in: &'static [Topic],
}

const EMBEDDINGS: [Embedding; 4] = [
    Embedding {
        library: "errors-core",
        example: "explain",
        others: &[SERDE_JSON],
        must_not_pull_in: &[TOKIO, SOLANA],
    },
    Embedding {
        library: "policy",
        example: "budget",
        others: &[],
        must_not_pull_in: &[TOKIO, SOLANA],
    },
    Embedding {
        library: "chain-exec",
        example: "dictionary",
        others: &[SERDE_JSON, RUNTIME],
        must_not_pull_in: &[SOLANA],
    },
    Embedding {
        library: "runtime",
        example: "pay",
        others: &[r#"tempfile = "3""#, RUNTIME],
        must_not_pull_in: &[SERVING],
    },
];

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let target = workspace.metadata["target_directory"].as_str().context("no target folder")?;
    let (root, target) = (workspace.root(), Path::new(target));
    let url = format!("file://{}", snapshot(&workspace.sh, target)?.display());
    for embedding in &EMBEDDINGS {
        let library = embedding.library;
        embedding.check(&root, &url, target).with_context(|| format!("embedding `{library}`"))?;
        eprintln!("embed: `{library}` runs `{}` from outside the workspace", embedding.example);
    }
    Ok(())
}

/// A repository whose one commit is the files as they are now. The checkout's own would leave out
/// what is not committed, and cargo cannot fetch from one that is shallow.
///
/// Its path is fixed, and its commit depends on the files alone, so cargo keeps one copy of it and
/// builds nothing twice.
fn snapshot(sh: &Shell, target: &Path) -> Result<PathBuf> {
    let repository = target.join("embed.git");
    sh.remove_path(&repository)?;
    cmd!(sh, "git init --quiet --bare {repository}").quiet().run()?;
    let git = || {
        let identity = ["-c", "user.name=xtask", "-c", "user.email=xtask@example.com"];
        cmd!(sh, "git --git-dir={repository} --work-tree=. {identity...}")
            .envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|it| (it, "2000-01-01T00:00:00Z")))
    };
    git().args(["add", "--all"]).read()?;
    let tree = git().arg("write-tree").read()?;
    let commit = git().args(["commit-tree", "--no-gpg-sign", "-m", "Snapshot", &tree]).read()?;
    git().args(["update-ref", "HEAD", &commit]).read()?;
    Ok(repository)
}

impl Embedding {
    fn check(&self, root: &Path, url: &str, target: &Path) -> Result<()> {
        let example = root.join("crates").join(self.library).join("examples").join(self.example);
        let sh = Shell::new()?;
        let folder = sh.create_temp_dir()?;
        sh.change_dir(folder.path());
        sh.set_var("CARGO_TARGET_DIR", target);
        sh.write_file("Cargo.toml", self.manifest(url))?;
        sh.write_file("src/main.rs", sh.read_file(example.with_extension("rs"))?)?;
        // The versions that the workspace tests, so that no new release can change the outcome.
        sh.copy_file(root.join("Cargo.lock"), "Cargo.lock")?;

        let tree = cargo(&sh).args(["tree", "--quiet", "--prefix=none"]).read()?;
        self.check_packages(&tree)?;

        let printed = cargo(&sh).args(["run", "--quiet"]).read()?;
        let expected = example.with_extension("stdout");
        ensure!(
            printed == sh.read_file(&expected)?.trim_end(),
            "its example should print what is in {}, and printed:\n{printed}",
            expected.display()
        );
        Ok(())
    }

    /// Dependencies are built as in the workspace, so that those with the same features are reused.
    fn manifest(&self, url: &str) -> String {
        let (library, others) = (self.library, self.others.join("\n"));
        format!(
            r#"[package]
name = "embeds-{library}"
edition = "2024"

[workspace]

[dependencies]
{library} = {{ git = {url:?} }}
{others}

[profile.dev.package."*"]
debug = 0
"#
        )
    }

    /// `tree` has a line for each package, which starts with its name.
    fn check_packages(&self, tree: &str) -> Result<()> {
        for package in tree.lines() {
            if let Some(topic) = self.must_not_pull_in.iter().find(|it| it.has(package)) {
                bail!("it must not pull in {}, but needs `{package}`", topic.0);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
