//! One way of connecting, with the connections that it keeps open.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use errors_core::host::may_be_loopback;
use http::header::PROXY_AUTHORIZATION;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::capture_connection;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tower::{BoxError, ServiceExt};
use tower_http::decompression::Decompression;
use url::Url;

use crate::connect::{Connector, Flooded, Proxying};
use crate::error::{WireError, WireErrorKind};
use crate::message::{Request, Response};
use crate::resolver::{AddressFilter, Resolver};

const IDLE: Duration = Duration::from_secs(90);
/// Few servers give up an idle connection so soon.
const BRIEF_IDLE: Duration = Duration::from_secs(1);
const MOST_BRIEFLY_IDLE: usize = 4;
/// The most interim (1xx) replies before a final one.
const INTERIM_REPLIES: usize = 1000;

/// How a client connects.
pub struct Options {
    /// For the name, the socket and the handshake together.
    pub connect_timeout: Duration,
    /// Certificates in PEM to trust, besides the system's.
    pub roots: Option<Vec<u8>>,
    /// Asked about every name that is resolved here, but a proxy's.
    pub filter: Option<AddressFilter>,
}

impl Default for Options {
    fn default() -> Self {
        let connect_timeout = Duration::from_mins(1);
        Self { connect_timeout, roots: None, filter: None }
    }
}

/// Clones share their connections.
#[derive(Clone)]
pub struct Client {
    connector: Connector,
    inner: legacy::Client<Connector, Full<Bytes>>,
}

impl Client {
    /// A client for `url`, and for any other that has its scheme and is on loopback if it is.
    /// For `https` this reads the system's certificates, which takes many milliseconds.
    pub fn new(url: &Url, options: Options) -> Result<Self, WireError> {
        let tls = tls(options.roots.as_deref(), url.scheme() == "https");
        let tls = tls.map_err(|error| WireError::new(WireErrorKind::Tls, error))?;
        let is_loopback = url.host_str().is_some_and(may_be_loopback);
        let proxying = if is_loopback { Proxying::Never } else { Proxying::ToName };
        let connector =
            Connector::new(Resolver(options.filter), tls.into(), proxying, options.connect_timeout);
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE);
        Ok(Self { inner: builder.build(connector.clone()), connector })
    }

    /// A client that trusts the same certificates, but has another `filter` and gives each request a new
    /// connection. It is quick to make. With `pins_addresses`, a proxy is asked for a tunnel to an address
    /// that was resolved here, and not for a name.
    #[must_use]
    pub fn unpooled(&self, filter: AddressFilter, pins_addresses: bool) -> Self {
        self.filtered(filter, pins_addresses, 0)
    }

    /// The same, but it uses a connection again within a second of its last reply. Idle connections are
    /// closed when it is dropped.
    #[must_use]
    pub fn briefly_pooled(&self, filter: AddressFilter, pins_addresses: bool) -> Self {
        self.filtered(filter, pins_addresses, MOST_BRIEFLY_IDLE)
    }

    fn filtered(&self, filter: AddressFilter, pins_addresses: bool, most_idle: usize) -> Self {
        let connector = self.connector.filtered(Resolver(Some(filter)), pins_addresses);
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder.pool_idle_timeout(BRIEF_IDLE).pool_max_idle_per_host(most_idle);
        Self { inner: builder.build(connector.clone()), connector }
    }

    /// Returns as soon as the head of the reply is in.
    pub async fn send(&self, request: &Request) -> Result<Response, WireError> {
        let mut request = request.outgoing()?;
        // A tunnel has been given these already, and the host behind it must not see them.
        if !self.connector.tunnels(request.uri())
            && let Some(proxy) = self.connector.proxy_for(request.uri())
            && let Some(credentials) = proxy.basic_auth()
        {
            request.headers_mut().entry(PROXY_AUTHORIZATION).or_insert(credentials.clone());
        }
        limit_interim_replies(&mut request);
        let sending =
            (&self.inner).map_response(|mut response: http::Response<hyper::body::Incoming>| {
                // No bytes are no valid gzip, but they are an empty body.
                if hyper::body::Body::is_end_stream(response.body()) {
                    response.headers_mut().remove(http::header::CONTENT_ENCODING);
                }
                response
            });
        let response = Decompression::new(sending).oneshot(request.map(Full::from)).await?;
        Ok(response.map(BodyExt::boxed_unsync))
    }
}

/// hyper skips them for as long as they come, and meanwhile nothing else on its thread runs.
fn limit_interim_replies<B>(request: &mut http::Request<B>) {
    let (connection, count) = (capture_connection(request), AtomicUsize::new(0));
    hyper::ext::on_informational(request, move |_| {
        if count.fetch_add(1, Ordering::Relaxed) == INTERIM_REPLIES {
            let mut extras = http::Extensions::new();
            connection.connection_metadata().iter().for_each(|it| it.get_extras(&mut extras));
            if let Some(Flooded(is_flooded)) = extras.get() {
                is_flooded.store(true, Ordering::Relaxed);
            }
        }
    });
}

/// `None` unless `pem` holds certificates and nothing that is broken.
pub fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem)
        .collect::<Result<_, _>>()
        .ok()
        .filter(|it: &Vec<_>| !it.is_empty())
}

/// Trusts the public authorities, those in `pem`, and if asked the system's, which are slow to read.
fn tls(pem: Option<&[u8]>, with_system_roots: bool) -> Result<ClientConfig, BoxError> {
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
