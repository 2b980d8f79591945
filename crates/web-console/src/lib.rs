//! The operator's console: a small web app for approving payments and watching them.
//!
//! Pages are drawn on the server and work without their script. Each approver signs in with a token
//! of their own. All that it knows and does goes through [`payments::Operator`].
//!
//! ```no_run
//! # async fn serve(payments: payments::Payments) -> std::io::Result<()> {
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8403").await?;
//! let console = web_console::Console::new(payments.operator());
//! console.serve_until(listener, std::future::pending()).await;
//! # Ok(())
//! # }
//! ```

mod app;
mod monitoring;
mod serve;
mod wrong_host;

pub use listener::HostName;
pub use monitoring::CallMetrics;
pub use serve::Console;
