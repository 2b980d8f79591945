//! The fields of a form or a query, in which a name may repeat.

use std::time::Duration;

use axum::body::to_bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use url::form_urlencoded::{self, Serializer};

use super::{Answer, Problem};

const LARGEST_FORM: usize = 32 << 10;
const FORM_TIME: Duration = Duration::from_secs(30);

/// Those of the query. They are trimmed, and an empty one is as if it were missing.
pub(super) struct Fields(Vec<(String, String)>);

/// Those of the body.
pub(super) struct Form(pub(super) Fields);

impl Fields {
    fn parse(encoded: &[u8]) -> Answer<Self> {
        let pairs = form_urlencoded::parse(encoded).filter(|(_, value)| !value.trim().is_empty());
        let pairs = Vec::from_iter(pairs.map(|(name, value)| (name.into(), value.trim().into())));
        let fields = Self(pairs);
        // PostgreSQL's text cannot hold it.
        if fields.0.iter().any(|(_, value)| value.contains('\0')) {
            return Err(Problem::bad_request("A field has a NUL character in it."));
        }
        Ok(fields)
    }

    pub(super) fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn get(&self, name: &'static str) -> Option<&str> {
        self.all(name).next()
    }
}

impl<S: Sync> FromRequestParts<S> for Fields {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Self::parse(parts.uri.query().unwrap_or_default().as_bytes())
    }
}

impl<S: Sync> FromRequest<S> for Form {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        match tokio::time::timeout(FORM_TIME, to_bytes(request.into_body(), LARGEST_FORM)).await {
            Ok(Ok(body)) => Fields::parse(&body).map(Self),
            _ => {
                Err(Problem::bad_request("The form is larger than 32 KiB, or did not all arrive."))
            }
        }
    }
}

/// `path` with a query.
pub(super) fn link<'a>(path: &str, query: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    match Serializer::new(String::new()).extend_pairs(query).finish().as_str() {
        "" => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}
