//! A harness for driving the built `bursar` binary as its users do: from a shell, or over MCP.
//!
//! It shares no code with the server. Every answer is checked against the documented shape as it
//! arrives, and money is counted on the sandbox's [`Cluster`], not taken from an answer.
//!
//! ```no_run
//! use tests::{Project, payment, stranger};
//!
//! let (project, vendor) = (Project::new(), stranger());
//! project.serve().pay(payment("4.02 USDC", vendor, "invoice-1")).result();
//! assert_eq!(project.cluster().usdc(vendor), 4_020_000);
//! ```

#![expect(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "only tests use it")]
#![expect(clippy::expect_used, clippy::panic, reason = "a harness fails its test by panicking")]

mod answer;
mod cluster;
mod command;
mod json;
mod ledger;
mod loopback;
mod mcp;
mod project;
mod rpc;
mod shop;
mod upstream;

pub use answer::Answer;
pub use cluster::{Cluster, pay_as_another_program, stranger};
pub use command::{Bursar, Output};
pub use json::{Json, payment};
pub use ledger::{open_database, stored_bytes};
pub use loopback::ClosedPort;
pub use mcp::Client;
pub use project::Project;
pub use rpc::RpcCall;
pub use shop::{Sale, Shop};
pub use upstream::{Reply, Request, Upstream};
