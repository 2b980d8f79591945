//! Which version of a project's files is in force, and for which wallets.
//!
//! Whoever can edit the project can edit its limits. So the operator's `bursar trust` copies the
//! files into the state folder, and from then on only that copy is read.

mod drift;
mod files;
mod imports;
mod programs;
pub(crate) mod record;
mod referred;
pub(crate) mod refusal;

pub use self::drift::changes;
pub use self::files::{Files, digest};
pub use self::programs::Program;
pub use self::record::{Record, Store};
pub use self::referred::Referred;
pub use self::refusal::is_refusal;
