//! One limit of a policy.

use serde_json::json;

use crate::scope::Scope;
use crate::window::Window;
use crate::{Amount, Budget, Meter, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Limit {
    pub(crate) name: String,
    pub(crate) max: Amount,
    pub(crate) meter: Meter,
    pub(crate) window: Window,
    pub(crate) scope: Scope,
    /// Whether a payment that would pass it waits for approval, and is not refused.
    pub(crate) is_soft: bool,
    /// `None` for a default that the file does not spell out.
    pub(crate) line: Option<u32>,
}

impl Limit {
    /// What to ask of the past about `group` at `now`. A per-payment limit asks nothing.
    pub(crate) fn budget(&self, group: Option<String>, now: Timestamp) -> Option<Budget> {
        let since = self.window.start(now)?;
        Some(Budget { key: self.key(), meter: self.meter, since, group, scope: self.scope.clone() })
    }

    /// A soft limit leaves out the holds that wait to exceed it, so it shares its total with no
    /// other. In particular a limit that denies counts every hold.
    pub(crate) fn key(&self) -> String {
        let soft_at = self.is_soft.then_some(self.max.units());
        json!([self.meter.to_string(), self.window.key(), self.scope, soft_at]).to_string()
    }

    /// What it covers: `in 24 hours for each agent`.
    pub(crate) fn in_words(&self) -> String {
        self.window.in_words() + &self.scope.in_words()
    }
}

#[cfg(test)]
mod tests;
