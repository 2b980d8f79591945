//! The files that a tool names, such as its script, where an agent could edit them.
//!
//! They cannot be served from a copy, so a tool is refused once one of its files has changed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use chain_exec::ChainView;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::project::{Project, user_tools};

/// An argument that ends like this is a program, even if there is no such file yet.
const SCRIPTS: [&str; 16] = [
    "awk", "bash", "bat", "cjs", "cmd", "jar", "js", "lua", "mjs", "php", "pl", "ps1", "py", "rb",
    "sh", "ts",
];
const LONGEST_SHOWN_BYTES: u64 = 256 * 1024;
const ABSENT: &str = "(no such file)\n";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Referred {
    /// Relative to the project, or starting with `user:`.
    pub(crate) name: String,
    path: PathBuf,
    pub(super) is_program: bool,
    /// A program's text. For any other file, which may hold secrets, its digest.
    pub(crate) content: String,
}

impl Referred {
    /// The files in the project, or among the user's tools, that the config of `tool` spells out.
    pub(crate) fn by(tool: &ChainView, project: &Project) -> Vec<Self> {
        let texts = |field: &'static str| {
            let values = tool.config.iter().filter(move |it| it.field == field).map(|it| &it.value);
            values
                .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
                .filter_map(Value::as_str)
        };
        let cwd = locate(texts("cwd").next().unwrap_or_default(), project.root());
        let command = texts("command").filter(|it| it.contains(std::path::is_separator));
        // An argument may be a line for a shell, or an option with its value.
        let is_break = |c: char| c.is_whitespace() || "=;&|<>()'\"".contains(c);
        let words = texts("args").flat_map(|it| [it].into_iter().chain(it.split(is_break)));
        let is_script =
            |word: &str| word.rsplit_once('.').is_some_and(|(_, end)| SCRIPTS.contains(&end));

        let named = (command.map(|it| (locate(it, &cwd), true)))
            .chain(words.map(|it| (locate(it, &cwd), is_script(it) && !it.contains(is_break))))
            .chain(texts("ca_file").map(|it| (locate(it, project.root()), false)));
        let mut found: Vec<Self> = Vec::new();
        for (path, is_program) in named.filter(|(path, is_program)| *is_program || path.is_file()) {
            let path: PathBuf = path.components().collect();
            if let Some(name) =
                name(&path, project).filter(|_| found.iter().all(|it| it.path != path))
            {
                found.push(Self { name, content: content(&path, is_program), path, is_program });
            }
        }
        found
    }

    pub(super) fn has_changed(&self) -> bool {
        content(&self.path, self.is_program) != self.content
    }
}

/// The user's tools run in the project, so they name their own scripts from the home folder.
fn locate(text: &str, base: &Path) -> PathBuf {
    let from_home = ["${HOME}/", "$HOME/", "~/"].iter().find_map(|home| text.strip_prefix(home));
    match from_home.zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => base.join(text),
    }
}

fn name(path: &Path, project: &Project) -> Option<String> {
    match path.strip_prefix(project.root()) {
        Ok(inside) => Some(inside.to_str()?.to_owned()),
        Err(_) => Some(format!("user:{}", path.strip_prefix(user_tools()?).ok()?.to_str()?)),
    }
}

fn content(path: &Path, is_program: bool) -> String {
    let Some(file) = path.metadata().ok().filter(fs::Metadata::is_file) else {
        return ABSENT.to_owned();
    };
    // A text that reads like one of the notes here could pass for another file.
    if is_program
        && file.len() <= LONGEST_SHOWN_BYTES
        && let Ok(text) = fs::read_to_string(path)
        && !text.starts_with('(')
    {
        return text;
    }
    let mut hasher = Sha256::new();
    match File::open(path).and_then(|mut file| io::copy(&mut file, &mut hasher)) {
        Ok(bytes) => format!("({bytes} bytes, SHA-256 {})\n", hex::encode(hasher.finalize())),
        Err(error) => format!("(cannot be read: {})\n", error.kind()),
    }
}
