//! A real server on loopback. Its one tool runs until the test lets it end.

mod access;
mod endings;
mod limits;
mod parts;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::{Method, RequestBuilder, Response};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};

use self::parts::{HOLD, Held, Tokens};
use super::*;
use crate::http::Limits;
use crate::{Authenticator, HttpServer};

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);
const SOON: Duration = Duration::from_millis(20);
const HEAD: &str = "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ada\r\n\
    accept: application/json, text/event-stream\r\ncontent-type: application/json\r\n";

struct Site {
    address: SocketAddr,
    tokens: Arc<Tokens>,
    tool: Arc<Held>,
    project: tempfile::TempDir,
    shutdown: CancellationToken,
    task: JoinHandle<Result<(), ServeError>>,
}

impl Site {
    async fn start() -> Self {
        Self::with(|_| {}).await
    }

    async fn with(adjust: impl FnOnce(&mut Limits)) -> Self {
        let agents = Mutex::new(HashMap::from(["ada", "ben", "cy"].map(|name| (name, name))));
        let tokens =
            Arc::new(Tokens { agents, is_down: false.into(), lookups: watch::Sender::new(0) });
        let tool = Arc::new(Held { release: Semaphore::new(0), events: watch::Sender::default() });
        let project = tempfile::tempdir().unwrap();
        let toolbox = Toolbox::builder().primitive(tool.clone()).builtin("hold.yaml", HOLD);
        let mut server = HttpServer::new(toolbox.project(project.path()).build(), tokens.clone())
            .allow_hosts(["pay.example.com".parse().unwrap()])
            .allow_origins(["https://app.example.com".parse().unwrap()]);
        server.limits.recheck = SOON;
        adjust(&mut server.limits);

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, shutdown) = (listener.local_addr().unwrap(), CancellationToken::new());
        let task = tokio::spawn(server.serve_until(listener, shutdown.clone().cancelled_owned()));
        Self { address, tokens, tool, project, shutdown, task }
    }

    /// With no token.
    fn request(&self, method: Method) -> RequestBuilder {
        let client = reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false);
        let request =
            client.build().unwrap().request(method, format!("http://{}/mcp", self.address));
        request.header("accept", "application/json, text/event-stream").timeout(PATIENCE)
    }

    fn post(&self, token: &str, message: &Value) -> RequestBuilder {
        self.request(Method::POST).bearer_auth(token).json(message)
    }

    /// In the stateless era.
    fn ask(&self, token: &str, method: &str, mut params: Value) -> RequestBuilder {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request = self.post(token, &message(method, params));
        request.header("mcp-protocol-version", "2026-07-28").header("mcp-method", method)
    }

    async fn session(&self, token: &str) -> String {
        let hello = self.post(token, &message("initialize", initialize("2025-11-25")));
        hello.send().await.unwrap().headers()["mcp-session-id"].to_str().unwrap().to_owned()
    }

    async fn call(&self, era: Era, token: &str, arguments: Value) -> RequestBuilder {
        match era {
            Era::Handshake => {
                let session = self.session(token).await;
                self.post(token, &hold(arguments)).header("mcp-session-id", session)
            }
            Era::Stateless => {
                let params = hold(arguments)["params"].take();
                self.ask(token, "tools/call", params).header("mcp-name", "hold")
            }
        }
    }

    async fn stream(&self, era: Era, token: &str) -> Response {
        let request = match era {
            Era::Handshake => {
                let session = self.session(token).await;
                self.request(Method::GET).bearer_auth(token).header("mcp-session-id", session)
            }
            Era::Stateless => {
                let wanted = json!({"notifications": {"toolsListChanged": true}});
                self.ask(token, "subscriptions/listen", wanted)
            }
        };
        request.send().await.unwrap()
    }

    async fn tool_has(&self, expected: &[&str]) {
        let mut events = self.tool.events.subscribe();
        let seen = events.wait_for(|events| events.len() >= expected.len());
        assert_eq!(*tokio::time::timeout(PATIENCE, seen).await.unwrap().unwrap(), expected);
    }

    /// A connection on which `ada` has been admitted, and has yet to send `body`.
    async fn awaiting(&self, body: &str) -> TcpStream {
        let more = "connection: close\r\nexpect: 100-continue\r\ncontent-length";
        let mut stream = self.raw(format!("{HEAD}{more}: {}\r\n\r\n", body.len())).await;
        stream.read_u8().await.unwrap();
        stream
    }

    /// A connection on which `bytes` have been sent.
    async fn raw(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(bytes.as_ref()).await.unwrap();
        stream
    }
}

fn message(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn hold(arguments: Value) -> Value {
    message("tools/call", json!({"name": "hold", "arguments": arguments}))
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

/// The agent that the tool ran for.
async fn ran_for(request: RequestBuilder) -> Value {
    let mut answer: Value = request.send().await.unwrap().json().await.unwrap();
    answer["result"]["structuredContent"]["result"]["agent"].take()
}

/// All that the server writes before it closes the connection.
async fn rest(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    // A reset closes it too.
    tokio::time::timeout(PATIENCE, stream.read_to_end(&mut bytes)).await.unwrap().ok();
    String::from_utf8(bytes).unwrap()
}
