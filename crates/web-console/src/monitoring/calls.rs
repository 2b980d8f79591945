//! This process's calls, counted as they end.

use std::collections::HashMap;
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
    tools: Mutex<HashMap<String, Series>>,
}

/// One tool's members of the families.
#[derive(Debug)]
struct Series {
    /// In the order of [`OUTCOMES`].
    calls: [Counter; 2],
    durations: Histogram,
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
            Some(tool) if is_full(&tools) && !tools.contains_key(tool) => OTHER,
            Some(tool) => tool,
        };
        let series = tools.entry(tool.to_owned()).or_insert_with(|| Series {
            calls: OUTCOMES
                .map(|outcome| self.calls.get_or_create_owned(&call_labels(tool, outcome))),
            durations: self.durations.get_or_create_owned(&[label("tool", tool)]),
        });
        series.calls[usize::from(call.error.is_some())].inc();
        series.durations.observe(call.duration.as_secs_f64());
        if let Some(error) = call.error {
            self.errors.get_or_create(&error_labels(error.code, error.retryable)).inc();
        }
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
        if !is_full(&tools) {
            return;
        }
        for (tool, _) in
            tools.extract_if(|tool, _| ![UNKNOWN, OTHER].contains(&&**tool) && !exists(tool))
        {
            self.durations.remove(&[label("tool", &tool)]);
            for outcome in OUTCOMES {
                self.calls.remove(&call_labels(&tool, outcome));
            }
        }
    }

    fn tools(&self) -> MutexGuard<'_, HashMap<String, Series>> {
        self.tools.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_full(tools: &HashMap<String, Series>) -> bool {
    tools.len()
        >= MOST_TOOLS + [UNKNOWN, OTHER].iter().filter(|it| tools.contains_key(**it)).count()
}

fn error_labels(code: ErrorCode, retryable: bool) -> Labels<2> {
    [label("error_code", code.as_str()), label("retryable", &retryable.to_string())]
}

fn call_labels(tool: &str, outcome: &str) -> Labels<2> {
    [label("tool", tool), label("outcome", outcome)]
}
