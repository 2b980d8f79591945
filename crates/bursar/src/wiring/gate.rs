//! What every call must pass before its tool runs.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use chain_exec::{Gate, GatedTool};
use errors_core::Result;
use payments::Resources;
use policy::{Policy, RateLimits};

use super::call_rate::CallRates;
use super::resources::LazyResources;
use crate::project::POLICY_FILE;

pub(super) struct Door {
    resources: Arc<LazyResources>,
    rates: Mutex<CallRates>,
    /// Its rate holds while the policy is broken, so that breaking it neither lifts the limit nor
    /// stops the tools that do not spend.
    last_good_policy: Mutex<Option<Arc<Policy>>>,
}

impl Door {
    pub(super) fn new(resources: Arc<LazyResources>) -> Self {
        Self { resources, rates: Mutex::default(), last_good_policy: Mutex::default() }
    }

    fn count_call(&self, agent: &str) -> Result<()> {
        let current = self.resources.policy().ok();
        let mut policy = self.last_good_policy.lock().unwrap_or_else(PoisonError::into_inner);
        *policy = current.or(policy.take());
        let (limits, path) = match &*policy {
            Some(policy) => (policy.rate_limits(), policy.path()),
            None => (RateLimits::default(), POLICY_FILE),
        };
        let Some(rate) = limits.tool_calls else { return Ok(()) };
        let mut rates = self.rates.lock().unwrap_or_else(PoisonError::into_inner);
        rates
            .count(agent, rate, Instant::now())
            .map_err(|wait| rate.exceeded("tool calls", wait, path))
    }
}

impl Gate for Door {
    fn admit(&self, agent: &str, tool: GatedTool<'_>) -> Result<()> {
        self.count_call(agent)?;
        self.resources.keeper().allow_running([tool.id()].into_iter().chain(tool.fallbacks()))
    }
}
