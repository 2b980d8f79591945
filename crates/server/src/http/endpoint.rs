//! One request, from its head to rmcp.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::Method;
use axum::http::header::{AUTHORIZATION, HOST, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, Router};
use chain_exec::{Caller, Toolbox};
use errors_core::excerpt;
use futures::TryStreamExt;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::time::{Instant, timeout};

use super::Limits;
use super::access::Access;
use super::limits::Places;
use super::names::Names;
use super::oauth::{METADATA, OAuth};
use super::refusal::Refusal;
use super::session::{Requests, SESSION_ID, Session};
use crate::crowding;
use crate::handler::Handler;
use crate::transport::InFlight;

/// A body that takes longer has its token looked up again, or holding it back would outlast a
/// revocation.
const PROMPT: Duration = Duration::from_millis(100);

pub(super) struct Endpoint {
    pub(super) toolbox: Arc<Toolbox>,
    pub(super) access: Access,
    pub(super) limits: Limits,
    pub(super) in_flight: InFlight,
    pub(super) streams: Arc<Places>,
    requests: Arc<Places>,
    names: Names,
    cancellable: Requests,
}

impl Endpoint {
    pub(super) fn new(toolbox: Arc<Toolbox>, access: Access, names: Names, limits: Limits) -> Self {
        Self {
            toolbox,
            access,
            limits,
            in_flight: InFlight::default(),
            streams: Places::new("streams", limits.streams),
            requests: Places::new("requests", limits.requests),
            names,
            cancellable: Requests::default(),
        }
    }

    pub(super) fn router(self: Arc<Self>) -> Router {
        let mut routes = Router::new().route("/mcp", any(answer));
        if let Some(metadata) = self.access.oauth().map(OAuth::metadata) {
            let describe = get(async move || axum::Json(metadata));
            routes = routes
                .route(METADATA, describe.clone())
                .route(&format!("{METADATA}/{{*path}}"), describe);
        }
        routes.route("/healthz", get(async || "ok\n")).with_state(self)
    }

    async fn admit(self: &Arc<Self>, request: Request) -> Result<Response, Refusal> {
        let headers = request.headers();
        self.names.check(headers)?;
        let caller = self.access.caller(headers).await?;
        let session = Session::of(caller.agent(), headers)?;
        match *request.method() {
            Method::POST => self.post(caller, session, request).await,
            // The stateless revision has no such stream.
            Method::GET if session.is_some() => self.announcements(caller.agent(), headers),
            _ => Err(Refusal::Method),
        }
    }

    async fn post(
        self: &Arc<Self>,
        caller: Caller,
        session: Option<Session>,
        request: Request,
    ) -> Result<Response, Refusal> {
        let agent = caller.agent();
        let place = self.requests.take(agent)?;
        let (mut head, body) = request.into_parts();
        let admitted = Instant::now();
        let body = timeout(self.limits.body_time, self.read(body)).await;
        let body = body.map_err(|_| Refusal::Incomplete)??;
        if admitted.elapsed() >= PROMPT {
            self.access.caller(&head.headers).await?;
        }
        // Counted before it looks, so that a stop either waits for the request or is seen by it.
        let running = self.in_flight.calls.token();
        if self.in_flight.closing.is_cancelled() {
            return Err(Refusal::Stopping);
        }

        let (mut lease, mut started) = (None, None);
        match (serde_json::from_slice::<ClientJsonRpcMessage>(&body), session) {
            (Ok(JsonRpcMessage::Request(message)), session) => match (message.request, session) {
                (ClientRequest::InitializeRequest(_), _) => started = Session::start(agent),
                (ClientRequest::SubscriptionsListenRequest(_), _) => {
                    lease = Some(self.lease(agent, &head.headers)?);
                }
                (_, Some(session)) => {
                    head.extensions.insert(self.cancellable.begin(session, message.id));
                }
                (_, None) => {}
            },
            (Ok(JsonRpcMessage::Notification(message)), Some(session)) => {
                if let ClientNotification::CancelledNotification(cancelled) = message.notification
                    && let Some(id) = cancelled.params.request_id
                {
                    self.cancellable.cancel(session, id);
                }
            }
            // rmcp says what is wrong with it, if anything is.
            _ => {}
        }
        // The head lives in the request's context until the handler returns, so a call keeps its
        // place when its client has gone.
        if lease.is_none() {
            head.extensions.insert(Arc::new((place, running)));
        }
        // rmcp can write a whole request to a log.
        head.headers.remove(AUTHORIZATION);

        let closing = lease.as_ref().map_or(&self.in_flight.closing, |it| &it.ended).clone();
        let giving_up = self.in_flight.giving_up.clone();
        let handler = Handler {
            toolbox: Arc::clone(&self.toolbox),
            caller,
            closing,
            giving_up,
            writing: Arc::default(),
        };
        let mut response = self.dispatch(handler, Request::from_parts(head, body.into())).await;
        if let Some(id) = started.filter(|_| response.status().is_success()).and_then(|it| it.id())
        {
            response.headers_mut().insert(SESSION_ID, id);
        }
        Ok(match lease {
            Some(lease) => lease.cover(response),
            None => response,
        })
    }

    async fn read(&self, body: Body) -> Result<Vec<u8>, Refusal> {
        let limit = self.limits.body_bytes;
        if body.size_hint().lower() > limit as u64 {
            return Err(Refusal::TooLarge { bytes: limit });
        }
        let (mut chunks, mut whole) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.try_next().await.map_err(|_| Refusal::Incomplete)? {
            if whole.len() + chunk.len() > limit {
                return Err(Refusal::TooLarge { bytes: limit });
            }
            whole.extend_from_slice(&chunk);
        }
        crowding::check(&whole)?;
        Ok(whole)
    }

    /// Answers are plain JSON, so that a client learns at once when the server dies before one.
    async fn dispatch(&self, handler: Handler, request: Request) -> Response {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(self.limits.body_bytes)
            .disable_allowed_hosts();
        let sessions = Arc::new(NeverSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
        service.handle(request).await.map(Body::new)
    }
}

async fn answer(
    State(endpoint): State<Arc<Endpoint>>,
    Extension(peer): Extension<SocketAddr>,
    request: Request,
) -> Response {
    let host = request.headers().get(HOST).and_then(|host| host.to_str().ok());
    let host = host.map(|host| excerpt(host, 100).to_string());
    let refusal = match endpoint.admit(request).await {
        Ok(response) => return response,
        Err(refusal) => refusal,
    };
    // Clients try GET and DELETE as a matter of course.
    if refusal != Refusal::Method {
        tracing::warn!(%peer, host, "request refused: {refusal}");
    }
    let mut response = refusal.into_response();
    if let Some(oauth) = endpoint.access.oauth()
        && let Some(challenge) = response.headers_mut().get_mut(WWW_AUTHENTICATE)
        && let Ok(start) = challenge.to_str()
        && let comma = if start.contains('=') { "," } else { "" }
        && let Ok(whole) = format!("{start}{comma} {}", oauth.challenge()).try_into()
    {
        *challenge = whole;
    }
    response
}
