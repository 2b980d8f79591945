//! A throwaway project, with a home and a state folder of its own.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{Answer, Bursar, Client, Cluster};

/// A temporary folder that holds `project`, `state` and `home`.
pub struct Project {
    root: TempDir,
}

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}

impl Project {
    /// A project with no files, which therefore runs on the sandbox under the starter policy.
    pub fn new() -> Self {
        let project = Self { root: TempDir::with_prefix("bursar-test-").expect("a folder") };
        for folder in ["project", "home"] {
            fs::create_dir(project.path(folder)).expect("a folder");
        }
        project
    }

    /// A project with this `.ai/policy.yaml`.
    pub fn with_policy(policy: &str) -> Self {
        let project = Self::new();
        project.configure("policy.yaml", policy);
        project
    }

    /// A path in the temporary folder, such as `project/.ai` or `state`.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(name)
    }

    /// Writes a file in the temporary folder, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a folder");
        fs::write(&path, content).expect("the file is written");
        path
    }

    /// Writes a file under the project's `.ai`.
    pub fn configure(&self, name: &str, content: &str) {
        self.write(&format!("project/.ai/{name}"), content);
    }

    /// Reads a file in the temporary folder.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Every file under a folder, which need not exist.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let entries = WalkDir::new(self.path(folder)).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(|file| file.into_path()).collect()
    }

    /// The binary with no flags, in the project's folder.
    pub fn unconfigured(&self) -> Bursar {
        Bursar::new(self.root.path())
    }

    /// The binary, pointed at this project and its state folder.
    pub fn bursar(&self) -> Bursar {
        let bursar = self.unconfigured().flag("--project", self.path("project"));
        bursar.flag("--state-dir", self.path("state"))
    }

    /// Starts `bursar serve`, and connects to it.
    pub fn serve(&self) -> Client {
        self.bursar().serve()
    }

    /// Runs `bursar call`.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.bursar().call(tool, arguments)
    }

    /// The sandbox, which a call must have started.
    #[track_caller]
    pub fn cluster(&self) -> Cluster {
        let folders = fs::read_dir(self.path("state/sandboxes")).expect("a sandbox has started");
        let folders: Vec<_> = folders.flatten().map(|entry| entry.path()).collect();
        let [folder] = folders.as_slice() else { panic!("expected one sandbox: {folders:?}") };
        Cluster::open(folder)
    }
}
