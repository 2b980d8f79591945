//! The primitive that runs a program.

mod failure;
mod landing;
mod output;
mod plan;
mod process;
mod review;
mod running;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use errors_core::Result;
use serde_json::{Value, json};

use self::plan::Plan;
use self::process::Ending;
pub(crate) use self::review::findings_of_values;
pub(crate) use self::running::{Running, Started};
use crate::{Annotations, CallContext, Draft, Finding, Landing, Primitive, credentials};

/// What a program inherits, with every `LC_*`.
const INHERITED: [&str; 7] = ["PATH", "HOME", "USER", "TMPDIR", "TZ", "LANG", "LANGUAGE"];

/// Runs a program, without a shell, and answers with `stdout`, `stderr` and `return_code`.
///
/// Manifests name it `subprocess`. The program leads a process group of its own, which is killed
/// when the call or this process ends, however it ends.
#[derive(Clone)]
pub struct Subprocess {
    project: PathBuf,
    inherited: BTreeMap<String, String>,
    /// The variables that hold the calling agent's name.
    agent_variables: Vec<String>,
    /// The claims that programs are told of, each with its variable.
    claim_variables: Vec<(String, String)>,
}

impl Subprocess {
    /// Runs programs in the folder `project`. Of `environment` they get only `PATH`, `HOME`,
    /// `USER`, `TMPDIR`, `TZ` and the locale. The process's own variables are never read.
    pub fn new(
        project: impl Into<PathBuf>,
        environment: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let inherited = (environment.into_iter())
            .map(|(name, value)| (name.into(), value.into()))
            .filter(|(name, _)| INHERITED.contains(&name.as_str()) || name.starts_with("LC_"));
        Self {
            project: project.into(),
            inherited: inherited.collect(),
            agent_variables: Vec::new(),
            claim_variables: Vec::new(),
        }
    }

    /// Gives every program one more variable, which a manifest can override.
    #[must_use]
    pub fn with_variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.inherited.insert(name.into(), value.into());
        self
    }

    /// Gives every program the values of the caller's `claim` in `variable`, with commas between
    /// them, whatever a manifest says.
    #[must_use]
    pub fn with_claim_in(mut self, claim: impl Into<String>, variable: impl Into<String>) -> Self {
        self.claim_variables.push((claim.into(), variable.into()));
        self
    }

    /// The variables that tell a program of the claims of `call`.
    pub(crate) fn claims_of(&self, call: &CallContext) -> Vec<(String, String)> {
        let all = self.claim_variables.iter().map(|(claim, variable)| {
            (variable.clone(), Vec::from_iter(call.claims(claim)).join(","))
        });
        all.filter(|(_, values)| !values.is_empty()).collect()
    }

    /// Gives every program the calling agent's name in this variable, whatever a manifest says.
    #[must_use]
    pub fn with_agent_in(mut self, variable: impl Into<String>) -> Self {
        self.agent_variables.push(variable.into());
        self
    }
}

impl fmt::Debug for Subprocess {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Subprocess").finish_non_exhaustive()
    }
}

#[async_trait]
impl Primitive for Subprocess {
    fn id(&self) -> &str {
        "subprocess"
    }

    fn config_schema(&self) -> Option<Value> {
        serde_json::from_str(include_str!("subprocess/schema.json")).ok()
    }

    fn review(&self, config: Draft<'_>) -> Vec<Finding> {
        review::findings(config)
    }

    fn starts_program(&self, _: Draft<'_>) -> bool {
        true
    }

    fn annotations(&self, config: Draft<'_>) -> Annotations {
        Annotations { idempotent: config.fixed()["idempotent"].as_bool(), ..Annotations::default() }
    }

    fn time_limit(&self, config: &Value) -> Duration {
        plan::timeout(config).unwrap_or(plan::DEFAULT_TIMEOUT)
    }

    fn credentials(&self, config: Draft<'_>) -> Vec<String> {
        credentials::from_variables(config, "/env")
    }

    fn holds_secrets(&self, key: &str) -> bool {
        matches!(key, "args" | "env" | "input_data")
    }

    fn encode(&self, landing: &Landing<'_>) -> Result<Value, String> {
        landing::check(landing)?;
        Ok(landing.value.clone())
    }

    async fn run(&self, config: Value, call: &CallContext) -> Result<Value> {
        let plan = Plan::read(&config, self, call)?;
        if call.cancellation().is_cancelled() || call.is_stopping() {
            return Err(failure::never_started(&plan));
        }
        let run = process::run(&plan, call).await.map_err(|it| failure::cannot_start(&plan, it))?;
        let (stdout, stderr) = (run.stdout.text(call.redactor()), run.stderr.text(call.redactor()));
        let code = match &run.ending {
            Ending::Exited(status) => status.code().filter(|it| plan.success_codes.contains(it)),
            _ => None,
        };
        let Some(code) = code else {
            return Err(failure::after_start(&plan, run.ending, &stdout.text, &stderr.text));
        };
        Ok(json!({
            "stdout": stdout.text,
            "stderr": stderr.text,
            "return_code": code,
            "truncated": stdout.is_cut || stderr.is_cut,
        }))
    }
}
