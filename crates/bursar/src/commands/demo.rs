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

use self::steps::{Call, Step};
use super::init;
use crate::terminal::say;

const PROJECT: &str = "project";
const ORDER: (&str, &str) = (".ai/tools/order_report.yaml", include_str!("demo/order.yaml"));

pub(super) async fn run() -> anyhow::Result<ExitCode> {
    let folder = tempfile::Builder::new().prefix("bursar-demo-").tempdir()?;
    let project = folder.path().join(PROJECT);
    for (file, text) in init::STARTER.into_iter().chain([ORDER]) {
        init::create(&project.join(file), text).context("cannot write the demo's project")?;
    }
    let serve = bursar(folder.path(), &["serve"])?;
    let (server, _) = TokioChildProcess::builder(serve).stderr(Stdio::inherit()).spawn()?;
    let client = ().serve(server).await.context("the server did not start")?;
    let toured = tour(&client, folder.path()).await;
    client.cancel().await?;
    toured.map(|()| ExitCode::SUCCESS)
}

/// `bursar` with none of the user's variables, and a home folder that has no tools.
fn bursar(folder: &Path, arguments: &[&str]) -> anyhow::Result<tokio::process::Command> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"BURSAR_") {
            command.env_remove(name);
        }
    }
    command.env("HOME", folder).env("USERPROFILE", folder);
    command.args(arguments).args(["--agent", "demo", "--log-level", "error"]);
    command.arg("--project").arg(folder.join(PROJECT));
    command.arg("--state-dir").arg(folder.join("state"));
    Ok(command)
}

async fn tour(client: &Peer<RoleClient>, folder: &Path) -> anyhow::Result<()> {
    say(&show::opening(client.list_all_tools().await?.len()))?;
    let (mut answer, mut budget) = (Value::Null, Value::Null);
    for (number, step) in (1..).zip(&mut steps::all()) {
        let Step::Agent(step) = step else {
            approve(number, &answer, folder).await?;
            continue;
        };
        step.arguments.get_mut("budget").into_iter().for_each(|it| it.clone_from(&budget));
        say(&show::request(number, step))?;
        answer = call(client, step).await?;
        answer.pointer("/result/budget_id").into_iter().for_each(|it| budget.clone_from(it));
        say(&show::answer(step, &answer))?;
        for (pointer, expected) in &step.expected {
            let found = answer.pointer(pointer).unwrap_or(&Value::Null);
            ensure!(found == expected, "`{pointer}` should be {expected}, in {answer}");
        }
    }
    say(&show::closing())
}

async fn approve(number: usize, answer: &Value, folder: &Path) -> anyhow::Result<()> {
    let token =
        answer["result"]["approval_token"].as_str().context("nothing waits for approval")?;
    let output = bursar(folder, &["approve", token])?.output().await?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    say(&show::approval(number, token, &String::from_utf8_lossy(&output.stdout)))
}

async fn call(client: &Peer<RoleClient>, step: &Call) -> anyhow::Result<Value> {
    let mut request = CallToolRequestParams::new(step.tool);
    request.arguments = step.arguments.as_object().cloned();
    client.call_tool(request).await?.structured_content.context("the answer has no content")
}
