//! The `http_client` primitive, and its engine for other primitives that speak HTTP.
//!
//! Such a primitive holds an [`HttpClient`], hands it the [`Primitive`] methods that concern
//! [`CONFIG_KEYS`] (`review`, `encode`, `credentials`, `holds_secrets`, `secrets_within` and
//! `time_limit`), and makes its requests through a [`Fetch`].

mod attempt;
mod body;
mod compose;
mod content;
mod deliver;
mod encode;
mod events;
mod failure;
mod fetch;
mod follow;
mod poster;
mod reader;
mod reply;
mod review;
mod secrets;
mod settings;
mod sink;
mod spool;
#[cfg(test)]
mod tests;
mod wire;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use errors_core::{Result, ToolChainError, ValidationError};
use serde_json::Value;

pub use ::http::{Request, Response};

pub use self::fetch::{Fetch, Unanswered};
#[doc(hidden)]
pub use self::follow::Followed;
pub(crate) use self::poster::{PostFailure, Posted, Poster};
pub use self::reply::Reply;
pub use self::review::CONFIG_KEYS;
#[doc(hidden)]
pub use self::spool::Received;
pub use self::wire::{Guard, Site};
use crate::reply_memory::ReplyMemory;
#[doc(hidden)]
pub use crate::reply_memory::Reservation;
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
    pool: Arc<wire::Pool>,
    sites: wire::Sites,
    memory: ReplyMemory,
}

impl HttpClient {
    /// A client whose `ca_file` and `file_sink` paths start at `project`. It reads and opens
    /// nothing until it is called.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        Self {
            project: project.into(),
            pool: Arc::default(),
            sites: wire::Sites::new(),
            memory: ReplyMemory::default(),
        }
    }

    /// Has `site` answer every request to the host of this name, whatever its scheme and port.
    #[must_use]
    pub fn with_site(mut self, host: impl Into<String>, site: Arc<dyn Site>) -> Self {
        self.sites.insert(host.into().to_ascii_lowercase(), site);
        self
    }

    /// As [`Primitive::review`], for a primitive that spends and checks the top-level keys itself.
    /// Any other key that nothing reads is an error.
    pub fn review_for_spending(&self, config: Draft<'_>) -> Vec<Finding> {
        review::findings_for_spending(config)
    }

    /// Whether the request of a rendered config is safe to send twice.
    pub fn is_idempotent(&self, config: &Value) -> bool {
        settings::is_idempotent(config, Annotations::default())
    }

    /// Reads a rendered config, and ignores the keys that are not [`CONFIG_KEYS`]. Nothing is sent
    /// yet. Its requests go only where `guard` admits. One that would not be retried
    /// gets a new connection.
    pub fn fetch<'a>(
        &'a self,
        config: &'a Value,
        call: &'a CallContext,
        guard: Arc<dyn Guard>,
    ) -> Result<Fetch<'a>> {
        let fetch = Fetch::new(self, config, call, Some(guard))?;
        if fetch.settings.destinations.files.is_empty() {
            return Ok(fetch);
        }
        let why = "can have a `file_sink` only in a tool over `http_client`";
        Err(ToolChainError::invalid_input(vec![ValidationError::new("stream", why)]))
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

    fn credentials(&self, config: Draft<'_>) -> Vec<String> {
        secrets::credentials(config)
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
        Fetch::new(self, &config, call, None)?.deliver().await
    }

    fn may_repeat(&self, config: &Value, call: &CallContext, error: &ToolChainError) -> bool {
        failure::may_repeat(error, settings::is_idempotent(config, call.declared))
    }
}
