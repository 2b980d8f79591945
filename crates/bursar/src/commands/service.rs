//! What `serve` and `console` both do to start.

use config_file::Report;
use errors_core::ToolChainError;
use runtime::wiring::App;

use super::Invocation;
use crate::terminal;

pub(super) fn start_or_complain(invocation: &Invocation) -> Option<App> {
    let complain = |report: Report| {
        terminal::complain(&report.to_string());
        let error = ToolChainError::from(report.without_values());
        tracing::error!(code = %error.code, "not serving: {}", error.message);
    };
    invocation.start().map_err(complain).ok()
}
