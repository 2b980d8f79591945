//! A file in the project that takes a stream's events, one line each.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use errors_core::{ErrorCode, Result, ToolChainError, excerpt, printable};
use tokio::fs::{File, OpenOptions};
use tokio::io::AsyncWriteExt;

/// How each line that a sink writes begins.
const RECORD: &[u8] = br#"{"event":"#;
const OUTSIDE: &str = "it is outside the project";
const PROTECTED: &str = "it could be Bursar's config, policy or tools, or part of `.git`";

pub(super) struct Sink<'c> {
    path: &'c str,
    file: File,
}

impl<'c> Sink<'c> {
    /// Where `path` really is, if a sink may write there. It creates nothing.
    pub(super) fn check(project: &Path, path: &str) -> Result<PathBuf> {
        locate(project, Path::new(path)).map_err(|why| {
            let message = format!("A `file_sink` may not write `{}`: {why}", shown(path));
            ToolChainError::new(ErrorCode::PermissionDenied, message).with_hint(
                "If an argument is part of that path, use a plain name for it. Otherwise ask the \
                 operator to move the sink to a `.jsonl` file inside the project.",
            )
        })
    }

    /// Checks again, since the folders may have changed while the request was under way.
    pub(super) async fn open(project: &Path, path: &'c str) -> Result<Self> {
        let real = Self::check(project, path)?;
        let open = async {
            tokio::fs::create_dir_all(real.parent().unwrap_or(project)).await?;
            OpenOptions::new().create(true).append(true).open(&real).await
        };
        Ok(Self { path, file: open.await.map_err(|error| unwritable(path, error))? })
    }

    /// One write for each line, so that the lines of calls that share a file do not mix.
    pub(super) async fn write(&mut self, line: &str) -> Result<()> {
        self.file.set_max_buf_size(line.len());
        let write = async {
            self.file.write_all(line.as_bytes()).await?;
            self.file.flush().await
        };
        write.await.map_err(|error| unwritable(self.path, error))
    }
}

fn shown(path: &str) -> String {
    // An absolute path does not reach an agent.
    let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    let path = if Path::new(path).has_root() { &format!("/…/{name}") } else { path };
    printable(&excerpt(path, 200)).into_owned()
}

fn unwritable(path: &str, error: io::Error) -> ToolChainError {
    let message = format!("The `file_sink` `{}` cannot be written", shown(path));
    ToolChainError::new(ErrorCode::ToolChainFailed, message)
        .with_cause("SINK_FAILED", error.kind().to_string())
        .with_hint("Check `effect`, and ask the operator to make that file writable.")
        .with_source(error)
}

fn locate(project: &Path, path: &Path) -> Result<PathBuf, &'static str> {
    if path.components().any(|it| !matches!(it, Component::Normal(_) | Component::CurDir)) {
        return Err("the path must be relative to the project, and have no `..`");
    }
    let project = project.canonicalize().map_err(|_| "the project folder cannot be read")?;
    let mut real = project.clone();
    for component in path.components().filter(|it| *it != Component::CurDir) {
        real.push(component);
        match real.symlink_metadata() {
            // A link to nothing fails here: writing through it would create its target.
            Ok(_) => real = real.canonicalize().map_err(|_| OUTSIDE)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(_) => return Err("no file can have that path"),
        }
    }
    let inside = real.strip_prefix(&project).map_err(|_| OUTSIDE)?;
    // `.ai` and `.ai/tools` may themselves be links to other folders of the project.
    let tools = project.join(".ai/tools").canonicalize();
    if is_protected(path) || is_protected(inside) || tools.is_ok_and(|it| real.starts_with(it)) {
        return Err(PROTECTED);
    }
    match real.metadata() {
        Ok(metadata) if !is_transcript(&real, &metadata) => {
            Err("something other than a file of events is already there")
        }
        _ => Ok(real),
    }
}

/// Every file that Bursar takes orders from is YAML, wherever a link to it leads.
fn is_protected(path: &Path) -> bool {
    // Some file systems ignore letter case, and dots or spaces at the end of a name.
    let names =
        path.iter().map(|name| name.to_string_lossy().trim_end_matches(['.', ' ']).to_uppercase());
    let names: Vec<String> = names.filter(|name| !name.is_empty()).collect();
    names.windows(2).any(|pair| pair == [".AI", "TOOLS"])
        || names.last().is_some_and(|name| name == ".AI")
        || names.iter().any(|it| it == ".GIT" || it.ends_with(".YAML") || it.ends_with(".YML"))
}

/// Whether adding lines to this existing file harms nothing, such as a ledger or a script.
fn is_transcript(path: &Path, metadata: &Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::nlink(metadata) > 1 {
        return false;
    }
    let has_our_lines = || {
        let mut start = [0; RECORD.len()];
        fs::File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok() && start == RECORD
    };
    metadata.is_file()
        && (metadata.len() == 0 || path.extension() == Some("jsonl".as_ref()) || has_our_lines())
}
