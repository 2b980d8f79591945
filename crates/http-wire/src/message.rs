//! A request as it is kept between attempts, and a reply whose body is still to be read.

use std::net::SocketAddr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use http::Method;
use http::header::{
    ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER,
    USER_AGENT,
};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper_util::client::legacy::connect::HttpInfo;
use percent_encoding::percent_decode_str;
use tower::BoxError;
use url::{Position, Url};

use crate::error::{WireError, WireErrorKind};
use http_body_util::Full;

pub(crate) const BURSAR: HeaderValue =
    HeaderValue::from_static(concat!("bursar/", env!("CARGO_PKG_VERSION")));

/// A reply whose body is still to be read.
pub type Response = http::Response<UnsyncBoxBody<Bytes, BoxError>>;

/// A request that can be sent any number of times.
#[derive(Clone)]
pub struct Request {
    /// Its method.
    pub method: Method,
    /// A user and password in it are sent as basic authentication.
    pub url: Url,
    /// Beyond those that every request has.
    pub headers: HeaderMap,
    /// Its body, if it has one.
    pub body: Option<Vec<u8>>,
}

impl Request {
    /// A GET with no headers of its own.
    pub fn get(url: Url) -> Self {
        Self { method: Method::GET, url, headers: HeaderMap::new(), body: None }
    }

    /// A POST of `json`.
    pub fn post_json(url: Url, json: Vec<u8>) -> Self {
        let kind = (CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Self { method: Method::POST, url, headers: HeaderMap::from_iter([kind]), body: Some(json) }
    }

    /// With an absolute URI. Its own headers replace those that are added here.
    pub fn outgoing(&self) -> Result<http::Request<Vec<u8>>, WireError> {
        let Self { method, url, headers, body } = self;
        let mut outgoing = http::Request::builder()
            .method(method)
            .uri(format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]))
            .header(ACCEPT, "*/*")
            .header(USER_AGENT, BURSAR);
        if !url.username().is_empty() || url.password().is_some() {
            let both = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let both = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&both)));
            outgoing = outgoing.header(AUTHORIZATION, format!("Basic {both}"));
        }
        // Some servers answer 411 when these come without a length.
        if body.as_ref().is_none_or(Vec::is_empty)
            && [Method::POST, Method::PUT, Method::PATCH].contains(method)
        {
            outgoing = outgoing.header(CONTENT_LENGTH, 0);
        }
        let outgoing = outgoing.body(body.clone().unwrap_or_default());
        let mut outgoing = outgoing.map_err(|it| WireError::new(WireErrorKind::Connect, it))?;
        let added = std::mem::replace(outgoing.headers_mut(), headers.clone());
        for (name, value) in &added {
            outgoing.headers_mut().entry(name).or_insert_with(|| value.clone());
        }
        Ok(outgoing)
    }
}

/// The address that `response` came from, if it came over a socket.
pub fn sender(response: &Response) -> Option<SocketAddr> {
    response.extensions().get().map(HttpInfo::remote_addr)
}

/// The length of the body, if it is known before it is read.
pub fn length(response: &Response) -> Option<u64> {
    hyper::body::Body::size_hint(response.body()).exact()
}

/// The body as it arrives, after decompression.
pub fn chunks(response: Response) -> impl Stream<Item = Result<Bytes, WireError>> + Send + Unpin {
    let chunks = response.into_body().into_data_stream();
    chunks.map_err(|error| WireError::new(WireErrorKind::Reset, error))
}

/// The whole body, or `None` if it has more than `most` bytes.
pub async fn body(response: Response, most: usize) -> Result<Option<Vec<u8>>, WireError> {
    let (mut chunks, mut body) = (chunks(response), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        if body.len() + chunk.len() > most {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// The pause that `Retry-After` asks for, as a number or a date, in seconds and rounded up.
pub fn retry_after(headers: &HeaderMap) -> Option<u64> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let wait = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            date.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default()
        }
    };
    Some(wait.as_secs().saturating_add(u64::from(wait.subsec_nanos() > 0)))
}

/// A reply whose body is at hand.
pub fn whole(response: http::Response<Vec<u8>>) -> Response {
    response.map(|body| Full::from(body).map_err(Into::into).boxed_unsync())
}
