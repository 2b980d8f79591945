//! The config, the policy and the tools, in one line. `bursar check` has the rest.

use config_file::Report;
use payments::Resources;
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
    let policy = PolicyFile::default().current(&app.settings);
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
    } else if lacks_policy(app) {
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

/// The sandbox has a policy built in, under another name.
fn lacks_policy(app: &App) -> bool {
    app.resources.policy().is_ok_and(|policy| policy.path() == POLICY_FILE)
        && !app.settings.project.root().join(POLICY_FILE).exists()
}
