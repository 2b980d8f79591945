//! The server's life: from the first byte to the last answer.

use std::future::pending;
use std::sync::Arc;

use chain_exec::{Caller, Toolbox};
use rmcp::service::{QuitReason, ServerInitializeError, serve_server};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::AbortOnDropHandle;

use crate::handler::Handler;
use crate::transport::{InFlight, Streams};
use crate::{ServeError, stdio};

/// An MCP server that offers a toolbox to one agent.
///
/// It picks up edits to the tools, and tells the client. It serves until its input ends or it is
/// told to shut down. Then it takes no more requests, and gives the calls in flight 30 seconds to
/// finish and be answered. Being told to shut down also [stops](Toolbox::stop) the toolbox, and once
/// the input has ended, cancels the calls.
#[derive(Clone, Debug)]
pub struct Server {
    toolbox: Arc<Toolbox>,
    caller: Caller,
}

impl Server {
    /// A server whose calls are made in the name of `agent`.
    pub fn new(toolbox: impl Into<Arc<Toolbox>>, agent: impl Into<String>) -> Self {
        Self::for_caller(toolbox, Caller::new(agent))
    }

    /// The same for an agent that has [claims](Caller::with_claim).
    pub fn for_caller(toolbox: impl Into<Arc<Toolbox>>, caller: Caller) -> Self {
        Self { toolbox: toolbox.into(), caller }
    }

    /// Serves on stdin and stdout until stdin ends or `shutdown` completes. Nothing else may write to
    /// stdout meanwhile. Where they are pipes or sockets, they are made non-blocking, and stay so.
    ///
    /// A read of a terminal cannot be interrupted, and dropping a tokio runtime waits for it. So
    /// end the runtime with [`shutdown_background`](tokio::runtime::Runtime::shutdown_background).
    pub async fn serve_stdio_until(
        self,
        shutdown: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), ServeError> {
        let streams = stdio::streams();
        let (input, output) = streams.map_err(|error| ServeError::Connection(error.into()))?;
        self.serve_until(input, output, shutdown).await
    }

    /// Serves lines of JSON on any pair of streams until `input` ends.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), ServeError> {
        self.serve_until(input, output, pending()).await
    }

    /// Like [`serve`](Self::serve), but also ends when `shutdown` completes.
    pub async fn serve_until(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        shutdown: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), ServeError> {
        let (Self { toolbox, caller }, in_flight) = (self, InFlight::default());
        let closing = in_flight.closing.clone();
        let _close = closing.clone().drop_guard();
        let watched = Arc::clone(&toolbox);
        tokio::spawn(
            closing.clone().run_until_cancelled_owned(async move { watched.watch().await }),
        );
        let giving_up = in_flight.giving_up.clone();
        let handler = Handler {
            toolbox: Arc::clone(&toolbox),
            caller,
            closing,
            giving_up,
            writing: in_flight.writing.clone(),
        };
        let stopped = Arc::clone(&toolbox);
        // A task of its own, or it would be polled again for each message.
        let signal = AbortOnDropHandle::new(tokio::spawn(shutdown));
        let shutdown = async move {
            signal.await.ok();
            stopped.stop();
        };
        let streams = Streams::new(input, output, shutdown, in_flight.clone());

        let ended = match serve_server(handler, streams).await {
            Ok(service) => match service.waiting().await {
                Ok(QuitReason::JoinError(error)) | Err(error) => Err(error.into()),
                Ok(_) => Ok(()),
            },
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        };

        // Spending can outlast the call that started it.
        if !in_flight.drain(toolbox.drain()).await {
            return Err(ServeError::Unfinished);
        }
        ended.map_err(ServeError::Connection)
    }
}
