//! The system's resolver, with a say for the caller in which addresses are tried.

use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures::future::BoxFuture;
use hyper_util::client::legacy::connect::dns::Name;
use tower::{BoxError, Service};

use crate::error::Unresolved;

/// Chooses among a host's addresses. Its error [can be found](crate::WireError::cause) in the request's.
pub type AddressFilter =
    Arc<dyn Fn(&str, Vec<SocketAddr>) -> Result<Vec<SocketAddr>, BoxError> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Resolver(pub(crate) Option<AddressFilter>);

impl Service<Name> for Resolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let filter = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str().to_owned(), 0)).await;
            let mut found = Vec::from_iter(found.map_err(Unresolved)?);
            if let Some(filter) = filter {
                found = filter(name.as_str().trim_end_matches('.'), found)?;
            }
            Ok(found.into_iter())
        })
    }
}
