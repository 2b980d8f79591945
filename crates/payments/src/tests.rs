//! The payment tools over a ledger that fails.

mod overdue;
mod unwritable;
