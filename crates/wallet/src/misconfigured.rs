//! Which setting the cluster has shown to be wrong.

/// An [extension](errors_core::ToolChainError::with_extension) of a `CONFIG_VALIDATION_ERROR`, by
/// which whoever read the settings can find the line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Misconfigured {
    /// The asset with this symbol.
    Asset(String),
    /// The endpoint with this name.
    Endpoint(String),
}
