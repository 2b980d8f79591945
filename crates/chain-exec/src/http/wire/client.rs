//! One way of connecting, with the connections that it keeps open.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::header::PROXY_AUTHORIZATION;
use http::uri::Scheme;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::capture_connection;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tower::{BoxError, ServiceExt};
use tower_http::decompression::Decompression;

use super::connect::{Connector, Flooded};
use super::error::WireError;
use super::message::Response;
use crate::limits;

const IDLE: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub(super) struct Client {
    connector: Connector,
    inner: legacy::Client<Connector, Full<Bytes>>,
}

impl Client {
    pub(super) fn new(connector: Connector, reuses_connections: bool) -> Self {
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE);
        if !reuses_connections {
            builder.pool_max_idle_per_host(0);
        }
        Self { inner: builder.build(connector.clone()), connector }
    }

    pub(super) async fn send(
        &self,
        mut request: http::Request<Vec<u8>>,
    ) -> Result<Response, WireError> {
        // A tunnel has been given these already, and the host behind it must not see them.
        if request.uri().scheme() == Some(&Scheme::HTTP)
            && let Some(proxy) = self.connector.proxy_for(request.uri())
            && let Some(credentials) = proxy.basic_auth()
        {
            request.headers_mut().entry(PROXY_AUTHORIZATION).or_insert(credentials.clone());
        }
        limit_interim_replies(&mut request);
        let response = Decompression::new(&self.inner).oneshot(request.map(Full::from)).await?;
        Ok(response.map(BodyExt::boxed_unsync))
    }
}

/// hyper skips them for as long as they come, and meanwhile nothing else on its thread runs.
fn limit_interim_replies<B>(request: &mut http::Request<B>) {
    let (connection, count) = (capture_connection(request), AtomicUsize::new(0));
    hyper::ext::on_informational(request, move |_| {
        if count.fetch_add(1, Ordering::Relaxed) == limits::INTERIM_REPLIES {
            let mut extras = http::Extensions::new();
            connection.connection_metadata().iter().for_each(|it| it.get_extras(&mut extras));
            if let Some(Flooded(is_flooded)) = extras.get() {
                is_flooded.store(true, Ordering::Relaxed);
            }
        }
    });
}

/// `None` unless `pem` holds certificates and nothing that is broken.
pub(in crate::http) fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem)
        .collect::<Result<_, _>>()
        .ok()
        .filter(|it: &Vec<_>| !it.is_empty())
}

/// Trusts the public authorities, those in `pem`, and if asked the system's, which are slow to read.
pub(super) fn tls(pem: Option<&[u8]>, with_system_roots: bool) -> Result<ClientConfig, BoxError> {
    let mut roots = RootCertStore::from_iter(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    if with_system_roots {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    pem.and_then(certificates).into_iter().flatten().try_for_each(|root| roots.add(root))?;
    #[allow(deprecated, reason = "the other provider would be a second one in the binary")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}
