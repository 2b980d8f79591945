//! One file of a space, whether or not it is a good manifest.

use std::sync::Arc;

use config_file::{Document, Mistake, Report};

use super::Manifest;
use super::format::Format;

/// Where a manifest comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Builtin,
    Project,
    User,
}

#[derive(Clone)]
pub(super) struct File {
    pub(super) space: Space,
    pub(super) stem: String,
    pub(super) id: String,
    pub(super) document: Result<Arc<Document>, Report>,
    /// `None` if the file has errors of its own.
    pub(super) manifest: Option<Arc<Manifest>>,
    /// What can be seen without looking at any other file.
    pub(super) mistakes: Vec<Mistake>,
}

impl File {
    pub(super) fn new(
        space: Space,
        stem: String,
        document: Result<Document, Report>,
        format: &Format,
    ) -> Self {
        let is_ours = space == Space::Builtin;
        let document =
            document.map(|it| Arc::new(if is_ours { it } else { format.normalized(it) }));
        let declared = document.as_ref().ok().and_then(|it| it.value()["tool_id"].as_str());
        let id = declared.unwrap_or(&stem).to_owned();
        let mut mistakes = Vec::new();
        let manifest = document.as_ref().ok().and_then(|document| {
            let manifest = Manifest::read(&id, document, is_ours);
            // The built-ins are the program's own, and its tests call them.
            if !manifest.is_builtin {
                mistakes = format.check(&manifest);
            }
            mistakes.iter().all(Mistake::is_warning).then(|| Arc::new(manifest))
        });
        Self { space, stem, id, document, manifest, mistakes }
    }

    pub(super) fn label(&self) -> &str {
        match &self.document {
            Ok(document) => document.label(),
            Err(report) => report.label(),
        }
    }

    pub(super) fn aliases(&self) -> &[String] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.aliases)
    }

    /// Its id, then its aliases.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        [&self.id].into_iter().chain(self.aliases())
    }
}
