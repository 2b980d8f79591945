//! The sandbox's seller, as a host that requests can reach.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use chain_exec::http::Site;
use sandbox::Seller;
use tokio::sync::OnceCell;

use super::resources::LazyResources;

/// Opens the sandbox and sets up shop at the first request.
pub(super) struct Shop {
    resources: Arc<LazyResources>,
    seller: OnceCell<Arc<Seller>>,
}

impl Shop {
    pub(super) fn new(resources: Arc<LazyResources>) -> Self {
        Self { resources, seller: OnceCell::new() }
    }

    async fn open(&self) -> io::Result<Arc<Seller>> {
        let sandbox = self.resources.sandbox().await.map_err(io::Error::other)?.clone();
        let seller = tokio::task::spawn_blocking(move || Seller::new(&sandbox)).await?;
        seller.map(Arc::new).map_err(io::Error::other)
    }
}

#[async_trait]
impl Site for Shop {
    async fn respond(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> io::Result<http::Response<Vec<u8>>> {
        let seller = Arc::clone(self.seller.get_or_try_init(|| self.open()).await?);
        Ok(tokio::task::spawn_blocking(move || seller.respond(&request)).await?)
    }
}
