//! Names that every host accepts, each given once.

use std::collections::HashMap;

const LONGEST: usize = 64;

/// `text` with `_` for each run of what a tool's id cannot have, in at most `length` characters.
pub(crate) fn tool_id(text: &str, length: usize) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
    let mut id = Vec::from_iter(words.filter(|it| !it.is_empty())).join("_");
    id.truncate(length);
    if id.is_empty() { "unnamed".to_owned() } else { id }
}

/// The names that have been given. Letter case does not tell files apart on every system.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, usize>);

impl Names {
    /// `wanted`, or else that with a number after it.
    pub(crate) fn take(&mut self, wanted: &str) -> String {
        let first = tool_id(wanted, LONGEST);
        let mut name = first.clone();
        while self.has(&name) {
            let count = self.0.entry(first.to_lowercase()).or_default();
            *count += 1;
            let number = format!("_{count}");
            name = tool_id(&first, LONGEST - number.len()) + &number;
        }
        self.0.insert(name.to_lowercase(), 1);
        name
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(&name.to_lowercase())
    }
}
