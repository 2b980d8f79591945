//! `bursar demo`: a real MCP client drives a real server, on a sandbox that is then thrown away.

mod show;
mod steps;

use std::path::Path;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, ensure};
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;
use rmcp::{Peer, RoleClient, ServiceExt};
use serde_json::Value;

use self::steps::Step;
use super::init;
use crate::terminal::say;

pub(super) async fn run() -> anyhow::Result<ExitCode> {
    let folder = tempfile::Builder::new().prefix("bursar-demo-").tempdir()?;
    let project = folder.path().join("project");
    for (file, text) in init::STARTER {
        init::create(&project.join(file), text).context("cannot write the demo's project")?;
    }
    let (server, _) = TokioChildProcess::builder(serve(folder.path(), &project)?)
        .stderr(Stdio::inherit())
        .spawn()?;
    let client = ().serve(server).await.context("the server did not start")?;
    let toured = tour(&client).await;
    client.cancel().await?;
    toured.map(|()| ExitCode::SUCCESS)
}

/// `bursar serve` with none of the user's variables, and a home folder that has no tools.
fn serve(folder: &Path, project: &Path) -> anyhow::Result<tokio::process::Command> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"BURSAR_") {
            command.env_remove(name);
        }
    }
    command.env("HOME", folder).env("USERPROFILE", folder);
    command.args(["serve", "--agent", "demo", "--log-level", "error"]);
    command.arg("--project").arg(project).arg("--state-dir").arg(folder.join("state"));
    Ok(command)
}

async fn tour(client: &Peer<RoleClient>) -> anyhow::Result<()> {
    say(&show::opening(client.list_all_tools().await?.len()))?;
    for (index, step) in steps::all().iter().enumerate() {
        say(&show::request(index + 1, step))?;
        let answer = call(client, step).await?;
        say(&show::answer(step, &answer))?;
        for (pointer, expected) in &step.expected {
            let found = answer.pointer(pointer).unwrap_or(&Value::Null);
            ensure!(found == expected, "`{pointer}` should be {expected}, in {answer}");
        }
    }
    say(&show::closing())
}

async fn call(client: &Peer<RoleClient>, step: &Step) -> anyhow::Result<Value> {
    let mut request = CallToolRequestParams::new(step.tool);
    request.arguments = step.arguments.as_object().cloned();
    client.call_tool(request).await?.structured_content.context("the answer has no content")
}
