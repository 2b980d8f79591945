//! The config, the policy and the tools, in one line. `bursar check` has the rest.

use config_file::{Document, Report};
use runtime::project::POLICY_FILE;
use runtime::wiring::App;
use serde_json::json;
use wallet::Network;

use super::{Finding, Verdict};
use crate::advice::Commands;
use crate::terminal::count;

const CHECK: &str = "files";

pub(super) fn check(
    app: &App,
    config: Option<Report>,
    agent: &str,
    commands: &Commands,
) -> Finding {
    let trusted = app.resources.trust_guard().allow_payments().ok().flatten();
    let read = match trusted.as_ref().map(|it| it.files.policy.as_deref()) {
        Some(text) => text.map(|text| Document::parse(POLICY_FILE, text)).transpose(),
        None => app.settings.project.document(POLICY_FILE),
    };
    // The sandbox has a policy built in.
    let lacks_policy = matches!(read, Ok(None)) && app.settings.network.value != Network::Sandbox;
    let policy = app.policy_file.review(read, &app.settings);
    let reports: Vec<_> = config.into_iter().chain(policy).chain(app.toolbox.reports()).collect();
    let mistakes = || reports.iter().flat_map(Report::mistakes);
    let warnings = mistakes().filter(|mistake| mistake.is_warning()).count();
    let (errors, tools) = (mistakes().count() - warnings, app.toolbox.list(agent).len());

    let finding = if errors > 0 || (warnings > 0 && !lacks_policy) {
        let verdict = if errors > 0 { Verdict::Failure } else { Verdict::Warning };
        let files = reports.iter().map(Report::label).collect::<Vec<_>>().join(", ");
        let summary =
            format!("{}, {} in {files}", count(errors, "error"), count(warnings, "warning"));
        Finding::new(verdict, CHECK, summary)
            .with_fix("See each in its place with:")
            .with_commands([commands.line("check")])
    } else if lacks_policy {
        Finding::new(
            Verdict::Failure,
            CHECK,
            format!("There is no {POLICY_FILE}, so nothing is paid"),
        )
        .with_fix("Write a starter, then set its limits:")
        .with_commands([commands.line("init")])
    } else {
        let summary = format!("No mistakes in the config, the policy or {}", count(tools, "tool"));
        Finding::new(Verdict::Ok, CHECK, summary)
    };
    finding.with_details(json!({"errors": errors, "warnings": warnings, "tools": tools}))
}
