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

pub(crate) use self::drift::{Notice, changes, watch};
pub(crate) use self::files::{Files, digest};
pub(crate) use self::guard::{TrustGuard, TrustState};
pub(crate) use self::programs::{Program, SUBPROCESS};
pub(crate) use self::record::{Record, Store};
pub(crate) use self::referred::Referred;
pub(crate) use self::refusal::is_refusal;
