//! What is asked of every request, and said in every answer.

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Problem, Shared};
use crate::wrong_host::WRONG_HOST;

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, browsers would send our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub(super) async fn guard(State(app): State<Shared>, request: Request, next: Next) -> Response {
    let mut response = if !listener::is_for_us(request.headers(), &app.hosts) {
        Problem::forbidden(WRONG_HOST).into_response()
    } else if !request.method().is_safe() && is_from_elsewhere(request.headers()) {
        Problem::forbidden("That form came from another site. Nothing was changed.").into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A strict cookie is not enough: another port of this host, or a sibling name, is the same site.
/// A browser sends one of these two headers with every form, and a page can forge neither.
fn is_from_elsewhere(headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin";
    }
    headers.get(ORIGIN).is_some_and(|origin| {
        let authority = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
        authority.is_none_or(|(_, theirs)| headers.get(HOST).is_none_or(|ours| ours != theirs))
    })
}
