//! The tools that agents can call.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use config_file::Report;
use errors_core::Redactor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Changes;
use crate::load::{Snapshot, Sources};
use crate::reload::Live;
use crate::steps::Steps;
use crate::{Gate, Journal, Observer, Pinned, Primitive, ToolInfo};
use resilience::BreakerState;
use std::time::Duration;

/// Looking works on every file system, through links, and for a folder that does not exist yet.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// Every tool of a project, its user and the program, compiled and ready to call. Cheap to clone.
#[derive(Clone)]
pub struct Toolbox {
    pub(crate) live: Arc<Live>,
    pub(crate) spending: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

impl Toolbox {
    /// Starts with no primitives, no manifests and an empty environment.
    pub fn builder() -> ToolboxBuilder {
        ToolboxBuilder::default()
    }

    /// The tools to offer an agent: the built-ins in the order given, then the files by path.
    pub fn list(&self, agent: &str) -> Vec<ToolInfo> {
        let snapshot = self.snapshot();
        snapshot.offered(agent).cloned().collect()
    }

    /// Whether any agent could call a tool by this name, if only to hear why it does not load.
    #[doc(hidden)]
    pub fn has_tool(&self, name: &str) -> bool {
        self.snapshot().callable.contains_key(name)
    }

    /// Says that the process is about to end. The programs that calls run are killed, and each
    /// primitive can [tell](crate::CallContext::is_stopping).
    pub fn stop(&self) {
        self.stopping.cancel();
    }

    /// Waits until no primitive that spends is running. Call it before the process exits.
    pub async fn drain(&self) {
        self.spending.close();
        self.spending.wait().await;
    }

    /// A report for each file that has errors or warnings. They quote the files, so they are for
    /// the operator and not for agents.
    pub fn reports(&self) -> Vec<Report> {
        self.snapshot().reports.clone()
    }

    /// The builder's redactor, which now also knows the secrets that the manifests use.
    pub fn redactor(&self) -> Redactor {
        Redactor::clone(&self.snapshot().redactor)
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        self.live.snapshot()
    }
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.snapshot().listed.iter().map(|tool| &tool.name)).finish()
    }
}

/// Says where a [`Toolbox`] finds its tools.
#[derive(Clone, Default)]
#[must_use]
pub struct ToolboxBuilder(Sources);

impl ToolboxBuilder {
    /// Adds a primitive for chains to end in. Agents cannot call it directly.
    pub fn primitive(mut self, primitive: Arc<dyn Primitive>) -> Self {
        self.0.primitives.push(primitive);
        self
    }

    /// Adds the primitive `steps`, which keeps its runs in `journal`. To have runs that wait or
    /// were cut off finished without a caller, keep [`Toolbox::finish_runs`] going.
    pub fn steps(mut self, journal: Arc<dyn Journal>) -> Self {
        self.0.journal = Some(Arc::clone(&journal));
        self.primitive(Arc::new(Steps(journal)))
    }

    /// Gives each tool with a step that pays one more argument, declared as in a manifest's
    /// `parameters`. Its value becomes a [claim](crate::Caller::with_claim) of the steps' calls.
    pub fn claim_of_steps(mut self, parameter: serde_json::Value) -> Self {
        self.0.claims_of_steps.push(parameter);
        self
    }

    /// Adds a manifest that is part of the program. No file can take its id or its aliases.
    pub fn builtin(mut self, file_name: impl Into<String>, yaml: impl Into<String>) -> Self {
        self.0.builtins.push((file_name.into(), yaml.into()));
        self
    }

    /// Reads `.ai/tools` in this project folder, if there is one.
    pub fn project(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.project = Some(folder.into());
        self
    }

    /// Reads this folder of manifests, usually `~/.ai/tools`. The project's ids win over its.
    pub fn user_tools(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.user_tools = Some(folder.into());
        self
    }

    /// Serves what `pin` gives in place of the folders, whenever it gives anything. It is asked
    /// each time that the toolbox looks for changes, where it may block.
    #[doc(hidden)]
    pub fn pinned(mut self, pin: impl Fn() -> Option<Pinned> + Send + Sync + 'static) -> Self {
        self.0.pin = Some(Arc::new(pin));
        self
    }

    /// Asks `gate` what each agent may see and call. Without one, every agent may call every tool.
    pub fn gate(mut self, gate: Arc<dyn Gate>) -> Self {
        self.0.gate = Some(gate);
        self
    }

    /// Tells `observer` of each call's end, after any that were added before it.
    pub fn observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.0.observers.push(observer);
        self
    }

    /// Adds variables for `${NAME}` in manifests. The process's own are never read.
    pub fn environment(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.0.environment.extend(variables);
        self
    }

    /// Scrubs results, errors and log lines with this redactor.
    pub fn redactor(mut self, redactor: Redactor) -> Self {
        self.0.redactor = redactor;
        self
    }

    /// Reads and compiles everything. A file that does not load is left out of the list, appears
    /// in [`Toolbox::reports`], and answers a call with its error.
    pub fn build(self) -> Toolbox {
        Toolbox {
            live: Arc::new(Live::load(self.0)),
            spending: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }
    }
}

impl fmt::Debug for ToolboxBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ToolboxBuilder").finish_non_exhaustive()
    }
}

impl Toolbox {
    /// Reads the manifests again if any was added, changed or removed, and is no longer being
    /// written. Calls in flight keep the version that they began with.
    pub async fn refresh(&self) {
        self.live.refresh().await;
    }

    /// Refreshes unless the tool `name` loads already, so that a file can be called as soon as it
    /// is saved or corrected.
    pub async fn refresh_for(&self, name: &str) {
        if !matches!(self.snapshot().callable.get(name), Some(Ok(_))) {
            self.refresh().await;
        }
    }

    /// Refreshes twice a second, until it is dropped.
    pub async fn watch(&self) {
        let mut ticks = resilience::ticks(LOOK_INTERVAL);
        loop {
            ticks.tick().await;
            self.refresh().await;
        }
    }

    /// Follows what [`list`](Self::list) gives `agent`, from now on.
    pub fn changes(&self, agent: &str) -> Changes {
        self.live.changes(agent)
    }
}

impl Toolbox {
    /// The state of each tool's circuit breaker, by id. A tool that spends has none.
    pub fn breakers(&self) -> Vec<(String, BreakerState)> {
        let snapshot = self.snapshot();
        let guarded = snapshot.chains.iter().filter(|(_, chain)| !chain.primitive().spends());
        guarded.map(|(id, chain)| (id.clone(), chain.recovery.breaker.state())).collect()
    }
}
