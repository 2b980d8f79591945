//! Finds the manifests of each space.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use config_file::{Document, Report, limits};
use walkdir::{DirEntry, WalkDir};

use super::Sources;
use super::file::{File, Space};
use super::manifest::Format;

const PROJECT_TOOLS: &str = ".ai/tools";

/// Every manifest, those whose names win first, and a report for each folder that cannot be read.
pub(super) fn files(sources: &Sources) -> (Vec<File>, Vec<Report>) {
    let mut found = Found { format: Format::new(), files: Vec::new(), reports: Vec::new() };
    for (name, text) in &sources.builtins {
        let document = Document::parse(&format!("builtin:{name}"), text);
        found.files.push(File::new(Space::Builtin, stem(Path::new(name)), document, &found.format));
    }
    let project = sources.project.as_ref().map(|project| project.join(PROJECT_TOOLS));
    if let Some(folder) = &project {
        found.walk(Space::Project, folder, &format!("{PROJECT_TOOLS}/"));
    }
    if let Some(folder) = &sources.user_tools {
        // The home folder can be the project.
        let real = |folder: &Path| folder.canonicalize().ok();
        if real(folder) != project.as_deref().and_then(real) {
            found.walk(Space::User, folder, "user:");
        }
    }
    (found.files, found.reports)
}

struct Found {
    format: Format,
    files: Vec<File>,
    reports: Vec<Report>,
}

impl Found {
    fn walk(&mut self, space: Space, root: &Path, prefix: &str) {
        let label = |path: &Path| {
            let parts = path.strip_prefix(root).into_iter().flatten();
            let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
            format!("{prefix}{}", parts.join("/"))
        };
        for entry in entries(root) {
            match entry {
                Ok(entry) if is_manifest(&entry) => {
                    self.read(space, &label(entry.path()), entry.path());
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(root);
                    let problem = match error.io_error() {
                        Some(io) if path == root && io.kind() == io::ErrorKind::NotFound => {
                            continue;
                        }
                        _ if path != root && is_hidden(path) => continue,
                        Some(io) => format!("cannot be read: {io}"),
                        None => "this link leads to a folder that contains it".to_owned(),
                    };
                    self.reports.push(Report::of_file(&label(path), problem));
                }
            }
        }
    }

    fn read(&mut self, space: Space, label: &str, path: &Path) {
        let Some(document) = Document::read(label, path).transpose() else { return };
        let mut file = File::new(space, stem(path), document, &self.format);
        if file.document.is_err()
            && let Some(id) = salvage_id(path)
        {
            file.id = id;
        }
        self.files.push(file);
    }
}

/// The path, size and date of every manifest. It changes when one of them does.
#[derive(PartialEq, Eq)]
pub(crate) struct Stamp(Vec<(PathBuf, Option<(u64, SystemTime)>)>);

impl Stamp {
    pub(crate) fn of(sources: &Sources) -> Self {
        let project = sources.project.as_ref().map(|project| project.join(PROJECT_TOOLS));
        let found = project.iter().chain(&sources.user_tools).flat_map(|root| entries(root));
        let stamps = found.flatten().filter(is_manifest).map(|entry| {
            let stamp = entry.metadata().ok().and_then(|it| Some((it.len(), it.modified().ok()?)));
            (entry.into_path(), stamp)
        });
        Self(stamps.collect())
    }
}

fn entries(root: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path()))
}

/// Editors and file managers leave hidden companions such as `.#weather.yaml` and `._weather.yaml`.
fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_manifest(entry: &DirEntry) -> bool {
    let extension = entry.path().extension().unwrap_or_default();
    entry.file_type().is_file()
        && ["yaml", "yml"].iter().any(|it| extension.eq_ignore_ascii_case(it))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The `tool_id` of a file that does not parse, so that a call by that name still gets its error.
fn salvage_id(path: &Path) -> Option<String> {
    let file = std::fs::File::open(path).ok()?.take(limits::FILE_BYTES as u64);
    let mut lines =
        BufReader::new(file).split(b'\n').map_while(Result::ok).flat_map(String::from_utf8);
    let line = lines.find(|line| line.trim_start_matches('\u{feff}').starts_with("tool_id:"))?;
    Some(Document::parse("", &line).ok()?.value()["tool_id"].as_str()?.to_owned())
}
