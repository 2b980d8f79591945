//! Writes tool manifests from an OpenAPI description, or from the list of an MCP server's tools.
//!
//! Strangers wrote those, so their text never becomes a placeholder or names a variable. This crate
//! reads and writes no file.
//!
//! ```
//! use importer::{Options, from_openapi, parse};
//!
//! let description = parse(
//!     "openapi: 3.1.0
//! servers: [{url: 'https://pets.example/v1'}]
//! paths: {/pets: {get: {operationId: listPets}}}",
//! )?;
//! let import = from_openapi(&description, &Options::new("pets"))?;
//!
//! assert_eq!(import.base.id, "pets_api");
//! assert!(import.tools[0].text.contains("url_path: /pets"));
//! # Ok::<(), importer::ImportError>(())
//! ```

mod from_yaml;
mod import;
mod mcp;
mod names;
mod openapi;
mod schema;
mod source;
#[cfg(test)]
mod tests;
mod tool;
mod yaml;

pub use import::{Import, ImportError, Manifest, Options, Skipped};
pub use mcp::from_mcp;
pub use openapi::from_openapi;
pub use source::{LARGEST_DESCRIPTION, parse};
