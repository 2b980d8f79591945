//! Finds the manifests of each space.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::thread;

use config_file::{Document, Report, limits};
use walkdir::{DirEntry, WalkDir};

use super::file::{File, Space};
use super::format::Format;
use super::{Pinned, Sources};

pub(super) const PROJECT_TOOLS: &str = ".ai/tools";
const USER: &str = "user:";
const BUILTIN: &str = "builtin:";

/// Every manifest, those whose names win first, and a report for each folder that cannot be read.
/// One of the `earlier` files serves again if its text is the same.
pub(super) fn files(
    sources: &Sources,
    pinned: Option<&Pinned>,
    earlier: &[File],
) -> (Vec<File>, Vec<Report>) {
    let format = Format::new();
    let found = match pinned {
        Some(_) => Found::default(),
        None => Found::within(sources.project.as_deref(), sources.user_tools.as_deref()),
    };
    let has_own = !found.paths.is_empty() || pinned.is_some_and(|it| !it.texts.is_empty());
    let mut files = match earlier {
        [] => builtins(sources, &format, has_own),
        _ => earlier.iter().filter(|it| it.space == Space::Builtin).cloned().collect(),
    };
    let earlier = HashMap::<&str, &File>::from_iter(earlier.iter().map(|it| (it.label(), it)));
    let mut add = |label: &str,
                   text: &dyn Fn() -> Option<String>,
                   read: &dyn Fn() -> Option<Result<Document, Report>>| {
        let is_unchanged = |file: &&&File| {
            file.document.as_ref().is_ok_and(|it| text().is_some_and(|text| it.has_text(&text)))
        };
        if let Some(&file) = earlier.get(label).filter(is_unchanged) {
            return files.push(file.clone());
        }
        let (space, name) =
            label.strip_prefix(USER).map_or((Space::Project, label), |name| (Space::User, name));
        files.extend(read().map(|document| file(space, name, document, text, &format)));
    };
    // By name, which puts the project's before the user's.
    for (label, text) in pinned.iter().flat_map(|it| it.texts.iter()) {
        add(label, &|| Some(text.clone()), &|| Some(Document::parse(label, text)));
    }
    for (label, path) in &found.paths {
        let text = || Some(String::from_utf8_lossy(&head(path).ok()?).into());
        add(label, &text, &|| Document::read(label, path).transpose());
    }
    (files, found.reports)
}

/// Reading them is half of a start, so a second thread shares that. It first compiles the format,
/// if the caller `needs_format`.
fn builtins(sources: &Sources, format: &Format, needs_format: bool) -> Vec<File> {
    let read = |texts: &[(String, String)]| {
        Vec::from_iter(texts.iter().map(|(name, text)| {
            let document = Document::parse(&format!("{BUILTIN}{name}"), text);
            file(Space::Builtin, name, document, &|| Some(text.clone()), format)
        }))
    };
    let (ours, theirs) = sources.builtins.split_at(sources.builtins.len() * 3 / 5);
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, || {
            if needs_format {
                format.compile();
            }
            read(theirs)
        });
        let mut files = read(ours);
        files.extend(helper.ok().and_then(|it| it.join().ok()).unwrap_or_else(|| read(theirs)));
        files
    })
}

fn file(
    space: Space,
    name: &str,
    document: Result<Document, Report>,
    text: &dyn Fn() -> Option<String>,
    format: &Format,
) -> File {
    let mut file = File::new(space, stem(Path::new(name)), document, format);
    if file.document.is_err()
        && let Some(id) = text().as_deref().and_then(salvage_id)
    {
        file.id = id;
    }
    file
}

/// The text of every manifest in the folders, by its label.
pub(super) fn texts(
    project: &Path,
    user_tools: Option<&Path>,
) -> (BTreeMap<String, String>, Vec<Report>) {
    let Found { paths, mut reports } = Found::within(Some(project), user_tools);
    let mut texts = BTreeMap::new();
    for (label, path) in paths {
        let bytes = head(&path).ok().filter(|bytes| bytes.len() <= limits::FILE_BYTES);
        match bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
            Some(text) => drop(texts.insert(label, text)),
            None => reports.extend(Document::read(&label, &path).err()),
        }
    }
    (texts, reports)
}

/// As much of a file as shows whether it is too large.
fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[derive(Default)]
struct Found {
    /// Each manifest's label and path.
    paths: Vec<(String, PathBuf)>,
    reports: Vec<Report>,
}

impl Found {
    fn within(project: Option<&Path>, user_tools: Option<&Path>) -> Self {
        let mut found = Self::default();
        let project = project.map(|project| project.join(PROJECT_TOOLS));
        if let Some(folder) = &project {
            found.walk(folder, &format!("{PROJECT_TOOLS}/"));
        }
        if let Some(folder) = user_tools {
            // The home folder can be the project.
            let real = |folder: &Path| folder.canonicalize().ok();
            if real(folder) != project.as_deref().and_then(real) {
                found.walk(folder, USER);
            }
        }
        found
    }

    fn walk(&mut self, root: &Path, prefix: &str) {
        let label = |path: &Path| {
            let parts = path.strip_prefix(root).into_iter().flatten();
            let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
            format!("{prefix}{}", parts.join("/"))
        };
        for entry in entries(root) {
            match entry {
                Ok(entry) if is_manifest(&entry) => {
                    self.paths.push((label(entry.path()), entry.into_path()));
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(root);
                    let report = match error.io_error() {
                        Some(io) if path == root && io.kind() == io::ErrorKind::NotFound => {
                            continue;
                        }
                        _ if path != root && is_hidden(path) => continue,
                        Some(io) => Report::unreadable(&label(path), io),
                        None => Report::of_file(
                            &label(path),
                            "this link leads to a folder that contains it",
                        ),
                    };
                    self.reports.push(report);
                }
            }
        }
    }
}

pub(super) fn entries(root: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path()))
}

/// Editors and file managers leave hidden companions such as `.#weather.yaml` and `._weather.yaml`.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

pub(super) fn is_manifest(entry: &DirEntry) -> bool {
    let extension = entry.path().extension().unwrap_or_default();
    entry.file_type().is_file()
        && ["yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The `tool_id` of a file that does not parse, so that a call by that name still gets its error.
fn salvage_id(text: &str) -> Option<String> {
    let line = text.trim_start_matches('\u{feff}').lines().find(|it| it.starts_with("tool_id:"))?;
    Some(Document::parse("", line).ok()?.value()["tool_id"].as_str()?.to_owned())
}
