//! Tools over `http_client`, called against real servers on loopback.

mod failures;
mod fetching;
mod guards;
mod loading;
mod redirects;
mod requests;
mod server;
mod streams;

use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::server::{Server, reply};
use crate::{Caller, HttpClient, Toolbox};

const TOKEN: &str = "tok/en+4f9c 2e7b";
const URL_KEY: &str = "k3y0fTheUrl";

/// A project whose tool `t` has a config in YAML's flow style, with `ORIGIN` in it replaced.
struct Project {
    folder: TempDir,
    toolbox: Toolbox,
}

impl Project {
    /// The tool takes whichever of the arguments `a` and `b` its config uses.
    fn new(origin: &str, config: &str) -> Self {
        let used = ["a", "b"].into_iter().filter(|name| config.contains(&format!("{{{name}}}")));
        let parameters: Value = used.map(|name| json!({"name": name})).collect();
        let manifest = format!(
            "executor_id: http_client\nconfig: {{{config}}}\nparameters: {parameters}\n\
             retry: {{max_attempts: 2, backoff_ms: 1}}\ncircuit_breaker: {{failure_threshold: 99}}"
        );
        Self::of_files(origin, &[("t.yaml", &manifest)])
    }

    fn of_files(origin: &str, files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let tools = folder.path().join(".ai/tools");
        std::fs::create_dir_all(&tools).unwrap();
        for (name, text) in files {
            std::fs::write(tools.join(name), text.replace("ORIGIN", origin)).unwrap();
        }
        let toolbox = Toolbox::builder()
            .primitive(Arc::new(HttpClient::new(folder.path())))
            .environment([
                ("TOKEN", TOKEN),
                ("BASE", origin),
                ("WHOLE_URL", &format!("{origin}/forecast/{URL_KEY}")),
                ("WHOLE_HEADER", "Bearer abcdef123456\n"),
            ])
            .project(folder.path())
            .build();
        Self { folder, toolbox }
    }

    /// The result of calling `t`, or its error.
    async fn call(&self, arguments: Value) -> Value {
        let outcome = self.toolbox.call("t", arguments, Caller::new("tester")).await;
        outcome.unwrap_or_else(|error| json!(error))
    }
}

async fn call(server: &Server, config: &str) -> Value {
    Project::new(&server.origin, config).call(json!({})).await
}

/// Compares the values at the JSON pointers in `expected`.
#[track_caller]
fn expect(actual: &Value, expected: Value) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(actual.pointer(pointer), Some(value), "{pointer} of {actual:#}");
    }
}
