//! `bursar import`: manifests from an OpenAPI description or an MCP server.

mod source;
mod writing;

use std::process::ExitCode;

use clap::Args;
use errors_core::{Redactor, ToolChainError};
use importer::Options;
use runtime::settings::{Settings, environment};
use runtime::wiring::App;
use url::Url;

use self::source::Source;
use super::Invocation;
use super::failure::{fail, misuse};

#[derive(Args)]
pub(crate) struct Import {
    /// An OpenAPI 3.0 or 3.1 description, in JSON or YAML; with --mcp, a server's URL
    #[arg(
        value_name = "FILE|URL",
        required_unless_present = "command",
        conflicts_with = "command"
    )]
    source: Option<String>,

    /// Import the tools of the MCP server at the URL, or of the one that the words after -- start
    #[arg(long, conflicts_with_all = ["tag", "method", "server"])]
    mcp: bool,

    /// Names the folder, the base and its variables [default: after the file, host or program]
    #[arg(long)]
    name: Option<String>,

    /// Import only the operations with this name, in which * stands for anything; repeatable
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    only: Vec<String>,

    /// Import only the operations with this tag; repeatable
    #[arg(long)]
    tag: Vec<String>,

    /// Import only the operations with this HTTP method; repeatable
    #[arg(long, value_delimiter = ',')]
    method: Vec<String>,

    /// Put this before each tool's name
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,

    /// Call this server, and not the one that the description names
    #[arg(long, value_name = "URL", value_parser = source::web_url)]
    server: Option<Url>,

    /// Send this variable as a bearer token, and no other credential
    #[arg(long, value_name = "NAME", value_parser = variable, conflicts_with = "command")]
    token_variable: Option<String>,

    /// Make tools that pay when they are asked to, each call at most this: "0.05 USDC"
    #[arg(long, value_name = "AMOUNT", conflicts_with = "command")]
    max_amount: Option<String>,

    /// Say what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// The program of an MCP server on stdio, with its arguments
    #[arg(last = true, requires = "mcp")]
    command: Vec<String>,
}

impl Import {
    pub(super) async fn run(self, invocation: &Invocation) -> anyhow::Result<ExitCode> {
        let (project, overrides) = (invocation.project.clone(), invocation.flags.overrides());
        let environment = environment();
        let app = App::new(
            Settings::draft(project, &overrides, &environment).settings,
            environment,
            None,
        );
        let source = match Source::of(self.source.as_deref(), self.mcp, &self.command) {
            Ok(source) => source,
            Err(problem) => return Ok(misuse(&format!("error: {problem}"))),
        };
        let mut options = Options::new(&self.name.unwrap_or_else(|| source.name()));
        (options.only, options.tags, options.methods) = (self.only, self.tag, self.method);
        (options.server, options.token_variable) = (self.server, self.token_variable);
        options.prefix = self.prefix.unwrap_or_default();
        options.max_amount =
            match self.max_amount.map(|it| app.settings.assets.parse_amount(&it)).transpose() {
                Ok(most) => most.map(|it| it.to_string()),
                Err(problem) => return Ok(misuse(&format!("error: '--max-amount' {problem}"))),
            };
        match source.import(&app, &mut options).await {
            Ok(import) => writing::write(invocation, import, &options, self.dry_run),
            Err(error) => fail(error.downcast::<ToolChainError>()?, &Redactor::new(), false),
        }
    }
}

fn variable(name: &str) -> Result<String, &'static str> {
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| name.to_owned()).ok_or("must be a variable's name, such as API_TOKEN")
}
