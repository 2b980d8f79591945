//! Which version of a project's files is in force, and for which wallets.
//!
//! Whoever can edit the project can edit its limits. So the operator's `bursar trust` copies the
//! files into the state folder, and from then on only that copy is read.

mod drift;
mod files;
mod guard;
mod imports;
mod programs;
mod record;
mod referred;
mod refusal;

pub(crate) use self::drift::watch;
pub use self::drift::{Notice, changes};
pub use self::files::{Files, digest};
pub use self::guard::TrustGuard;
pub use self::guard::TrustState;
pub use self::programs::Program;
pub(crate) use self::programs::SUBPROCESS;
pub use self::record::{Record, Store};
pub use self::referred::Referred;
pub use self::refusal::is_refusal;
