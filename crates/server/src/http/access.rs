//! Who makes a request.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use chain_exec::{Caller, async_trait};
use tokio::sync::Semaphore;

use super::oauth::OAuth;
use super::refusal::Refusal;

/// So that a flood of made-up tokens cannot crowd payments out of the store that they share.
const LOOKUPS_AT_ONCE: usize = 4;
const LOOKUP_TIME: Duration = Duration::from_secs(10);

/// Knows which agent each bearer token stands for.
#[async_trait]
pub trait Authenticator: Send + Sync + 'static {
    /// The agent's name, or `None` if the token is unknown or revoked. It is asked for every
    /// request, and again while a stream is open.
    ///
    /// An error means that there is no telling just now. It is logged, and the client is told to
    /// try again with the same token.
    async fn agent_of(&self, token: &str) -> errors_core::Result<Option<String>>;

    /// The same, with any [claims](Caller::with_claim) that the token makes. This is the one that
    /// the server asks.
    async fn caller_of(&self, token: &str) -> errors_core::Result<Option<Caller>> {
        Ok(self.agent_of(token).await?.map(Caller::new))
    }
}

pub(super) enum Access {
    ByToken {
        authenticator: Arc<dyn Authenticator>,
        lookups: Semaphore,
        oauth: Option<Box<OAuth>>,
    },
    /// Everyone is this agent.
    Open(String),
}

impl Access {
    pub(super) fn by_token(authenticator: Arc<dyn Authenticator>) -> Self {
        Self::ByToken { authenticator, lookups: Semaphore::new(LOOKUPS_AT_ONCE), oauth: None }
    }

    pub(super) fn oauth(&self) -> Option<&OAuth> {
        match self {
            Self::ByToken { oauth, .. } => oauth.as_deref(),
            Self::Open(_) => None,
        }
    }

    pub(super) async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Refusal> {
        let (authenticator, lookups) = match self {
            Self::ByToken { authenticator, lookups, .. } => (authenticator, lookups),
            Self::Open(agent) => return Ok(Caller::new(agent)),
        };
        let token = bearer_token(headers).ok_or(Refusal::NoToken)?;
        // Only a JWT has three parts.
        if let Some(oauth) = self.oauth().filter(|_| token.split('.').count() == 3) {
            return oauth.caller_of(token).await;
        }
        let lookup = async {
            let _turn = lookups.acquire().await;
            authenticator.caller_of(token).await
        };
        match tokio::time::timeout(LOOKUP_TIME, lookup).await {
            Ok(Ok(caller)) => return caller.ok_or(Refusal::UnknownToken),
            Ok(Err(error)) => {
                tracing::error!(code = %error.code, "cannot look up a token: {}", error.message);
            }
            Err(_) => tracing::error!("cannot look up a token: no answer in {LOOKUP_TIME:?}"),
        }
        Err(Refusal::CannotAuthenticate)
    }
}

/// With two such headers, a proxy and this server might each believe a different one.
fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let mut values = headers.get_all(AUTHORIZATION).iter();
    let only = values.next().filter(|_| values.next().is_none())?;
    let (scheme, token) = only.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
