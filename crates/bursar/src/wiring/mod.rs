//! Puts the libraries together. Nothing here opens a sandbox, a ledger or a connection.

mod ledger_file;
mod policy_file;
mod reconciling;
mod resources;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use chain_exec::{HttpClient, Subprocess, Toolbox};
use payments::Payments;

pub(crate) use self::ledger_file::on_ledger;
pub(crate) use self::policy_file::PolicyFile;
pub(crate) use self::reconciling::keep_reconciling;
use self::resources::LazyResources;
use crate::project::user_tools;
use crate::settings::{Environment, Settings};

/// Everything that serves a call.
pub(crate) struct App {
    pub(crate) settings: Arc<Settings>,
    pub(crate) toolbox: Toolbox,
    pub(crate) payments: Payments,
    pub(crate) resources: Arc<LazyResources>,
}

impl App {
    pub(crate) fn new(settings: Settings, environment: Environment) -> Self {
        let settings = Arc::new(settings);
        let resources = Arc::new(LazyResources::new(Arc::clone(&settings)));
        let payments = Payments::new(resources.clone());
        let mut tools = payments
            .install(Toolbox::builder())
            .primitive(Arc::new(HttpClient::new(settings.project.root())))
            .primitive(Arc::new(Subprocess::new(settings.project.root(), &environment)))
            .project(settings.project.root())
            .environment(environment)
            .redactor(settings.redactor());
        if let Some(folder) = user_tools() {
            tools = tools.user_tools(folder);
        }
        Self { settings, toolbox: tools.build(), payments, resources }
    }

    /// Waits for the payments that are under way. Call it before exiting.
    pub(crate) async fn drain(&self) {
        self.toolbox.drain().await;
    }
}
