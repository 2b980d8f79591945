//! Talking to nodes: the transport, its failures, the answers worth keeping, and whom to ask.

mod cache;
mod cosigners;
mod endpoint;
mod fault;
mod http;
mod node;
mod record;
mod round;
mod secrets;
mod standing;

pub use endpoint::{Endpoint, Via};
pub(crate) use fault::{Fault, Remedy, unless_refused};
pub(crate) use http::client_builder;
pub(crate) use node::{Blockhash, Node};
pub(crate) use record::Record;
pub(crate) use round::{Patience, Round, no_endpoint};
