//! Serves a [`Toolbox`](chain_exec::Toolbox) over the Model Context Protocol.
//!
//! A [`Server`] serves one agent on a pair of streams, and an [`HttpServer`] serves many. Each
//! speaks both eras of the protocol: the `initialize` handshake, and the stateless revision of
//! 2026-07-28. Every call is answered with an [`Envelope`](errors_core::Envelope), as text and as
//! structured content alike. A call that spends runs to its end, even when the client cancels it
//! or goes away.
//!
//! ```
//! use chain_exec::Toolbox;
//! use rmcp::ServiceExt;
//! use server::Server;
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::new(Toolbox::builder().build(), "assistant");
//!
//! // A program would call `server.serve_stdio_until(…)`.
//! let (near, far) = tokio::io::duplex(4096);
//! let (input, output) = tokio::io::split(far);
//! let serving = tokio::spawn(server.serve(input, output));
//!
//! let client = ().serve(near).await?;
//! assert!(client.list_all_tools().await?.is_empty());
//!
//! client.cancel().await?;
//! serving.await??;
//! # Ok(())
//! # }
//! ```

mod crowding;
mod error;
mod handler;
mod http;
mod lines;
mod output;
mod serve;
mod stdio;
#[cfg(test)]
mod tests;
mod transport;

pub use chain_exec;
pub use error::ServeError;
pub use http::{
    Authenticator, HostName, HttpServer, InvalidHostName, InvalidOrigin, OAuth, Origin,
};
pub use serve::Server;
