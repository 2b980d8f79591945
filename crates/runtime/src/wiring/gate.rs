//! What every call must pass before its tool runs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use chain_exec::{Gate, GatedTool};
use errors_core::{Result, ToolChainError};
use ledger::Lane;
use payments::Resources;
use policy::{Policy, RateLimits};
use serde_json::json;

use super::call_rate::CallRates;
use super::grants::Grants;
use super::resources::LazyResources;
use crate::project::POLICY_FILE;

/// However short the rate's window, an agent in a loop gets no more than one record in this long.
const AUDIT_GAP: Duration = Duration::from_mins(1);

pub(super) struct CallGate {
    grants: Arc<Grants>,
    resources: Arc<LazyResources>,
    rates: Mutex<CallRates>,
    /// When each agent's refusal was last audited.
    audited: Mutex<HashMap<String, Instant>>,
    /// Its rate holds while the policy is broken, so that breaking it neither lifts the limit nor
    /// stops the tools that do not spend.
    last_good_policy: Mutex<Option<Arc<Policy>>>,
}

impl CallGate {
    pub(super) fn new(grants: Arc<Grants>, resources: Arc<LazyResources>) -> Self {
        Self {
            grants,
            resources,
            rates: Mutex::default(),
            audited: Mutex::default(),
            last_good_policy: Mutex::default(),
        }
    }

    fn count_call(&self, agent: &str, current: Option<Arc<Policy>>) -> Result<()> {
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
            .inspect_err(|refusal| self.audit(agent, refusal, rate.window.max(AUDIT_GAP)))
    }

    /// Records the agent's first refusal in each `gap`, if there is a ledger. The call does not wait.
    fn audit(&self, agent: &str, refusal: &ToolChainError, gap: Duration) {
        let mut audited = self.audited.lock().unwrap_or_else(PoisonError::into_inner);
        audited.retain(|_, at| at.elapsed() < gap);
        if audited.contains_key(agent) {
            return;
        }
        audited.insert(agent.to_owned(), Instant::now());
        let facts = json!({"agent": agent, "because": refusal.message});
        let resources = Arc::clone(&self.resources);
        tokio::spawn(async move {
            let Ok(Some(ledger)) = resources.existing_ledger().await else { return };
            if let Err(error) =
                ledger.run(Lane::Write, move |it| it.audit("calls_limited", facts.clone())).await
            {
                tracing::warn!(code = %error.code, "A refusal could not be audited");
            }
        });
    }
}

#[async_trait]
impl Gate for CallGate {
    fn offers(&self, agent: &str, tool_id: &str) -> bool {
        self.grants.give(agent, tool_id)
    }

    async fn admit(&self, agent: &str, tool: GatedTool<'_>) -> Result<()> {
        // For a step, the policy that was read for the outer call will do.
        let policy = if tool.is_step() { None } else { self.resources.policy().ok() };
        let guard = self.resources.trust_guard();
        // Reading the policy has just looked up the record.
        let record = if policy.is_some() { Ok(guard.last_record()) } else { guard.record() };
        self.count_call(agent, policy)?;
        match record? {
            Some(record) => guard.allow_running(record, tool).await,
            None => Ok(()),
        }
    }
}
