//! What every HTTP listener of Bursar's does alike: it bounds its connections, and answers only to
//! its own names.
//!
//! ```
//! use axum::http::{HeaderMap, HeaderValue, header::HOST};
//!
//! let names = ["pay.example.com".parse()?];
//! let to = |host| HeaderMap::from_iter([(HOST, HeaderValue::from_static(host))]);
//! assert!(listener::is_for_us(&to("pay.example.com:8402"), &names));
//! assert!(!listener::is_for_us(&to("rebound.example.net"), &names));
//! # Ok::<(), listener::InvalidHostName>(())
//! ```

mod connection;
mod host;

pub use connection::{Connections, Limits};
pub use host::{HostName, InvalidHostName, is_for_us};
