//! One client on a pair of byte streams.

use std::future::pending;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonRpcMessage, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::lines::{Lines, Malformed};
use crate::output::Output;

/// How long calls have to finish once no more are taken. No payment call takes as long.
pub(crate) const DRAIN_TIME: Duration = Duration::from_secs(30);

/// The calls that a server has taken and not finished, and how long they have left.
#[derive(Clone, Default)]
pub(crate) struct InFlight {
    pub(crate) calls: TaskTracker,
    deadline: Arc<OnceLock<Instant>>,
    /// Fires at the first wait, to end what would otherwise go on for ever.
    pub(crate) closing: CancellationToken,
    /// Fires when the calls are to be cancelled.
    pub(crate) giving_up: CancellationToken,
    /// Messages take it in turn to be written, so whoever gets it knows that the earlier ones are out.
    pub(crate) writing: Arc<Mutex<()>>,
}

impl InFlight {
    /// Waits for the calls and then for `rest`, and says whether they ended in time. The time
    /// counts from the first wait, however many there are.
    pub(crate) async fn drain(&self, rest: impl Future<Output = ()>) -> bool {
        let deadline = *self.deadline.get_or_init(|| Instant::now() + DRAIN_TIME);
        self.closing.cancel();
        self.calls.close();
        let all = async {
            self.calls.wait().await;
            rest.await;
        };
        timeout_at(deadline, all).await.is_ok()
    }
}

/// rmcp stops five seconds after its input ends, so this reports the end only once the calls in
/// flight have their answers.
pub(crate) struct Streams<R, W: AsyncWrite> {
    /// `None` once no more requests are taken.
    input: Option<Lines<R>>,
    /// `None` once it is closed.
    output: Arc<Mutex<Option<Output<W>>>>,
    /// Once it has completed, it is replaced with one that never does.
    shutdown: Pin<Box<dyn Future<Output = ()> + Send>>,
    in_flight: InFlight,
}

impl<R, W> Streams<R, W>
where
    R: AsyncRead + Send + Unpin,
    W: AsyncWrite + Send + Unpin + 'static,
{
    pub(crate) fn new(
        input: R,
        output: W,
        shutdown: impl Future<Output = ()> + Send + 'static,
        in_flight: InFlight,
    ) -> Self {
        let output = Arc::new(Mutex::new(Some(Output::new(output))));
        Self { input: Some(Lines::new(input)), output, shutdown: Box::pin(shutdown), in_flight }
    }

    fn admit(&self, message: ClientJsonRpcMessage) -> Option<ClientJsonRpcMessage> {
        match message {
            JsonRpcMessage::Request(mut request) => {
                // Counted from here, since the input can end before rmcp has started the handler.
                // The token lives in the request's context until the handler returns.
                if matches!(request.request, ClientRequest::CallToolRequest(_)) {
                    request.request.extensions_mut().insert(self.in_flight.calls.token());
                }
                Some(JsonRpcMessage::Request(request))
            }
            JsonRpcMessage::Notification(_) => Some(message),
            // We ask the client nothing, and rmcp would end on a reply before the first request.
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => None,
        }
    }

    fn refuse(&mut self, Malformed { id, error }: Malformed) {
        tracing::warn!(reason = %error.message, "malformed line from the client");
        if id.is_some() {
            let refusal = self.send(JsonRpcMessage::error(error, id));
            self.in_flight.calls.spawn(refusal);
        }
    }
}

impl<R, W> Transport<RoleServer> for Streams<R, W>
where
    R: AsyncRead + Send + Unpin,
    W: AsyncWrite + Send + Unpin + 'static,
{
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (writing, output) = (Arc::clone(&self.in_flight.writing), Arc::clone(&self.output));
        async move {
            let _turn = writing.lock().await;
            output.lock().await.as_mut().ok_or(io::ErrorKind::NotConnected)?.send(message).await
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(input) = &mut self.input {
            let line = tokio::select! {
                biased;
                () = &mut self.shutdown => {
                    self.shutdown = Box::pin(pending());
                    Ok(None)
                }
                line = input.next() => line,
            };
            match line {
                Ok(Some(Ok(message))) => {
                    if let Some(message) = self.admit(message) {
                        return Some(message);
                    }
                }
                Ok(Some(Err(malformed))) => self.refuse(malformed),
                Ok(None) => self.input = None,
                Err(error) => {
                    tracing::error!(%error, "cannot read from the client");
                    self.input = None;
                }
            }
        }
        // An MCP client ends the input, then asks for a shutdown, and then kills. A program that
        // still ran by then would be left behind.
        loop {
            tokio::select! {
                _ = self.in_flight.drain(async {}) => return None,
                () = &mut self.shutdown => {
                    self.shutdown = Box::pin(pending());
                    self.in_flight.giving_up.cancel();
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.lock().await.take();
        Ok(())
    }
}
