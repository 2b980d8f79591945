//! Talking to one node: the transport, its failures, and the answers worth keeping.

mod cache;
mod endpoint;
mod fault;
mod http;
mod node;

pub use endpoint::{Endpoint, Via};
pub(crate) use fault::{Fault, Remedy};
pub(crate) use node::{Blockhash, Node};
