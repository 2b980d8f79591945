//! A path on the command line.

use clap::builder::{PathBufValueParser, TypedValueParser};
use runtime::project::resolve_path;
use std::path::{Path, PathBuf};

/// An absolute path. MCP hosts start a server with no shell to expand `~`.
pub(crate) fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| resolve_path(&path, Path::new(".")))
}
