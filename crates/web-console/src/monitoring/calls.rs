//! This process's calls, counted as they end.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use chain_exec::{EndedCall, Observer};
use errors_core::ErrorCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::exposition::{Labels, label};

/// How many tools have series of their own.
const MOST_TOOLS: usize = 200;
/// No tool's id has a bracket.
const UNKNOWN: &str = "(unknown)";
const OTHER: &str = "(other)";
const OUTCOMES: [&str; 2] = ["success", "error"];
const BUCKET_SECONDS: [f64; 12] = [0.005, 0.025, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30., 60., 120.];

/// Counts and times calls, as a toolbox's [observer](chain_exec::ToolboxBuilder::observer).
#[derive(Debug)]
pub struct CallMetrics {
    errors: Family<Labels<2>, Counter>,
    calls: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    /// The tools that have series. It is held while they are made or removed.
    tools: Mutex<HashSet<String>>,
}

impl Default for CallMetrics {
    fn default() -> Self {
        let errors = Family::default();
        // `increase()` misses the first error of a series that does not start at zero.
        for &code in ErrorCode::ALL {
            for retryable in [false, true] {
                errors.get_or_create_owned(&error_labels(code, retryable));
            }
        }
        Self {
            errors,
            calls: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKET_SECONDS)),
            tools: Mutex::default(),
        }
    }
}

impl Observer for CallMetrics {
    fn call_ended(&self, call: EndedCall<'_>) {
        let mut tools = self.tools();
        let tool = match call.tool {
            None => UNKNOWN,
            Some(tool) if tools.contains(tool) => tool,
            Some(_) if tools.len() >= MOST_TOOLS => OTHER,
            Some(tool) => {
                tools.insert(tool.to_owned());
                tool
            }
        };
        let [successes, failures] =
            OUTCOMES.map(|outcome| self.calls.get_or_create_owned(&call_labels(tool, outcome)));
        if let Some(error) = call.error {
            failures.inc();
            self.errors.get_or_create(&error_labels(error.code, error.retryable)).inc();
        } else {
            successes.inc();
        }
        self.durations.get_or_create(&[label("tool", tool)]).observe(call.duration.as_secs_f64());
    }
}

impl CallMetrics {
    pub(super) fn register(&self, registry: &mut Registry) {
        registry.register("errors", "Calls that failed", self.errors.clone());
        registry.register("calls", "Calls that ended", self.calls.clone());
        registry.register("call_duration_seconds", "How long calls took", self.durations.clone());
    }

    /// If there is no room for another tool, drops the series of those that are gone. Not sooner,
    /// since a file that is being replaced is gone for a moment.
    pub(super) fn make_room(&self, exists: impl Fn(&str) -> bool) {
        let mut tools = self.tools();
        if tools.len() < MOST_TOOLS {
            return;
        }
        for tool in tools.extract_if(|tool| !exists(tool)) {
            self.durations.remove(&[label("tool", &tool)]);
            for outcome in OUTCOMES {
                self.calls.remove(&call_labels(&tool, outcome));
            }
        }
    }

    fn tools(&self) -> MutexGuard<'_, HashSet<String>> {
        self.tools.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn error_labels(code: ErrorCode, retryable: bool) -> Labels<2> {
    [label("error_code", code.as_str()), label("retryable", &retryable.to_string())]
}

fn call_labels(tool: &str, outcome: &str) -> Labels<2> {
    [label("tool", tool), label("outcome", outcome)]
}
