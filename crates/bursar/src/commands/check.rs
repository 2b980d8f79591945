//! `bursar check`: every mistake in the project's files. It opens no wallet, ledger or network.

use std::process::ExitCode;

use clap::Args;
use config_file::{Mistake, Report};
use errors_core::printable;
use runtime::project::{CONFIG_FILE, POLICY_FILE};
use runtime::settings::{Reading, Settings, environment};
use runtime::wiring::App;
use serde_json::{Value, json};

use super::{Invocation, exit_status};
use crate::terminal::{self, GREEN, RED, count};

#[derive(Args)]
pub(crate) struct Check {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Check {
    pub(super) fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let environment = environment();
        let Reading { settings, report } = Settings::draft(
            invocation.project.clone(),
            &invocation.flags.overrides(),
            &environment,
        );
        let App { settings, toolbox, policy_file, .. } = App::new(settings, environment, None);
        let policy = policy_file.review(settings.project.document(POLICY_FILE), &settings);

        let config = settings.project.document(CONFIG_FILE).ok().flatten();
        let agents = config.map(|it| it.report(settings.agents.review(&it, &toolbox)));
        let agents = agents.filter(|report| !report.mistakes().is_empty());
        let agents = agents.map(|report| settings.without_secrets(report));

        let reports: Vec<Report> =
            report.into_iter().chain(agents).chain(policy).chain(toolbox.reports()).collect();
        let mistakes = || reports.iter().flat_map(Report::mistakes);
        let warnings = mistakes().filter(|mistake| mistake.is_warning()).count();
        let errors = mistakes().count() - warnings;
        let tools = toolbox.list(&invocation.flags.agent).len();
        let (network, redactor) = (settings.network.value, toolbox.redactor());

        if self.json {
            let found = reports.iter().flat_map(|report| {
                report.mistakes().iter().map(|mistake| describe(report.label(), mistake))
            });
            let mut summary = json!({
                "success": errors == 0, "network": network.name(), "tools": tools,
                "errors": errors, "warnings": warnings, "mistakes": found.collect::<Value>(),
            });
            redactor.scrub_json(&mut summary);
            terminal::say_json(&summary)?;
        } else {
            for report in &reports {
                terminal::say(&redactor.scrub(&format!("{report}\n")))?;
            }
            let style = if errors == 0 { GREEN } else { RED };
            terminal::say(&format!(
                "{style}{}, {}{style:#} in {} (network {network}, {})",
                count(errors, "error"),
                count(warnings, "warning"),
                printable(&settings.project.root().to_string_lossy()),
                count(tools, "tool"),
            ))?;
        }
        Ok(exit_status(errors == 0))
    }
}

fn describe(file: &str, mistake: &Mistake) -> Value {
    json!({
        "severity": if mistake.is_warning() { "warning" } else { "error" },
        "file": file,
        "line": mistake.line(),
        "column": mistake.column(),
        "field": mistake.field(),
        "problem": mistake.problem(),
        "help": mistake.help_text(),
    })
}
