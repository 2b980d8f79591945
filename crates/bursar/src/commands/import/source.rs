//! Getting the description, or the list of tools, that an import starts from.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use chain_exec::{CallContext, Caller, Primitive};
use importer::{Import, LARGEST_DESCRIPTION, Options};
use runtime::wiring::App;
use serde_json::{Value, json};
use url::Url;

pub(super) enum Source<'a> {
    File(PathBuf),
    Url(Url),
    McpUrl(Url),
    McpProgram(&'a str, &'a [String]),
}

pub(super) fn web_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
    url.ok_or("must be a URL that starts with http:// or https://")
}

impl<'a> Source<'a> {
    pub(super) fn of(
        place: Option<&str>,
        is_mcp: bool,
        command: &'a [String],
    ) -> Result<Self, String> {
        let place = place.unwrap_or_default();
        Ok(match (command.split_first(), web_url(place), is_mcp) {
            (Some((program, arguments)), ..) => Self::McpProgram(program, arguments),
            (None, Ok(url), true) => Self::McpUrl(url),
            (None, Ok(url), false) => Self::Url(url),
            (None, Err(problem), true) => {
                return Err(format!("an MCP server {problem}, or a program after `--`"));
            }
            (None, Err(_), false) => Self::File(place.into()),
        })
    }

    /// It is the operator's own text, so no description can choose which variables are read.
    pub(super) fn name(&self) -> String {
        let stem =
            |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        match self {
            Self::File(path) => stem(path),
            Self::Url(url) | Self::McpUrl(url) => url.host_str().unwrap_or_default().to_owned(),
            Self::McpProgram(program, _) => stem(Path::new(program)),
        }
    }

    pub(super) async fn import(&self, app: &App, options: &mut Options) -> anyhow::Result<Import> {
        let ((mcp, http), call) =
            (app.clients(), CallContext::new(Caller::new("import"), ["import"]));
        let server = match self {
            Self::File(path) => return Ok(importer::from_openapi(&read(path)?, options)?),
            Self::Url(url) => {
                // A password in it is for this one request, and must not reach a file.
                let mut source = url.clone();
                source.set_username("").and(source.set_password(None)).ok();
                options.source = Some(source);
                let description =
                    match http.run(json!({"url": url.as_str()}), &call).await?["body"].take() {
                        Value::String(text) => importer::parse(&text)?,
                        parsed => parsed,
                    };
                return Ok(importer::from_openapi(&description, options)?);
            }
            Self::McpUrl(url) => json!({"url": url.as_str()}),
            Self::McpProgram(program, arguments) => json!({"command": program, "args": arguments}),
        };
        let mut config = server.clone();
        if let Some(name) = &options.token_variable {
            let token = std::env::var(name)
                .with_context(|| format!("`{name}` is needed to list the tools"))?;
            config["auth"] = json!({"type": "bearer", "token": token});
        }
        Ok(importer::from_mcp(&mcp.list_tools(config, &call).await?, server, options))
    }
}

fn read(path: &Path) -> anyhow::Result<Value> {
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|it| it.take(LARGEST_DESCRIPTION as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read `{}`", path.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    anyhow::ensure!(
        !is_malformed || bytes.len() > LARGEST_DESCRIPTION,
        "`{}` is not UTF-8 text",
        path.display()
    );
    Ok(importer::parse(&text)?)
}
