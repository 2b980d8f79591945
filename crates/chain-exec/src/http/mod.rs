//! The `http_client` primitive. [`wire`] exchanges bytes; the rest reads a config, makes one attempt
//! and says what came of it.

mod attempt;
mod compose;
mod content;
mod encode;
mod events;
mod failure;
mod reader;
mod review;
mod secrets;
mod settings;
mod sink;
#[cfg(test)]
mod tests;
mod wire;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use errors_core::{Result, ToolChainError};
use serde_json::Value;

use self::attempt::Attempt;
use self::settings::Settings;
use crate::{Annotations, CallContext, Draft, Finding, Landing, Primitive};

/// The primitive `http_client`: it sends the request that a config describes, and answers with
/// `status_code`, `headers` and `body`.
///
/// ```
/// use std::sync::Arc;
///
/// use chain_exec::{HttpClient, Toolbox};
///
/// const FORECAST: &str = "
/// executor_id: http_client
/// config: {url: 'https://weather.example/v1/{city}'}
/// parameters: [{name: city, type: string, required: true}]
/// ";
///
/// let http = Arc::new(HttpClient::new("."));
/// let toolbox = Toolbox::builder().primitive(http).builtin("forecast.yaml", FORECAST).build();
/// assert_eq!(toolbox.list("docs")[0].annotations.read_only, Some(true));
/// ```
pub struct HttpClient {
    project: PathBuf,
    pool: wire::Pool,
}

impl HttpClient {
    /// A client whose `ca_file` and `file_sink` paths start at `project`. It reads and opens
    /// nothing until it is called.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        Self { project: project.into(), pool: wire::Pool::default() }
    }
}

impl fmt::Debug for HttpClient {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("HttpClient").finish_non_exhaustive()
    }
}

#[async_trait]
impl Primitive for HttpClient {
    fn id(&self) -> &str {
        "http_client"
    }

    fn review(&self, config: Draft<'_>) -> Vec<Finding> {
        review::findings(config)
    }

    fn annotations(&self, config: Draft<'_>) -> Annotations {
        review::annotations(config)
    }

    fn time_limit(&self, config: &Value) -> Duration {
        settings::timeout(config)
    }

    fn holds_secrets(&self, key: &str) -> bool {
        secrets::KEYS.contains(&key)
    }

    fn secrets_within(&self, key: &str, secret: &str) -> Vec<String> {
        secrets::within(key, secret)
    }

    fn encode(&self, landing: &Landing<'_>) -> Result<Value, String> {
        encode::encode(landing).map_err(str::to_owned)
    }

    async fn run(&self, config: Value, call: &CallContext) -> Result<Value> {
        let settings = Settings::read(&config, call.declared);
        let mut settings = settings.map_err(|it| reader::invalid(&config, it))?;
        settings.timeout = call.share.unwrap_or(settings.timeout);
        Attempt::new(self, &settings, &config, call).make().await
    }

    fn may_repeat(&self, config: &Value, call: &CallContext, error: &ToolChainError) -> bool {
        // Events that reached a sink would be written twice.
        !error.details.contains_key(failure::EVENTS_WRITTEN)
            && (settings::is_idempotent(config, call.declared)
                || error.details.get(failure::SENT) == Some(&Value::Bool(false)))
    }
}
