//! A server that keeps what it was sent, and answers with any bytes at all.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

#[derive(Clone)]
pub(super) enum Answer {
    /// Sends this, and waits for another request or for the client to leave.
    Send(Vec<u8>),
    SendAndClose(Vec<u8>),
}

/// `head` is a status, and any headers on further lines.
pub(super) fn reply(head: &str, body: impl AsRef<[u8]>) -> Answer {
    let (head, body) = (head.replace('\n', "\r\n"), body.as_ref());
    let head = format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n", body.len());
    Answer::Send([head.as_bytes(), body].concat())
}

pub(super) struct Server {
    pub(super) origin: String,
    pub(super) log: Arc<Log>,
}

#[derive(Default)]
pub(super) struct Log {
    requests: Mutex<Vec<String>>,
    pub(super) connections: AtomicUsize,
    pub(super) asked: Notify,
    pub(super) left: Notify,
}

type Handler = dyn Fn(&str) -> Answer + Send + Sync;

impl Server {
    pub(super) async fn new(handler: impl Fn(&str) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(None, Arc::new(handler)).await
    }

    pub(super) async fn always(answer: Answer) -> Self {
        Self::new(move |_| answer.clone()).await
    }

    /// Also gives the certificate of the authority that vouches for it, in PEM.
    pub(super) async fn with_tls(answer: Answer) -> (Self, String) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new(["127.0.0.1".into()]).unwrap();
        let leaf = leaf.signed_by(&key, &authority).unwrap();
        #[allow(deprecated, reason = "it picks the one provider that the workspace builds")]
        let config = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![leaf.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()));
        let tls = TlsAcceptor::from(Arc::new(config.unwrap()));
        (Self::start(Some(tls), Arc::new(move |_| answer.clone())).await, authority.pem())
    }

    async fn start(tls: Option<TlsAcceptor>, handler: Arc<Handler>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let origin = format!("{scheme}://{}", listener.local_addr().unwrap());
        let server = Self { origin, log: Arc::default() };
        let log = Arc::clone(&server.log);
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                log.connections.fetch_add(1, SeqCst);
                let (tls, handler, log) = (tls.clone(), Arc::clone(&handler), Arc::clone(&log));
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => serve(tls.accept(socket).await.ok()?, &*handler, &log).await,
                        None => serve(socket, &*handler, &log).await,
                    }
                });
            }
        });
        server
    }

    /// Each request as it came, with `\n` for the line breaks of its head.
    pub(super) fn requests(&self) -> Vec<String> {
        self.log.requests.lock().unwrap().clone()
    }
}

async fn serve(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    handler: &Handler,
    log: &Log,
) -> Option<()> {
    let mut socket = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if socket.read_line(&mut head).await.unwrap_or(0) == 0 {
                log.left.notify_one();
                return None;
            }
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        socket.read_exact(&mut body).await.ok()?;
        let request = head.replace("\r\n", "\n") + &String::from_utf8(body).unwrap();
        let answer = handler(&request);
        log.requests.lock().unwrap().push(request);
        log.asked.notify_one();
        match answer {
            Answer::Send(bytes) => socket.write_all(&bytes).await.ok()?,
            Answer::SendAndClose(bytes) => return socket.write_all(&bytes).await.ok(),
        }
    }
}
