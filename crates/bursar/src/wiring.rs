//! Puts the libraries together. Nothing here opens a sandbox, a ledger or a connection.

mod announcing;
mod bearers;
mod call_rate;
mod catching_up;
mod database;
mod error_counts;
mod gate;
mod grants;
mod key;
mod ledger_file;
mod lost_ledger;
mod named_files;
mod on_ledger;
mod play_money;
mod policy_file;
mod reconciling;
mod resources;
mod seller;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use chain_exec::{HttpClient, Pinned, Subprocess, Toolbox};
use payments::Payments;
use sandbox::Seller;
use wallet::Network;
use web_console::CallMetrics;

pub(crate) use self::announcing::{announce_once, keep_announcing};
pub(crate) use self::catching_up::keep_catching_up;
pub(crate) use self::database::move_ledger;
pub(crate) use self::error_counts::{keep_saving_error_counts, save_last_error_counts};
use self::gate::CallGate;
use self::grants::Grants;
pub(crate) use self::grants::keep_following_agents;
pub(crate) use self::ledger_file::LedgerLocator;
pub(crate) use self::on_ledger::on_ledger;
pub(crate) use self::play_money::{mint_on_sandbox, reset_sandbox};
pub(crate) use self::policy_file::PolicyFile;
pub(crate) use self::reconciling::keep_reconciling;
use self::resources::LazyResources;
use self::seller::Shop;
use crate::flags::CALLER;
use crate::project::user_tools;
use crate::settings::{Environment, Settings};

/// Everything that serves a call.
pub(crate) struct App {
    pub(crate) settings: Arc<Settings>,
    pub(crate) toolbox: Toolbox,
    pub(crate) calls: Arc<CallMetrics>,
    pub(crate) grants: Arc<Grants>,
    pub(crate) policy_file: Arc<PolicyFile>,
    pub(crate) payments: Payments,
    pub(crate) resources: Arc<LazyResources>,
}

impl App {
    pub(crate) fn new(settings: Settings, environment: Environment) -> Self {
        Self::wire(settings, environment, None)
    }

    /// With these manifests, trusted or not, in order to look at them.
    pub(crate) fn with_tools(settings: Settings, environment: Environment, tools: Pinned) -> Self {
        Self::wire(settings, environment, Some(tools))
    }

    fn wire(settings: Settings, environment: Environment, given: Option<Pinned>) -> Self {
        let settings = Arc::new(settings);
        let resources = Arc::new(LazyResources::new(Arc::clone(&settings)));
        let mut http = HttpClient::new(settings.project.root());
        if settings.network.value == Network::Sandbox {
            http = http.with_site(Seller::HOST, Arc::new(Shop::new(Arc::clone(&resources))));
        }
        let http = Arc::new(http);
        let payments = Payments::new(resources.clone()).with_http(Arc::clone(&http));
        let calls = Arc::<CallMetrics>::default();
        let (grants, policy_file) =
            (Arc::new(Grants::new(Arc::clone(&settings))), Arc::clone(&resources.policy));
        let subprocess = Subprocess::new(settings.project.root(), &environment);
        let subprocess = (settings.for_children().into_iter())
            .fold(subprocess, |it, (name, value)| it.with_variable(name, value));
        let mut tools = payments
            .install(Toolbox::builder())
            .primitive(http)
            .primitive(Arc::new(subprocess.with_agent_in(CALLER)))
            .project(settings.project.root())
            .gate(Arc::new(CallGate::new(Arc::clone(&grants), Arc::clone(&resources))))
            .observer(calls.clone())
            .observer(policy_file.clone())
            .environment(environment)
            .redactor(settings.redactor());
        if let Some(folder) = user_tools() {
            tools = tools.user_tools(folder);
        }
        if !settings.is_draft {
            let trust_guard = Arc::clone(resources.trust_guard());
            tools = tools.pinned(move || given.clone().or_else(|| trust_guard.tools()));
        }
        Self { settings, toolbox: tools.build(), calls, grants, policy_file, payments, resources }
    }
}
