//! A rendered config, read as what to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use errors_core::{Result, ToolChainError, ValidationError};
use serde::Deserialize;
use serde_json::Value;

use super::Subprocess;
use crate::value::{as_text, spread};
use crate::{CallContext, seconds};

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Plan {
    /// The program as an agent may know it: without its folder.
    pub(super) name: String,
    pub(super) program: PathBuf,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) cwd: PathBuf,
    pub(super) input: Option<String>,
    pub(super) timeout: Duration,
    pub(super) success_codes: Vec<i32>,
    /// Whether the tool is declared idempotent or read-only.
    pub(super) is_repeatable: bool,
}

impl Plan {
    /// `config` fits the primitive's schema.
    pub(super) fn read(config: &Value, host: &Subprocess, call: &CallContext) -> Result<Self> {
        let timeout = timeout(config).map_err(|why| {
            let problem = ValidationError::new("timeout", why);
            ToolChainError::invalid_input(vec![problem.with_value(config["timeout"].clone())])
        })?;
        let command = config["command"].as_str().unwrap_or_default();
        let cwd = host.project.join(config["cwd"].as_str().unwrap_or_default());
        let text = |value| as_text(value).into_owned();
        let mut env = host.inherited.clone();
        for (name, value) in config["env"].as_object().into_iter().flatten() {
            match value {
                Value::Null => env.remove(name),
                value => env.insert(name.clone(), text(value)),
            };
        }
        env.extend(host.agent_variables.iter().map(|name| (name.clone(), call.agent().to_owned())));
        env.extend(host.claims_of(call));
        let args = config["args"].as_array().into_iter().flatten();
        let declared = call.declared;
        Ok(Self {
            name: Subprocess::name_in(config),
            // Platforms disagree on where a relative program is found once the folder changes.
            program: match is_relative_path(command) {
                true => std::path::absolute(cwd.join(command)).unwrap_or_else(|_| command.into()),
                false => command.into(),
            },
            args: args.flat_map(spread).map(text).collect(),
            env,
            cwd,
            input: Some(&config["input_data"]).filter(|it| !it.is_null()).map(text),
            timeout: call.share.unwrap_or(timeout),
            success_codes: Vec::deserialize(&config["success_codes"]).unwrap_or_else(|_| vec![0]),
            is_repeatable: (config["idempotent"].as_bool())
                .or(declared.idempotent)
                .or(declared.read_only)
                .unwrap_or(false),
        })
    }
}

pub(super) fn timeout(config: &Value) -> Result<Duration, String> {
    config.get("timeout").filter(|it| !it.is_null()).map_or(Ok(DEFAULT_TIMEOUT), seconds::read)
}

/// Whether `command` is found from the working folder, and not on `PATH`.
pub(super) fn is_relative_path(command: &str) -> bool {
    Path::new(command).is_relative() && command.contains(std::path::is_separator)
}
