//! The MCP sessions of clients that shake hands.
//!
//! A session is only its id, which every server can check without having seen it before. It grants
//! nothing. Its use is to tell apart the request ids of two clients of one agent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use chain_exec::CancellationToken;
use rmcp::model::RequestId;
use sha2::{Digest, Sha256};

use super::refusal::Refusal;
use crate::handler::Cancellation;

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Session {
    agent: String,
    nonce: u128,
}

impl Session {
    pub(super) fn start(agent: &str) -> Option<Self> {
        let mut nonce = [0; 16];
        getrandom::fill(&mut nonce).ok()?;
        Some(Self { agent: agent.to_owned(), nonce: u128::from_be_bytes(nonce) })
    }

    /// The session that a request names, if any. One that began under another agent is unknown.
    pub(super) fn of(agent: &str, headers: &HeaderMap) -> Result<Option<Self>, Refusal> {
        let Some(id) = headers.get(SESSION_ID) else { return Ok(None) };
        let nonce = id.to_str().ok().and_then(|id| u128::from_str_radix(id.get(..32)?, 16).ok());
        let session = nonce.map(|nonce| Self { agent: agent.to_owned(), nonce });
        session.filter(|it| it.id().as_ref() == Some(id)).map(Some).ok_or(Refusal::UnknownSession)
    }

    pub(super) fn id(&self) -> Option<HeaderValue> {
        let seal = Sha256::new().chain_update(self.nonce.to_be_bytes()).chain_update(&self.agent);
        format!("{:032x}{:.32x}", self.nonce, seal.finalize()).try_into().ok()
    }
}

/// The requests of sessions that this server is working on.
#[derive(Default)]
pub(super) struct Requests(Mutex<HashMap<(Session, RequestId), Weak<CancellationToken>>>);

impl Requests {
    /// The request is forgotten once what this returns is dropped.
    pub(super) fn begin(&self, session: Session, id: RequestId) -> Cancellation {
        let cancellation = Cancellation::default();
        let mut requests = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        requests.retain(|_, request| request.strong_count() > 0);
        requests.insert((session, id), Arc::downgrade(&cancellation.0));
        cancellation
    }

    pub(super) fn cancel(&self, session: Session, id: RequestId) {
        let requests = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(request) = requests.get(&(session, id)).and_then(Weak::upgrade) {
            request.cancel();
        }
    }
}
