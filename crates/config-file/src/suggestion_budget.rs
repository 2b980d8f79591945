//! A bound on the work of suggesting names.

use std::sync::atomic::{AtomicUsize, Ordering};

const MOST_COMPARISONS: usize = 200_000;

/// Each suggestion looks at every known name, so a reading that meets very many unknown names stops
/// making them. It still reports each mistake.
#[derive(Debug, Default)]
pub struct SuggestionBudget(AtomicUsize);

impl SuggestionBudget {
    /// All of `known`, or none once the ration is used up.
    pub fn of<'a>(&self, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        if self.0.load(Ordering::Relaxed) >= MOST_COMPARISONS {
            return Vec::new();
        }
        let known = Vec::from_iter(known);
        self.0.fetch_add(known.len(), Ordering::Relaxed);
        known
    }
}

#[cfg(test)]
mod tests;
