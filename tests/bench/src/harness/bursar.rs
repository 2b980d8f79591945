//! A throwaway project for Bursar.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use solana_sdk::signature::Keypair;
use tempfile::TempDir;

use super::Client;
use crate::Programs;

pub(crate) struct Project {
    folder: TempDir,
    program: PathBuf,
    flags: Vec<String>,
}

impl Project {
    /// Limits, a budget for fees and both rates are checked, and none refuses.
    pub(crate) const POLICY: &str = include_str!("policy.yaml");

    /// On the sandbox, with nothing but a policy.
    pub(crate) fn new(programs: &Programs) -> Result<Self> {
        let folder = TempDir::new()?;
        fs::create_dir_all(folder.path().join("project/.ai/tools"))?;
        fs::write(folder.path().join("project/.ai/policy.yaml"), Self::POLICY)?;
        Ok(Self { folder, program: programs.bursar.clone(), flags: Vec::new() })
    }

    /// With `count` tools, from `forecast_0` on, that each get a city's forecast from `upstream`.
    pub(crate) fn with_tools(self, count: usize, upstream: &str) -> Result<Self> {
        (0..count).try_for_each(|number| self.write_tool(number, upstream))?;
        Ok(self)
    }

    pub(crate) fn write_tool(&self, number: usize, upstream: &str) -> Result<()> {
        let manifest = format!(
            "description: Forecast {number} for a city\n\
                 executor_id: http_client\n\
                 config:\n  url: \"{upstream}/forecast/{{city}}?model={number}\"\n\
                 parameters:\n  - {{name: city, type: string, required: true, description: A city}}\n"
        );
        let file = format!("project/.ai/tools/forecast_{number}.yaml");
        Ok(fs::write(self.folder.path().join(file), manifest)?)
    }

    /// What its server has logged.
    pub(crate) fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.path().join("log"))?)
    }

    /// Adds `steps_1` and `steps_11`, which call `forecast_0` so many times and give the last answer.
    pub(crate) fn with_steps(self) -> Result<Self> {
        for count in [1, 11] {
            let step = |it| {
                format!("    - {{id: s{it}, tool: forecast_0, with: {{city: \"{{city}}\"}}}}\n")
            };
            let manifest = format!(
                "executor_id: steps\nconfig:\n  steps:\n{}  result: \"{{steps.s{count}}}\"\n\
                 parameters: [{{name: city, type: string, required: true}}]\n",
                String::from_iter((1..=count).map(step)),
            );
            fs::write(
                self.folder.path().join(format!("project/.ai/tools/steps_{count}.yaml")),
                manifest,
            )?;
        }
        Ok(self)
    }

    /// `place` is a file, or the URL of a database.
    pub(crate) fn with_ledger(mut self, place: &str) -> Self {
        self.flags.extend(["--ledger", place].map(String::from));
        self
    }

    pub(crate) fn on_localnet(mut self, rpc_url: &str, wallet: &Keypair) -> Result<Self> {
        let path = self.folder.path().join("wallet.json");
        let mut file = File::options().create_new(true).write(true).mode(0o600).open(&path)?;
        write!(file, "{:?}", wallet.to_bytes())?;
        let flags = ["--network", "localnet", "--rpc-url", rpc_url, "--wallet"];
        self.flags.extend(flags.map(String::from).into_iter().chain([path.display().to_string()]));
        Ok(self)
    }

    /// Starts `bursar serve`, which logs to a file at its default level.
    pub(crate) fn serve(&self) -> Result<Client> {
        let folder = self.folder.path();
        let mut command = Command::new(&self.program);
        command.arg("serve").args(&self.flags).current_dir(folder.join("project"));
        command.env_clear().env("HOME", folder).stderr(File::create(folder.join("log"))?);
        Client::connect(&mut command)
    }
}
