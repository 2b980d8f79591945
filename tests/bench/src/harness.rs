//! The programs that take part, and how to start and drive each.

mod books;
mod bursar;
mod loopback;
mod mcp;
mod node;
mod postgres;
mod process;
mod toolbox;

pub(crate) use self::books::Books;
pub(crate) use self::bursar::Project;
pub(crate) use self::loopback::Loopback;
pub(crate) use self::mcp::Client;
pub(crate) use self::node::{Node, USDC, USDC_DECIMALS};
pub(crate) use self::postgres::Postgres;
pub(crate) use self::process::Process;
pub(crate) use self::toolbox::Toolbox;

/// As a server on stdio has.
pub(crate) fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
