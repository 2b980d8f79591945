//! What `bursar trust` puts before the operator. Each file is read once, before any question.

use std::collections::BTreeMap;

use chain_exec::{Pinned, Toolbox};
use config_file::Report;
use runtime::project::CONFIG_FILE;
use runtime::settings::{Settings, environment};
use runtime::trust::{Files, Program, Record, Referred};
use runtime::wiring::App;

use crate::commands::Invocation;

pub(super) struct Proposal {
    /// Runs with the proposed config.
    pub(super) app: App,
    /// With no wallet yet, and no subprocess tool allowed.
    pub(super) record: Record,
    pub(super) programs: Vec<Program>,
    /// The names of the tool files that do not load.
    pub(super) broken: Vec<String>,
}

impl Proposal {
    /// Fails if the config or the policy has an error, for those would serve.
    pub(super) fn read(invocation: &Invocation) -> Result<Self, Report> {
        let (project, environment) = (&invocation.project, environment());
        let (files, unreadable) = Files::read(project);
        if let Some(report) = unreadable.main.first() {
            return Err(report.clone());
        }
        let settings =
            Settings::of(&files, project.clone(), &invocation.flags.overrides(), &environment)
                .strict()?;
        if settings.spells_out_secret() {
            let problem = "a database's password, a PIN, a Vault token, and a webhook's secret or \
                           a URL of one that cannot be hidden, must be written as \
                           \"${NAME}\", since trusted files are shown and copied";
            return Err(Report::of_file(CONFIG_FILE, problem));
        }

        let app = App::with_tools(settings, environment, Pinned::new(files.tools.clone()));
        app.policy_file.of_text(files.policy.as_deref(), &app.settings)?;
        let (programs, referred) = examine(&app.toolbox, &files, &app.settings);
        let reports = unreadable.tools.into_iter().chain(app.toolbox.reports());
        let broken = reports.filter(Report::has_errors).map(|it| it.label().to_owned()).collect();
        Ok(Self { app, record: Record { files, referred, ..Record::default() }, programs, broken })
    }
}

fn examine(
    toolbox: &Toolbox,
    files: &Files,
    settings: &Settings,
) -> (Vec<Program>, BTreeMap<String, Vec<Referred>>) {
    let (mut programs, mut by_tool) = (Vec::new(), BTreeMap::new());
    for tool in toolbox.inspect_all() {
        let referred = Referred::by(&tool, &settings.project);
        programs.extend(Program::of(&tool, files, &referred));
        if !referred.is_empty() {
            by_tool.insert(tool.name, referred);
        }
    }
    (programs, by_tool)
}
