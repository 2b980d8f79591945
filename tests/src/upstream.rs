//! An HTTP server on loopback that keeps what it was sent, and misbehaves on request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers, one a line.
    pub head: String,
    /// The body.
    pub body: String,
    /// How many requests came before it.
    pub earlier: usize,
}

impl Request {
    /// The path and the query.
    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    /// The value of the header with this name, in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// What an [`Upstream`] does once it has read a request.
#[derive(Clone, Debug)]
pub enum Reply {
    /// Answers with a status and any headers on further lines, and with a body.
    With(&'static str, String),
    /// Closes the connection without a word.
    HangUp,
    /// Says nothing until the client gives up.
    Never,
    /// Writes these bytes, and closes the connection.
    Raw(Vec<u8>),
    /// Writes these bytes, and then nothing until the client gives up.
    Stall(Vec<u8>),
}

impl Reply {
    /// As [`Reply::With`], for a head that is made at run time or a body that is not text.
    pub fn of(head: &str, body: impl AsRef<[u8]>) -> Self {
        Self::Raw(message(head, body.as_ref()))
    }
}

/// A running server. It lasts as long as the process.
pub struct Upstream {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Upstream {
    /// Starts a server that asks `handler` about each request.
    pub fn new(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = listener.local_addr().expect("an address");
        let server = Self { address, requests: Arc::default() };
        let (handler, requests) = (Arc::new(handler), Arc::clone(&server.requests));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (handler, requests) = (Arc::clone(&handler), Arc::clone(&requests));
                thread::spawn(move || exchange(&stream, &*handler, &requests));
            }
        });
        server
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far. One is counted before it is answered.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().expect("no handler runs under the lock").clone()
    }
}

fn exchange(
    mut stream: &TcpStream,
    handler: &dyn Fn(&Request) -> Reply,
    requests: &Mutex<Vec<Request>>,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    if head.is_empty() {
        return Ok(());
    }
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = io::read_to_string(reader.by_ref().take(length.unwrap_or(0)))?;

    let mut requests = requests.lock().expect("no handler runs under the lock");
    let request = Request { head: head.join("\n"), body, earlier: requests.len() };
    requests.push(request.clone());
    drop(requests);

    match handler(&request) {
        Reply::With(head, body) => stream.write_all(&message(head, body.as_bytes())),
        Reply::Raw(bytes) => stream.write_all(&bytes),
        Reply::Stall(bytes) => {
            stream.write_all(&bytes)?;
            io::copy(&mut reader, &mut io::sink()).map(drop)
        }
        Reply::HangUp => Ok(()),
        Reply::Never => io::copy(&mut reader, &mut io::sink()).map(drop),
    }
}

fn message(head: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {head}\nconnection: close\ncontent-length: {}\n\n", body.len());
    [head.replace('\n', "\r\n").as_bytes(), body].concat()
}
