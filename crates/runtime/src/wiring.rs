//! Puts the libraries together. Nothing here opens a sandbox, a ledger or a connection.

mod announcing;
mod bearers;
mod call_rate;
mod catching_up;
mod database;
mod drift;
mod error_counts;
mod file_stamp;
mod gate;
mod grants;
mod key;
mod ledger_file;
mod local_disk;
mod lost_ledger;
mod named_files;
mod play_money;
mod policy_file;
mod reconciling;
mod resources;
mod rotating;
mod seller;
#[cfg(test)]
mod tests;
mod trust_guard;

use std::sync::Arc;

use chain_exec::{HttpClient, McpClient, Observer, Pinned, Subprocess, Toolbox};
use payments::Payments;
use sandbox::Seller;
use tokio::task::JoinSet;
use wallet::Network;

pub use self::announcing::{announce_once, keep_announcing};
pub(crate) use self::catching_up::keep_catching_up;
pub use self::database::move_ledger;
pub use self::drift::Notice;
pub(crate) use self::error_counts::keep_saving_error_counts;
pub use self::error_counts::save_last_error_counts;
use self::gate::CallGate;
use self::grants::Grants;
pub(crate) use self::grants::keep_following_agents;
pub use self::play_money::{approve_on_sandbox, mint_on_sandbox, reset_sandbox};
pub use self::policy_file::PolicyFile;
pub use self::reconciling::keep_reconciling;
pub use self::resources::LazyResources;
pub use self::rotating::KeyChange;
use self::seller::Shop;
pub use self::trust_guard::{TrustGuard, TrustState};
use crate::project::user_tools;
use crate::settings::{Environment, Settings};

/// The variable in which a tool's program gets the name of the agent that called the tool.
pub const CALLER: &str = "BURSAR_CALLER";

/// Each claim that confines this agent, with the variable in which the program gets it.
pub const CALLER_CLAIMS: [(&str, &str); 3] = [
    (payments::claims::BUDGET, "BURSAR_CALLER_BUDGETS"),
    (payments::claims::TOKEN, "BURSAR_CALLER_TOKEN_ID"),
    (payments::claims::EXPIRES_AT, "BURSAR_CALLER_EXPIRES_AT"),
];

/// Everything that serves a call.
pub struct App {
    pub settings: Arc<Settings>,
    pub toolbox: Toolbox,
    pub(crate) grants: Arc<Grants>,
    pub policy_file: Arc<PolicyFile>,
    pub payments: Payments,
    pub resources: Arc<LazyResources>,
    clients: (Arc<McpClient>, Arc<HttpClient>),
}

impl App {
    /// `observer` hears of each call's end.
    pub fn new(
        settings: Settings,
        environment: Environment,
        observer: Option<Arc<dyn Observer>>,
    ) -> Self {
        Self::wire(settings, environment, None, observer)
    }

    /// With these manifests, trusted or not, in order to look at them.
    pub fn with_tools(settings: Settings, environment: Environment, tools: Pinned) -> Self {
        Self::wire(settings, environment, Some(tools), None)
    }

    /// What a process that serves does beside its calls. Whatever these tasks leave when they are
    /// stopped is in the ledger, for the next process to take up.
    pub fn start_background_work(&self) -> JoinSet<()> {
        let (mut tasks, Self { resources, payments, grants, .. }) = (JoinSet::new(), self);
        tasks.spawn(drift::watch(resources.trust_guard().clone()));
        tasks.spawn(keep_reconciling(payments.clone()));
        tasks.spawn(keep_catching_up(resources.clone(), payments.operator()));
        tasks.spawn(keep_following_agents(grants.clone(), resources.clone()));
        tasks.spawn(key::keep_renewing(resources.clone()));
        tasks.spawn(keep_announcing(resources.clone()));
        tasks.spawn(keep_saving_error_counts(payments.clone()));
        tasks
    }

    /// The same for a process that agents call, which also finishes their runs. Any other may lack
    /// the variables and programs that the tools need.
    pub fn start_serving(&self) -> JoinSet<()> {
        let (mut tasks, toolbox) = (self.start_background_work(), self.toolbox.clone());
        tasks.spawn(async move { toolbox.finish_runs().await });
        tasks
    }

    /// A client of other MCP servers, and one of HTTP, as the tools have them.
    pub fn clients(&self) -> (Arc<McpClient>, Arc<HttpClient>) {
        self.clients.clone()
    }

    /// Whether there is a ledger. None is started. An error if only a key that cannot be read would
    /// tell.
    pub async fn has_ledger(&self) -> errors_core::Result<bool> {
        Ok(self.resources.ledger_if_any().await?.is_some())
    }

    /// As [`Operator::recover`](payments::Operator::recover), with the agents that the settings name,
    /// and with a new ledger if the wallet's file was lost.
    pub async fn recover_ledger(
        &self,
        mut agents: Vec<ledger::Agent>,
        accepts_gaps: bool,
        by: ledger::Actor,
    ) -> errors_core::Result<payments::Recovery> {
        let address = self.resources.address().await?;
        let forget = move |settings: &Settings| ledger_file::forget_if_lost(settings, address);
        self.resources.blocking(forget).await?;
        agents
            .extend(self.settings.agents.patterns().into_iter().flatten().map(ledger::Agent::new));
        self.payments.operator().recover(agents, accepts_gaps, by).await
    }

    /// Audits a change of trust in the wallet's own ledger, whatever has become of the record of trust.
    pub async fn audit_trust(
        &self,
        event: &'static str,
        facts: serde_json::Value,
    ) -> errors_core::Result<()> {
        let ledger = self.resources.own_ledger().await?;
        ledger.run(ledger::Lane::Write, move |ledger| ledger.audit(event, facts.clone())).await
    }

    fn wire(
        settings: Settings,
        environment: Environment,
        given: Option<Pinned>,
        observer: Option<Arc<dyn Observer>>,
    ) -> Self {
        let settings = Arc::new(settings);
        let resources = Arc::new(LazyResources::new(Arc::clone(&settings)));
        let mut http = HttpClient::new(settings.project.root());
        if settings.network.value == Network::Sandbox {
            http = http.with_site(Seller::HOST, Arc::new(Shop::new(Arc::clone(&resources))));
        }
        let http = Arc::new(http);
        let payments = Payments::new(resources.clone()).with_http(Arc::clone(&http));
        let (grants, policy_file) =
            (Arc::new(Grants::new(Arc::clone(&settings))), Arc::clone(&resources.policy));
        let subprocess = Subprocess::new(settings.project.root(), &environment);
        let subprocess = (settings.for_children().into_iter())
            .fold(subprocess, |it, (name, value)| it.with_variable(name, value))
            .with_agent_in(CALLER);
        let subprocess = CALLER_CLAIMS
            .iter()
            .fold(subprocess, |it, (claim, name)| it.with_claim_in(*claim, *name));
        let clients = (Arc::new(McpClient::new(Arc::clone(&http), subprocess.clone())), http);
        let mut tools = payments
            .install(Toolbox::builder())
            .primitive(clients.0.clone())
            .primitive(clients.1.clone())
            .primitive(Arc::new(subprocess))
            .project(settings.project.root())
            .gate(Arc::new(CallGate::new(Arc::clone(&grants), Arc::clone(&resources))))
            .observer(policy_file.clone())
            .environment(environment)
            .redactor(settings.redactor());
        if let Some(observer) = observer {
            tools = tools.observer(observer);
        }
        if let Some(folder) = user_tools() {
            tools = tools.user_tools(folder);
        }
        if !settings.is_draft {
            let trust_guard = Arc::clone(resources.trust_guard());
            tools = tools.pinned(move || given.clone().or_else(|| trust_guard.tools()));
        }
        Self { settings, toolbox: tools.build(), grants, policy_file, payments, resources, clients }
    }
}
