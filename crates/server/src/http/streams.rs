//! Streams that stay open, to tell a client when its tools change.

use std::sync::Arc;

use axum::body::Body;
use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use chain_exec::CancellationToken;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio_util::sync::DropGuard;

use super::endpoint::Endpoint;
use super::limits::Place;
use super::refusal::Refusal;

/// The right to keep one stream open.
pub(super) struct Lease {
    /// Fires when the token is revoked, the server stops or the lease is dropped.
    pub(super) ended: CancellationToken,
    _end: DropGuard,
    _place: Place,
}

impl Lease {
    /// Makes the lease last as long as the body of `response`.
    pub(super) fn cover(self, response: Response) -> Response {
        // Otherwise nginx holds events back until its buffer is full.
        let unbuffered = [("x-accel-buffering", "no")];
        let response = response.map(|body| {
            Body::from_stream(body.into_data_stream().inspect(move |_| {
                let _kept = &self;
            }))
        });
        (unbuffered, response).into_response()
    }
}

impl Endpoint {
    pub(super) fn lease(
        self: &Arc<Self>,
        agent: &str,
        headers: &HeaderMap,
    ) -> Result<Lease, Refusal> {
        let place = self.streams.take(agent)?;
        let ended = self.in_flight.closing.child_token();
        let (endpoint, headers, end) = (Arc::clone(self), headers.clone(), ended.clone());
        tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
            let _end = end.drop_guard();
            // An outage does not end it: clients soon give up reconnecting, and it tells no secret.
            loop {
                tokio::time::sleep(endpoint.limits.recheck).await;
                let verdict = endpoint.access.caller(&headers).await;
                if matches!(verdict, Err(Refusal::UnknownToken | Refusal::BadAccessToken(_))) {
                    break;
                }
            }
        }));
        Ok(Lease { _end: ended.clone().drop_guard(), ended, _place: place })
    }

    /// The stream that a client which shook hands opens with GET.
    pub(super) fn announcements(
        self: &Arc<Self>,
        agent: &str,
        headers: &HeaderMap,
    ) -> Result<Response, Refusal> {
        let mut accepted = headers.get_all(ACCEPT).iter().flat_map(|value| value.to_str());
        if !accepted.any(|types| types.to_ascii_lowercase().contains("text/event-stream")) {
            return Err(Refusal::NotAcceptable);
        }
        let lease = self.lease(agent, headers)?;
        let changes = stream::unfold(self.toolbox.changes(agent), |mut changes| async {
            let changed = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
            changes.next().await.then(|| (Event::default().json_data(changed), changes))
        });
        // Some proxies pass on no head until there is a body.
        let events = stream::iter([Ok(Event::default().comment(""))]).chain(changes);
        let events = events.take_until(lease.ended.clone().cancelled_owned());
        Ok(lease.cover(Sse::new(events).keep_alive(KeepAlive::default()).into_response()))
    }
}
