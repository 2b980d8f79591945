//! The config, the policy and the tools, in one line. `bursar check` has the rest.

use config_file::Report;
use serde_json::json;

use super::{Finding, Verdict};
use crate::advice::Commands;
use crate::project::POLICY_FILE;
use crate::terminal::count;
use crate::wiring::{App, PolicyFile};

const CHECK: &str = "files";

pub(super) fn check(
    app: &App,
    config: Option<Report>,
    agent: &str,
    commands: &Commands,
) -> Finding {
    let trusted = app.resources.keeper().allow_payments().ok().flatten();
    let (policy, has_file) = match trusted.as_ref().map(|it| it.files.policy.as_deref()) {
        Some(text) => (PolicyFile::default().of_text(text, &app.settings), text.is_some()),
        None => (
            PolicyFile::default().current(&app.settings),
            app.settings.project.root().join(POLICY_FILE).exists(),
        ),
    };
    // The sandbox has a policy built in, under another name.
    let lacks_policy = !has_file && policy.as_ref().is_ok_and(|it| it.path() == POLICY_FILE);
    let reports: Vec<_> =
        config.into_iter().chain(policy.err()).chain(app.toolbox.reports()).collect();
    let mistakes = || reports.iter().flat_map(Report::mistakes);
    let warnings = mistakes().filter(|mistake| mistake.is_warning()).count();
    let (errors, tools) = (mistakes().count() - warnings, app.toolbox.list(agent).len());

    let finding = if errors + warnings > 0 {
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
