//! A file that was read: its values, and the place of each.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::outline::{Found, Node, Place};
use crate::{Mistake, Report, Schema, field_name, limits, scan, values};

/// A YAML file's values, and where each is written.
#[derive(Clone)]
pub struct Document {
    label: Arc<str>,
    text: Arc<str>,
    outline: Option<Arc<Node>>,
    value: Value,
}

impl Document {
    /// Reads `text`. `label` names the file in reports, so it should be a relative path.
    ///
    /// A file with nothing in it but comments is an empty map.
    pub fn parse(label: &str, text: &str) -> Result<Self, Report> {
        if text.len() > limits::FILE_BYTES {
            return Err(too_large(label));
        }
        let label = Arc::from(label);
        let text = Arc::from(text.trim_start_matches('\u{feff}'));
        let report = |mistakes| Report::new(Arc::clone(&label), Some(Arc::clone(&text)), mistakes);
        let outline = scan::scan(&text).map_err(report)?;
        let value = match &outline {
            Some(root) => values::read(&text, root).map_err(|mistake| report(vec![*mistake]))?,
            None => Value::Null,
        };
        let value = if value.is_null() { Map::new().into() } else { value };
        Ok(Self { label, text, outline, value })
    }

    /// Reads the file at `path`, which never appears in a report. `None` if there is no such file.
    pub fn read(label: &str, path: &Path) -> Result<Option<Self>, Report> {
        let bytes = match read_bounded(path) {
            Ok(bytes) => bytes,
            // A link to nothing is not an absent file: somebody meant there to be one.
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
                return Ok(None);
            }
            Err(error) => return Err(Report::unreadable(label, &error)),
        };
        if bytes.len() > limits::FILE_BYTES {
            return Err(too_large(label));
        }
        match std::str::from_utf8(&bytes) {
            Ok(text) => Self::parse(label, text).map(Some),
            Err(error) => {
                let place = Place::of_offset(&String::from_utf8_lossy(&bytes), error.valid_up_to());
                let mistake = Mistake::at(place, "the file is not UTF-8 text")
                    .help("save it again with the encoding UTF-8");
                Err(Report::new(label.into(), None, vec![mistake]))
            }
        }
    }

    /// The file's name in reports.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Whether it was read from `text`.
    pub fn has_text(&self, text: &str) -> bool {
        *self.text == *text.trim_start_matches('\u{feff}')
    }

    /// The file's content, with aliases and merge keys resolved.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The line, from 1, of the value at `pointer`, or else of its nearest ancestor.
    pub fn line(&self, pointer: &str) -> u32 {
        self.find(pointer).value.line
    }

    /// The number at `pointer` as it is typed, if reading changed its spelling, as from `1.10`.
    pub fn respelt_number(&self, pointer: &str) -> Option<&str> {
        let number = self.value.pointer(pointer)?.as_number()?;
        let place = self.find(pointer).value;
        self.text.get(place.start..place.end).filter(|typed| *typed != number.to_string())
    }

    /// A mistake in the value at `pointer`.
    pub fn mistake(&self, pointer: &str, problem: impl Into<String>) -> Mistake {
        self.mistake_at(self.find(pointer).value, pointer, problem.into())
    }

    /// A mistake in the key at `pointer`.
    pub fn key_mistake(&self, pointer: &str, problem: impl Into<String>) -> Mistake {
        self.mistake_at(self.find(pointer).key, pointer, problem.into())
    }

    /// The same file, [read as it was meant](Schema::normalize) under `schema`. No key is left out.
    #[must_use]
    pub fn normalized(mut self, schema: &Schema) -> Self {
        schema.normalize(&mut self.value, |_| false);
        schema.normalize_integers(&mut self.value);
        self
    }

    /// Every way in which the file breaks `schema`.
    pub fn check(&self, schema: &Schema) -> Vec<Mistake> {
        let violations = schema.check(&self.value).into_iter();
        violations
            .map(|violation| {
                let found = self.find(&violation.pointer);
                let place = if violation.in_key { found.key } else { found.value };
                let mistake = self.mistake_at(place, &violation.pointer, violation.problem);
                mistake.help_if_any(violation.help)
            })
            .collect()
    }

    /// Gathers mistakes made by this document, in the order of the file.
    pub fn report(&self, mistakes: Vec<Mistake>) -> Report {
        Report::new(Arc::clone(&self.label), Some(Arc::clone(&self.text)), mistakes)
    }

    fn find(&self, pointer: &str) -> Found {
        match &self.outline {
            Some(root) => root.find(pointer),
            None => Found { key: Place::TOP, value: Place::TOP },
        }
    }

    fn mistake_at(&self, place: Place, pointer: &str, problem: String) -> Mistake {
        let value = self.value.pointer(pointer).filter(|_| !pointer.is_empty()).cloned();
        Mistake::at(place, problem).about(field_name(&self.value, pointer), value.into())
    }
}

/// Shows no content, which may be secret.
impl std::fmt::Debug for Document {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Document").field("label", &self.label).finish_non_exhaustive()
    }
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn too_large(label: &str) -> Report {
    Report::of_file(label, format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20))
}
