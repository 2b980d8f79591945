//! `bursar explain`: the catalogue of errors, in a terminal.

use std::process::ExitCode;

use anyhow::{Result, bail};
use errors_core::{ErrorCode, excerpt, nearest_names};
use serde_json::{Value, json};

use crate::table::table;
use crate::terminal::{BOLD, DIM, say, say_json};

#[derive(clap::Args)]
pub(crate) struct Explain {
    /// An error's code, such as POLICY_VIOLATION. Without one, every code is listed
    code: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub(super) fn run(self) -> Result<ExitCode> {
        let all = ErrorCode::ALL.iter().copied();
        match (self.code.as_deref().map(find).transpose()?, self.json) {
            (Some(code), true) => say_json(&as_json(code)),
            (Some(code), false) => say(&page(code)),
            (None, true) => say_json(&all.map(as_json).collect()),
            (None, false) => {
                let rows = all.map(|code| [code.as_str(), code.explain().cause].map(String::from));
                say(&table(["CODE", "CAUSE"], rows))
            }
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// People paste a code with the brackets of a log line, or type it with dashes.
fn find(typed: &str) -> Result<ErrorCode> {
    let name = typed.trim_matches(|c: char| !c.is_alphanumeric()).replace(['-', ' '], "_");
    if let Some(code) = ErrorCode::from_name(&name) {
        return Ok(code);
    }
    let help = match nearest_names(&name, ErrorCode::ALL.iter().map(|it| it.as_str())).first() {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "`bursar explain` lists them all".to_owned(),
    };
    bail!("no error has the code `{}`; {help}", excerpt(typed, 100))
}

fn page(code: ErrorCode) -> String {
    let about = code.explain();
    let category = json!(about.category);
    let retry = if about.retryable { "usually retryable" } else { "usually not retryable" };
    let details = about.details.join(", ");
    let sections = [
        ("Cause", about.cause),
        ("What to do now", about.action),
        ("Lasting fix", about.fix),
        ("Details", &details),
    ];
    let category = category.as_str().unwrap_or_default();
    let mut page = format!("{BOLD}{code}{BOLD:#}  {DIM}{category}, {retry}{DIM:#}");
    for (title, text) in sections.into_iter().filter(|(_, text)| !text.is_empty()) {
        page += &format!("\n\n{BOLD}{title}{BOLD:#}\n  {text}");
    }
    page
}

fn as_json(code: ErrorCode) -> Value {
    let about = code.explain();
    json!({
        "code": code,
        "category": about.category,
        "retryable": about.retryable,
        "details": about.details,
        "cause": about.cause,
        "action": about.action,
        "fix": about.fix,
    })
}

#[cfg(test)]
mod tests;
