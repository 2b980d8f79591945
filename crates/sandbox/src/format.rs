//! Where a cluster is stored, and in which format.

pub(crate) const FILE_NAME: &str = "sandbox.db";

pub(crate) const VERSION: u32 = 1;
