//! Starting and stopping Bursar inside another program.

use std::fmt;
use std::path::{Path, PathBuf};

use errors_core::{ErrorCode, Result, ToolChainError, ValidationError};
use payments::Operator;
use policy::Assets;
use tokio::task::JoinSet;

use crate::Agent;
use crate::project::{Project, resolve_path};
use crate::settings::{Overrides, Settings, environment, values};
use crate::wiring::{App, save_last_error_counts};

/// Says where a [`Bursar`] finds its files. Everything else is set in `.ai/bursar.yaml`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    project: Option<PathBuf>,
    state_dir: Option<PathBuf>,
}

/// A running Bursar. Its background work, such as finishing payments, ends when it is dropped.
pub struct Bursar {
    app: App,
    _tasks: JoinSet<()>,
}

impl Builder {
    /// The project's folder. By default it is the nearest folder upward that has `.ai`.
    pub fn project(self, folder: impl Into<PathBuf>) -> Self {
        Self { project: Some(folder.into()), ..self }
    }

    /// Where ledgers, sandboxes and the record of trust are kept. By default it is the folder that
    /// the `bursar` program uses, so that the two share their limits.
    pub fn state_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { state_dir: Some(folder.into()), ..self }
    }

    /// Reads the config and the tools, and starts the background work on the current tokio runtime.
    /// The wallet, the ledger and the cluster are opened by the first call that needs them.
    pub fn start(self) -> Result<Bursar> {
        if tokio::runtime::Handle::try_current().is_err() {
            let message = "Bursar was started outside a tokio runtime";
            return Err(ToolChainError::new(ErrorCode::InternalError, message)
                .with_hint("Call `start` from async code."));
        }
        let absolute = |name, path: Option<PathBuf>| {
            let path = path.map(|path| resolve_path(&path, Path::new("."))).transpose();
            path.map_err(|problem| ValidationError::new(name, problem))
        };
        let overrides = Overrides {
            project: absolute("project", self.project)?,
            state_dir: absolute("state_dir", self.state_dir)?,
            ..Overrides::default()
        };
        let project = Project::find(overrides.project.as_deref())
            .map_err(|error| ValidationError::new("project", error.to_string()))?;
        let environment = environment();
        let settings = Settings::read(project, &overrides, &environment).strict();
        let app = App::new(settings.map_err(|report| report.without_values())?, environment, None);

        let (mut tasks, toolbox) = (app.start_serving(), app.toolbox.clone());
        tasks.spawn(async move { toolbox.watch().await });
        Ok(Bursar { app, _tasks: tasks })
    }
}

impl Bursar {
    /// Starts with the folders that the `bursar` program would use.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The assets that amounts may be written in.
    pub fn assets(&self) -> &Assets {
        &self.app.settings.assets
    }

    /// The handle of the agent that the config and the policy know by `name`.
    pub fn agent(&self, name: &str) -> Result<Agent<'_>> {
        let name = values::name(name).map_err(|problem| ValidationError::new("agent", problem))?;
        Ok(Agent::new(name, &self.app.toolbox, self.assets()))
    }

    /// The handle that approves, freezes and reads every agent's payments. Never give it to one.
    pub fn operator(&self) -> Operator {
        self.app.payments.operator()
    }

    /// Waits for the payments that calls have begun. Any that is still under way afterwards is
    /// finished by the next Bursar on this ledger.
    pub async fn stop(self) {
        self.app.toolbox.stop();
        self.app.toolbox.drain().await;
        save_last_error_counts(&self.app.payments).await;
    }
}

impl fmt::Debug for Bursar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let project = self.app.settings.project.root();
        formatter.debug_struct("Bursar").field("project", &project).finish_non_exhaustive()
    }
}
