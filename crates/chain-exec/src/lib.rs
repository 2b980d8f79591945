//! Loads, resolves, validates and runs tool chains declared in YAML.
//!
//! A tool is a manifest that inherits from another, down to a [`Primitive`] that does the work. A
//! [`Toolbox`] reads the manifests of a project, of its user and of the program, and compiles each
//! chain once. [`Toolbox::call`] is the one path that every call takes: it checks the arguments,
//! renders the config, runs the primitive, and gives any failure its chain, file and request id.
//! Failures have the type of [`errors_core`], which is re-exported.
//!
//! ```
//! use std::sync::Arc;
//!
//! use chain_exec::{CallContext, Caller, Primitive, Toolbox, async_trait, errors_core};
//! use serde_json::{Value, json};
//!
//! struct Echo;
//!
//! #[async_trait]
//! impl Primitive for Echo {
//!     fn id(&self) -> &str {
//!         "echo"
//!     }
//!
//!     async fn run(&self, config: Value, _: &CallContext) -> errors_core::Result<Value> {
//!         Ok(config)
//!     }
//! }
//!
//! const GREET: &str = "
//! executor_id: echo
//! config: {text: 'Hello, {name}'}
//! parameters: [{name: name, type: string, required: true}]
//! ";
//!
//! # #[tokio::main]
//! # async fn main() -> errors_core::Result<()> {
//! let toolbox = Toolbox::builder().primitive(Arc::new(Echo)).builtin("greet.yaml", GREET).build();
//!
//! let result = toolbox.call("greet", json!({"name": "Ada"}), Caller::new("docs")).await?;
//! assert_eq!(result, json!({"text": "Hello, Ada"}));
//!
//! let error = toolbox.call("greet", json!({}), Caller::new("docs")).await.unwrap_err();
//! assert_eq!(error.chain, ["greet", "echo"]);
//! assert_eq!(error.failed_at.config_path.as_deref(), Some("builtin:greet.yaml"));
//! # Ok(())
//! # }
//! ```

mod call;
mod client_schema;
mod context;
mod credentials;
mod gate;
pub mod http;
mod inspect;
mod journal;
mod json;
pub mod limits;
mod listing;
mod load;
pub mod mcp;
mod misspelling;
mod observer;
mod plan;
mod primitive;
mod reload;
mod reply_memory;
mod seconds;
mod steps;
mod subprocess;
mod template;
#[cfg(test)]
mod tests;
mod toolbox;
mod value;

pub use async_trait::async_trait;
pub use config_file::{Mistake, Report};
pub use context::{CallContext, Caller};
pub use errors_core;
pub use gate::{Gate, GatedTool};
pub use http::HttpClient;
pub use inspect::{ChainView, LinkView, ParameterView, SettingView};
pub use journal::{Journal, MemoryJournal, Run, RunStatus, UnfinishedStep};
pub use listing::{Annotations, ToolInfo};
#[doc(hidden)]
pub use load::Pinned;
pub use mcp::McpClient;
pub use observer::{EndedCall, Observer};
pub use primitive::{Completion, Draft, Finding, Landing, Primitive};
pub use reload::Changes;
pub use resilience::BreakerState;
pub use subprocess::Subprocess;
pub use tokio_util::sync::CancellationToken;
pub use toolbox::{Toolbox, ToolboxBuilder};
