//! The files that a tool names, such as its script, and those that these load, where an agent could
//! edit them.
//!
//! They cannot be served from a copy, so a tool is refused once one of its files has changed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use chain_exec::ChainView;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::imports::{SEARCH_PATHS, Script, is_script};
use crate::project::{Project, user_tools};

/// Commands that take their instructions from a file that they are not given.
const RUNNERS: [(&[&str], &[&str]); 3] = [
    (&["make"], &["GNUmakefile", "makefile", "Makefile"]),
    (&["just"], &["justfile"]),
    (&["npm", "npx", "pnpm", "yarn"], &["package.json"]),
];
const LONGEST_SHOWN_BYTES: u64 = 256 * 1024;
const ABSENT: &str = "(no such file)\n";
const SEARCHED: &str = "(a folder in which modules are looked for)\n";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Referred {
    /// Relative to the project, or starting with `user:`.
    pub name: String,
    path: PathBuf,
    pub(crate) is_program: bool,
    /// A program's text. For any other file, which may hold secrets, its digest. A folder that is no
    /// program holds installed packages, and one that is a program is searched for modules.
    pub content: String,
}

impl Referred {
    /// The files in the project, or among the user's tools, that the config of `tool` spells out,
    /// and all that they load.
    pub fn by(tool: &ChainView, project: &Project) -> Vec<Self> {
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
        let is_script = |word: &str| is_script(Path::new(word));

        let named = (command.map(|it| (locate(it, &cwd), true)))
            .chain(words.map(|it| (locate(it, &cwd), is_script(it) && !it.contains(is_break))))
            .chain(texts("ca_file").map(|it| (locate(it, project.root()), false)));
        let runs = |names: &[&str]| {
            texts("command").any(|it| names.iter().any(|name| Path::new(it).ends_with(name)))
        };
        let recipes = RUNNERS.iter().filter(|(names, _)| runs(names)).flat_map(|(_, files)| *files);
        let variables = tool
            .config
            .iter()
            .filter(|it| SEARCH_PATHS.iter().any(|name| it.field == format!("env.{name}")));
        let searched = variables.filter_map(|it| it.value.as_str()).flat_map(std::env::split_paths);
        let searched = searched.map(|it| cwd.join(it)).chain(texts("cwd").map(|_| cwd.clone()));
        let searched = Vec::from_iter(searched.filter(|it| it.is_dir()));

        let mut found: Vec<Self> = Vec::new();
        let named = named.filter(|(path, is_program)| *is_program || path.is_file());
        let implied = recipes
            .map(|file| cwd.join(file))
            .filter(|it| it.is_file())
            .chain(searched.iter().cloned());
        for (path, is_program) in named.chain(implied.map(|path| (path, true))) {
            let new = Self::at(&path, is_program, project);
            found.extend(new.filter(|new| found.iter().all(|it| it.path != new.path)));
        }
        // The arguments may be a script too, as with `sh -c` and `python -m`.
        let (text, path) = (Vec::from_iter(texts("args")).join(" "), cwd.join("arguments"));
        let bases = searched.into_iter().chain([cwd]).collect();
        let mut loaded =
            unknown(Script { text: &text, path: &path }.imports(&bases), &found, project);
        loop {
            found.extend(loaded.iter().filter_map(|path| Self::at(path, is_code(path), project)));
            loaded = Self::unreviewed(&found, project);
            if loaded.is_empty() {
                return found;
            }
        }
    }

    /// The name of a file that the programs among `known` may load, and that is not among them.
    pub(crate) fn first_unreviewed(known: &[Self], project: &Project) -> Option<String> {
        name(Self::unreviewed(known, project).first()?, project)
    }

    fn unreviewed(known: &[Self], project: &Project) -> BTreeSet<PathBuf> {
        let programs = || known.iter().filter(|it| it.is_program).map(|it| &*it.path);
        let texts =
            Vec::from_iter(programs().filter_map(|path| Some((path, text_of(path).ok()??))));
        let scripts = || texts.iter().map(|(path, text)| Script { text, path });
        let folders = programs().flat_map(Path::ancestors).chain([project.root()]);
        let folders = folders.filter(|it| name(it, project).is_some() && it.is_dir());
        let mut bases = BTreeSet::from_iter(folders.map(Path::to_owned));
        bases.extend(Vec::from_iter(scripts().flat_map(|it| it.search_paths(&bases))));
        unknown(scripts().flat_map(|it| it.imports(&bases)), known, project)
    }

    fn at(path: &Path, is_program: bool, project: &Project) -> Option<Self> {
        let path: PathBuf = path.components().collect();
        Some(Self {
            name: name(&path, project)?,
            content: content(&path, is_program).unwrap_or_else(|error| unreadable(&error)),
            path,
            is_program,
        })
    }

    /// It fails if there is no telling just now, for lack of memory or of open files.
    pub(crate) fn has_changed(&self) -> io::Result<bool> {
        match content(&self.path, self.is_program) {
            Err(error) if config_file::is_shortage(&error) => Err(error),
            found => Ok(found.unwrap_or_else(|error| unreadable(&error)) != self.content),
        }
    }
}

/// Those of `paths` that an agent could edit, and that are not `known`.
fn unknown(
    paths: impl IntoIterator<Item = PathBuf>,
    known: &[Referred],
    project: &Project,
) -> BTreeSet<PathBuf> {
    let known = BTreeSet::from_iter(known.iter().map(|it| without_dots(&it.path)));
    let paths = paths.into_iter().map(|path| without_dots(&path));
    paths.filter(|path| !known.contains(path) && name(path, project).is_some()).collect()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}

/// Whether a file that is loaded is shown as text. Any other, such as `.env`, may hold secrets.
fn is_code(path: &Path) -> bool {
    let mut start = [0; 2];
    let has_shebang =
        File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok() && start == *b"#!";
    path.is_file() && (is_script(path) || has_shebang)
}

fn text_of(path: &Path) -> io::Result<Option<String>> {
    let is_short = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_SHOWN_BYTES);
    Ok(if is_short { String::from_utf8(fs::read(path)?).ok() } else { None })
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

fn content(path: &Path, is_program: bool) -> io::Result<String> {
    if path.is_dir() {
        return if is_program { Ok(SEARCHED.to_owned()) } else { packages(path) };
    }
    if !path.is_file() {
        return Ok(ABSENT.to_owned());
    }
    // A text that reads like one of the notes here could pass for another file.
    if is_program && let Some(text) = text_of(path)?.filter(|text| !text.starts_with('(')) {
        return Ok(text);
    }
    let mut hasher = Sha256::new();
    let bytes = io::copy(&mut File::open(path)?, &mut hasher)?;
    Ok(format!("({bytes} bytes, SHA-256 {})\n", hex::encode(hasher.finalize())))
}

fn unreadable(error: &io::Error) -> String {
    format!("(cannot be read: {})\n", error.kind())
}

/// Installed packages are too many to read at each call, so their sizes and times stand for them.
fn packages(folder: &Path) -> io::Result<String> {
    let is_cache = |name: &std::ffi::OsStr| name == "__pycache__" || name == ".cache";
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|it| !is_cache(it.file_name()));
    let (mut hasher, mut files) = (Sha256::new(), 0);
    for entry in entries {
        let entry = match entry.map_err(walkdir::Error::into_io_error) {
            Ok(entry) if !entry.file_type().is_dir() => entry,
            Err(Some(error)) if config_file::is_shortage(&error) => return Err(error),
            _ => continue,
        };
        let facts = entry.metadata().ok().map(|it| {
            let changed =
                it.modified().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
            (it.len(), changed.unwrap_or_default().as_nanos())
        });
        let (bytes, changed) = facts.unwrap_or_default();
        hasher.update(format!("{} {bytes} {changed}\n", entry.path().display()));
        files += 1;
    }
    let digest = hex::encode(hasher.finalize());
    Ok(format!("({files} installed files, SHA-256 of their sizes and times {digest})\n"))
}
