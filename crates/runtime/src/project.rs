//! The project's folder, and the files in its `.ai`.

use config_file::{Document, Report, limits};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub const CONFIG_FILE: &str = ".ai/bursar.yaml";
pub const POLICY_FILE: &str = ".ai/policy.yaml";

/// The folder whose `.ai` says what agents may do. It need not have one.
#[derive(Clone)]
pub struct Project {
    /// Without links, so that a project has one sandbox however it is reached.
    root: PathBuf,
}

impl Project {
    /// The folder `given`, or else the nearest project upward, or else the working folder.
    pub fn find(given: Option<&Path>) -> io::Result<Self> {
        let start = Self::at(given)?;
        if given.is_some() {
            return Ok(start);
        }
        let root = start.root.ancestors().find(|it| is_project(it)).unwrap_or(&start.root);
        Ok(Self { root: root.to_owned() })
    }

    /// The folder `given`, or else the working folder.
    pub fn at(given: Option<&Path>) -> io::Result<Self> {
        let folder = given.unwrap_or(Path::new("."));
        let root = folder.canonicalize().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot open `{}`: {error}", folder.display()))
        })?;
        Ok(Self { root })
    }

    /// The project that had this root when it was trusted, whatever is there now.
    pub(crate) fn trusted_at(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether `path`, which has no links, is in the project. The home folder, or one above it,
    /// holds nothing where it only stands in for a project.
    pub fn contains(&self, path: &Path) -> bool {
        let holds_home = home().is_some_and(|home| home.starts_with(&self.root));
        path.starts_with(&self.root) && (!holds_home || is_project(&self.root))
    }

    /// Reads one of the project's YAML files. `None` if there is no such file.
    pub fn document(&self, file: &str) -> Result<Option<Document>, Report> {
        let document = Document::read(file, &self.root.join(file))?;
        if document.is_none() {
            // Defaults must not stand in for rules that the operator believes are in force.
            let misnamed = [file.replace(".yaml", ".yml"), format!("{file}.txt")];
            if let Some(name) = misnamed.iter().find(|name| self.root.join(name).exists()) {
                return Err(Report::of_file(name, format!("the file must be named `{file}`")));
            }
        }
        Ok(document)
    }

    /// The text of a file, if that is all it takes. [`Self::document`] says why when it is not.
    pub fn text(&self, file: &str) -> Option<String> {
        let path = self.root.join(file);
        let fits = |file: &fs::Metadata| file.is_file() && file.len() <= limits::FILE_BYTES as u64;
        path.metadata().ok().filter(fits)?;
        fs::read_to_string(path).ok()
    }
}

fn is_project(folder: &Path) -> bool {
    // `~/.ai` is there for the user's tools, and is above nearly every other folder.
    let is_home = || home().is_some_and(|home| home == folder);
    let has_files = || [CONFIG_FILE, POLICY_FILE].iter().any(|file| folder.join(file).exists());
    folder.join(".ai").is_dir() && (!is_home() || has_files())
}

fn home() -> Option<PathBuf> {
    env::home_dir()?.canonicalize().ok()
}

/// The folder of tools that every project of this user has.
pub fn user_tools() -> Option<PathBuf> {
    Some(env::home_dir()?.join(".ai").join("tools"))
}

/// `path` made absolute: under the home folder if it starts with `~`, or else under `base`.
pub fn resolve_path(path: &Path, base: &Path) -> Result<PathBuf, String> {
    let path = match path.strip_prefix("~") {
        Ok(rest) => {
            env::home_dir().ok_or("starts with `~`, but there is no home folder")?.join(rest)
        }
        Err(_) => base.join(path),
    };
    std::path::absolute(path).map_err(|error| format!("cannot be made absolute: {error}"))
}
