//! The difference between two sets of files, safe to put on a terminal.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anstyle::Style;
use errors_core::printable;
use similar::{ChangeTag, TextDiff};

use crate::terminal::{BOLD, CYAN, GREEN, RED};

/// After this the difference is still complete, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

/// Every line of a file starts with a sign or a space, so that none can pose as a heading.
pub(super) fn lines(was: &BTreeMap<&str, &str>, is: &BTreeMap<&str, &str>) -> Vec<String> {
    let mut lines = Vec::new();
    for name in was.keys().chain(is.keys()).collect::<BTreeSet<_>>() {
        let (how, old, new) = match (was.get(name), is.get(name)) {
            (Some(old), Some(new)) if old != new => ("changed", *old, *new),
            (None, Some(new)) => ("new", "", *new),
            (Some(old), None) => ("removed", *old, ""),
            _ => continue,
        };
        lines.push(format!("{BOLD}{} ({how}){BOLD:#}", printable(name)));
        let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
        for hunk in diff.unified_diff().iter_hunks() {
            lines.push(format!("{CYAN}{}{CYAN:#}", hunk.header()));
            lines.extend(hunk.iter_changes().map(|change| {
                let style = match change.tag() {
                    ChangeTag::Insert => GREEN,
                    ChangeTag::Delete => RED,
                    ChangeTag::Equal => Style::new(),
                };
                let text = change.value();
                let text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
                format!("{style}{}{}{style:#}", change.tag(), printable(text))
            }));
        }
        lines.push(String::new());
    }
    lines
}
