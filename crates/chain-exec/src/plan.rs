//! A tool's steps, with what is known of the tools that they call.

use crate::Annotations;

/// What a tool with steps names its key, and what it gives the tools of its steps.
pub(crate) const KEY: &str = "idempotency_key";

/// The members of a run's result that are the engine's.
pub(crate) const RESULT_KEYS: [&str; 3] = ["replayed", "run_id", "status"];

/// The ways in which an `if` can test its `value`.
pub(crate) const COMPARISONS: [&str; 4] = ["at_least", "at_most", "equals", "not_equals"];

pub(crate) struct Plan {
    /// In the order of the config's `steps`.
    pub(crate) steps: Vec<Step>,
    /// Whether a run needs a key, and is kept in the journal.
    pub(crate) is_durable: bool,
    pub(crate) pays: bool,
    /// The arguments that become claims of the steps' calls.
    pub(crate) claims: Vec<String>,
}

pub(crate) struct Step {
    pub(crate) id: String,
    /// The id of its tool, even if the file has an alias.
    pub(crate) tool: String,
    /// Present if it has `for_each`.
    pub(crate) max_items: Option<usize>,
    /// Whether its tool takes a key that the step does not give.
    pub(crate) takes_key: bool,
    /// Whether it is known to change nothing.
    pub(crate) is_harmless: bool,
    /// Whether its errors tell of all earlier calls with its key, and not only of the last.
    pub(crate) keeps_books: bool,
    pub(crate) needs_journal: bool,
    pub(crate) pays: bool,
    pub(crate) annotations: Annotations,
}

impl Plan {
    /// With a key or without, a repeat does no more than the first call did.
    pub(crate) fn annotations(&self) -> Annotations {
        let any = |is: fn(&Annotations) -> Option<bool>| {
            let said = Vec::from_iter(self.steps.iter().map(|step| is(&step.annotations)));
            if said.contains(&Some(true)) { Some(true) } else { said.into_iter().min().flatten() }
        };
        Annotations {
            read_only: Some(self.steps.iter().all(|step| step.is_harmless)),
            destructive: any(|it| it.destructive),
            idempotent: Some(true),
            open_world: any(|it| it.open_world),
        }
    }
}
