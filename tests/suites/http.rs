//! `bursar serve --http`, and who may call what.

mod flags;
mod grants;
mod server;
mod tokens;

pub(crate) use self::server::{Server, issue};
