//! How large a file may be. Each limit is checked before the file's values are built.

/// The most bytes in a file.
pub const FILE_BYTES: usize = 2 * 1024 * 1024;

/// The most values that are written in a file, keys included. Each takes some 400 bytes to hold.
pub(crate) const WRITTEN_VALUES: usize = 100_000;

/// The deepest nesting of maps and lists, with aliases expanded.
pub(crate) const NESTING: usize = 64;

/// The most values that a file's aliases may repeat, all together.
pub(crate) const ALIASED_VALUES: usize = 100_000;

/// The most bytes of text that a file's aliases may repeat, all together.
pub(crate) const ALIASED_BYTES: usize = 8 * 1024 * 1024;
