//! A request as it is kept between attempts, and a reply whose body is still to be read.

use std::net::SocketAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use http::Method;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, HeaderMap, USER_AGENT};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper_util::client::legacy::connect::HttpInfo;
use percent_encoding::percent_decode_str;
use tower::BoxError;
use url::{Position, Url};

use super::error::{WireError, WireErrorKind};
use http_body_util::Full;

pub(in crate::http) type Body = UnsyncBoxBody<Bytes, BoxError>;
pub(in crate::http) type Response = http::Response<Body>;

#[derive(Clone)]
pub(in crate::http) struct Request {
    pub(in crate::http) method: Method,
    pub(in crate::http) url: Url,
    pub(in crate::http) headers: HeaderMap,
    pub(in crate::http) body: Option<Vec<u8>>,
}

impl Request {
    /// With an absolute URI. Its own headers replace those that are added here.
    pub(super) fn outgoing(&self) -> Result<http::Request<Vec<u8>>, WireError> {
        let Self { method, url, headers, body } = self;
        let mut outgoing = http::Request::builder()
            .method(method)
            .uri(format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]))
            .header(ACCEPT, "*/*")
            .header(USER_AGENT, concat!("bursar/", env!("CARGO_PKG_VERSION")));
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
pub(in crate::http) fn sender(response: &Response) -> Option<SocketAddr> {
    response.extensions().get().map(HttpInfo::remote_addr)
}

/// The body as it arrives, after decompression.
pub(in crate::http) fn chunks(
    response: Response,
) -> impl Stream<Item = Result<Bytes, WireError>> + Send + Unpin {
    let chunks = response.into_body().into_data_stream();
    chunks.map_err(|error| WireError::new(WireErrorKind::Reset, error))
}

/// Reads the body into `body`, up to `limit` bytes after decompression, and says whether that was
/// all of it. What has arrived stays in `body` if this fails or is dropped.
pub(in crate::http) async fn read(
    response: Response,
    limit: usize,
    body: &mut Vec<u8>,
    before_large: impl Future<Output = ()>,
) -> Result<bool, WireError> {
    let (mut chunks, mut before_large) = (chunks(response), Some(before_large));
    while let Some(chunk) = chunks.next().await.transpose()? {
        if let Some(turn) = before_large.take_if(|_| body.len() > crate::limits::SMALL_REPLY_BYTES)
        {
            turn.await;
        }
        let room = limit.saturating_sub(body.len());
        body.extend_from_slice(&chunk[..chunk.len().min(room)]);
        if chunk.len() > room {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A reply whose body is at hand.
pub(in crate::http) fn whole(response: http::Response<Vec<u8>>) -> Response {
    response.map(|body| Full::from(body).map_err(Into::into).boxed_unsync())
}
