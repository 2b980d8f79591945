//! What `serve` and `console` both do to start.

use config_file::Report;
use errors_core::ToolChainError;

use super::Invocation;
use crate::wiring::{
    App, keep_announcing, keep_catching_up, keep_following_agents, keep_reconciling,
    keep_saving_error_counts,
};
use crate::{terminal, trust};

pub(super) fn start_or_complain(invocation: &Invocation) -> Option<App> {
    let complain = |report: Report| {
        terminal::complain(&report.to_string());
        let error = ToolChainError::from(report.without_values());
        tracing::error!(code = %error.code, "not serving: {}", error.message);
    };
    invocation.start().map_err(complain).ok()
}

/// They stop with the process. Whatever they leave is in the ledger, for the next one to take up.
pub(super) fn start_chores(app: &App) {
    tokio::spawn(trust::watch(app.resources.trust_guard().clone()));
    tokio::spawn(keep_reconciling(app.payments.clone()));
    tokio::spawn(keep_catching_up(app.resources.clone(), app.payments.operator()));
    tokio::spawn(keep_following_agents(app.grants.clone(), app.resources.clone()));
    tokio::spawn(keep_announcing(app.resources.clone()));
    tokio::spawn(keep_saving_error_counts(app.payments.clone()));
}
