//! `/healthz`, `/readyz` and `/metrics`. They ask for no sign-in, so they name no payment,
//! recipient, agent or URL, and give an error's code without its message.

mod calls;
mod exposition;
mod reading;
mod sensors;

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use chain_exec::Toolbox;
use listener::HostName;
use payments::Operator;
use serde_json::{Map, json};

pub use self::calls::CallMetrics;
use self::sensors::Sensors;
use crate::wrong_host::WRONG_HOST;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A toolbox, with the metrics that observe it.
pub(crate) type Tools = (Toolbox, Arc<CallMetrics>);

struct Monitor {
    sensors: Sensors,
    tools: Option<Tools>,
    hosts: Vec<HostName>,
}

pub(crate) fn routes(operator: Operator, tools: Option<Tools>, hosts: Vec<HostName>) -> Router {
    Router::new()
        .route("/healthz", get(async || ([(CACHE_CONTROL, "no-store")], "ok\n")))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(Arc::new(Monitor { sensors: Sensors::new(operator), tools, hosts }))
}

async fn readiness(State(monitor): State<Arc<Monitor>>) -> Response {
    let checks = monitor.sensors.prerequisites().await;
    let is_ready = checks.iter().all(|(_, outcome)| outcome.is_ok());
    let checks = Map::from_iter(checks.into_iter().map(|(name, outcome)| {
        (name.to_owned(), outcome.map_or_else(|code| code.as_str(), |()| "ok").into())
    }));
    let status = if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    let body = Json(json!({"ready": is_ready, "checks": checks}));
    (status, [(CACHE_CONTROL, "no-store")], body).into_response()
}

/// Only this route checks `Host`. It shows the balance, which a web page must not read by DNS
/// rebinding. The probes show nothing of worth, and load balancers send them names of their own.
async fn metrics(State(monitor): State<Arc<Monitor>>, headers: HeaderMap) -> Response {
    if !listener::is_for_us(&headers, &monitor.hosts) {
        return (StatusCode::FORBIDDEN, format!("{WRONG_HOST}\n")).into_response();
    }
    match exposition::text(monitor.sensors.survey().await, monitor.tools.as_ref()) {
        Ok(text) => {
            ([(CONTENT_TYPE, OPEN_METRICS), (CACHE_CONTROL, "no-store")], text).into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
