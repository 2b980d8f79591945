//! MCP Toolbox, with the tools that [`Project::with_tools`](super::Project::with_tools) declares.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::Client;
use crate::Programs;

pub(crate) struct Toolbox {
    folder: TempDir,
    program: PathBuf,
}

impl Toolbox {
    /// The tools are all in one file, which is how Toolbox is usually set up.
    pub(crate) fn new(programs: &Programs, count: usize, upstream: &str) -> Result<Self> {
        let source = format!(
            "kind: source\nname: weather\ntype: http\nbaseUrl: {upstream}\n\
             allowPrivateNetworks: true\n"
        );
        let tools = (0..count).map(|number| {
            format!(
                "---\nkind: tool\nname: forecast_{number}\ntype: http\nsource: weather\n\
                 description: Forecast {number} for a city\n\
                 method: GET\npath: \"/forecast/{{{{.city}}}}?model={number}\"\n\
                 pathParams:\n  - {{name: city, type: string, description: A city}}\n"
            )
        });
        let folder = TempDir::new()?;
        fs::write(folder.path().join("tools.yaml"), source + &String::from_iter(tools))?;
        Ok(Self { folder, program: programs.toolbox.clone() })
    }

    pub(crate) fn serve(&self) -> Result<Client> {
        let folder = self.folder.path();
        let mut command = Command::new(&self.program);
        command.args(["--stdio", "--disable-version-check", "--config", "tools.yaml"]);
        command.current_dir(folder).env_clear().env("HOME", folder);
        Client::connect(command.stderr(File::create(folder.join("log"))?))
    }
}
