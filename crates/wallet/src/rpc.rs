//! Talking to nodes: the transport, its failures, the answers worth keeping, and whom to ask.

mod breaker;
mod cache;
mod endpoint;
mod failure;
mod http;
mod node;
mod pacer;
mod record;
mod round;
mod secrets;
mod shared_read;
mod summary;

pub use endpoint::{Endpoint, Via};
pub(crate) use failure::{Remedy, RequestFailure, unless_refused};
pub(crate) use node::{Age, Blockhash, Node, PAUSES_FOR_LAG};
pub(crate) use record::Record;
pub(crate) use round::{Patience, Round, no_endpoint};
