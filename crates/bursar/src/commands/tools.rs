//! `bursar tools`: what agents can call, and where each setting comes from.

use std::process::ExitCode;

use anyhow::Result;
use chain_exec::{ChainView, Toolbox};
use config_file::Report;
use errors_core::{ErrorCode, ToolChainError, excerpt, printable};
use runtime::wiring::App;
use serde_json::{Value, json};

use super::Invocation;
use crate::table::table;
use crate::terminal::{BOLD, YELLOW, complain, say, say_json, say_outcome};

/// How much of a description or a default fits in a table. JSON has the whole of it.
const CELL_CHARS: usize = 70;

#[derive(clap::Args)]
pub(crate) struct Tools {
    /// Show this tool's chain, and the file that set each value
    id: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Tools {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let App { toolbox, .. } = match invocation.start() {
            Ok(app) => app,
            Err(report) => return self.fail(report.without_values().into()),
        };
        let Some(id) = &self.id else {
            self.list(&toolbox, &invocation.flags.agent)?;
            return Ok(ExitCode::SUCCESS);
        };
        match toolbox.inspect(id) {
            Ok(view) if self.json => say_json(&json!(view))?,
            Ok(view) => say(&chain(&view))?,
            Err(error) => return self.fail(error),
        }
        Ok(ExitCode::SUCCESS)
    }

    fn fail(&self, error: ToolChainError) -> Result<ExitCode> {
        if self.json {
            say_outcome(Err(error))?;
        } else if error.code == ErrorCode::ToolNotFound {
            let nearest = error.details.get("nearest").and_then(|names| names[0].as_str());
            let help = nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            complain(&format!("error: {}{help}", error.message));
        } else {
            complain(&format!("{error}\nRun `bursar check` to see each mistake in place."));
        }
        Ok(ExitCode::FAILURE)
    }

    fn list(&self, toolbox: &Toolbox, agent: &str) -> Result<()> {
        let reports = toolbox.reports();
        let broken: Vec<_> =
            reports.iter().filter(|it| it.has_errors()).map(Report::label).collect();
        let tools = toolbox.list(agent).into_iter().map(|tool| {
            let view = toolbox.inspect(&tool.name).ok();
            let file = view.and_then(|view| Some(view.links.into_iter().next()?.config_path));
            (tool, file.unwrap_or_default())
        });
        if self.json {
            let tools = tools.map(|(tool, file)| {
                let mut tool = json!(tool);
                tool["config_path"] = file.into();
                tool
            });
            return say_json(&json!({"tools": tools.collect::<Value>(), "broken_files": broken}));
        }
        let rows = tools.map(|(tool, file)| [tool.name, file, cell(&tool.description)]);
        say(&table(["TOOL", "FILE", "DESCRIPTION"], rows))?;
        if !broken.is_empty() {
            say(&format!(
                "\n{YELLOW}These files have errors; `bursar check` shows them:{YELLOW:#}"
            ))?;
        }
        broken.iter().try_for_each(|file| say(&format!("  {}", printable(file))))
    }
}

fn chain(view: &ChainView) -> String {
    let ids = view.links.iter().map(|link| link.tool_id.as_str()).chain([view.primitive.as_str()]);
    let title = format!("{BOLD}{}{BOLD:#}", printable(&ids.collect::<Vec<_>>().join(" → ")));
    let links = view.links.iter().map(|link| [link.tool_id.clone(), link.config_path.clone()]);
    let mut parts = vec![title, table(["LINK", "FILE"], links)];

    let parameters = view.parameters.iter().map(|it| {
        let kind = &it.schema["type"];
        let kind = if kind.is_null() { "any".into() } else { kind.to_string().replace('"', "") };
        let absent = match it.schema.get("default") {
            _ if it.required => "(required)".to_owned(),
            default => default.map(|it| cell(&it.to_string())).unwrap_or_default(),
        };
        [it.name.clone(), kind, absent, it.set_at.clone()]
    });
    if !view.parameters.is_empty() {
        parts.push(table(["PARAMETER", "TYPE", "DEFAULT", "SET AT"], parameters));
    }
    let config = view.config.iter();
    let config = config.map(|it| [it.field.clone(), it.set_at.clone(), it.value.to_string()]);
    if !view.config.is_empty() {
        parts.push(table(["CONFIG", "SET AT", "VALUE"], config));
    }
    parts.join("\n\n")
}

fn cell(text: &str) -> String {
    excerpt(&text.split_whitespace().collect::<Vec<_>>().join(" "), CELL_CHARS).into_owned()
}
