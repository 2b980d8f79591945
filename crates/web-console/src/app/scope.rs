//! The secret path under which a sign-in's pages are served.
//!
//! A browser sends a cookie to every port of its host, so an agent's server on this machine would
//! get one that is set for `/`. The cookie is set for a path that only its own browser knows. The
//! pages are written as if they were at the root, and are moved under that path here.

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION, REFERER};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use url::{Position, Url};

const START: &str = "/s/";
const DIGITS: usize = 32;

/// How a page's own addresses begin. Text in a page has its quotes escaped, and so never matches.
const LINKS: [&str; 4] = [" href=\"", " action=\"", " formaction=\"", " content=\"0; url="];

/// The path of the sign-in that has this secret. It does not give the secret away.
pub(super) fn of(secret: &str) -> String {
    format!("{START}{:.DIGITS$}", hex::encode(Sha256::digest(format!("path {secret}"))))
}

/// Serves a request under such a path as one at the root, and keeps its links under the path.
pub(super) async fn enter(mut request: Request, next: Next) -> Response {
    let target = request.uri().path_and_query().map_or("", |it| it.as_str());
    let Some((scope, Ok(rest))) =
        split(target).map(|(scope, rest)| (scope.to_owned(), rest.parse()))
    else {
        return next.run(request).await;
    };
    *request.uri_mut() = rest;
    let (mut head, body) = next.run(request).await.into_parts();
    if let Some(location) = head.headers.get_mut(LOCATION)
        && let Some(path) = location.to_str().ok().filter(|path| split(path).is_none())
        && let Ok(moved) = HeaderValue::try_from(format!("{scope}{path}"))
    {
        *location = moved;
    }
    if !head.headers.get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/html")) {
        return Response::from_parts(head, body);
    }
    let Ok(page) = to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let page = LINKS.iter().fold(String::from_utf8_lossy(&page).into_owned(), |page, link| {
        page.replace(&format!("{link}/"), &format!("{link}{scope}/"))
    });
    head.headers.remove(CONTENT_LENGTH);
    Response::from_parts(head, Body::from(page))
}

/// The page that a form was sent from, as if it were at the root.
pub(super) fn referrer(headers: &HeaderMap) -> Option<String> {
    let url = Url::parse(headers.get(REFERER)?.to_str().ok()?).ok()?;
    let target = &url[Position::BeforePath..Position::AfterQuery];
    Some(split(target).map_or(target, |(_, rest)| rest).to_owned())
}

fn split(target: &str) -> Option<(&str, &str)> {
    let (scope, rest) = target.split_at_checked(START.len() + DIGITS)?;
    let is_scope = scope.strip_prefix(START)?.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_scope && rest.starts_with('/')).then_some((scope, rest))
}
