//! A list of payments under one idempotency key.

use errors_core::ErrorCode;
use serde::{Deserialize, Serialize};

use crate::{Agent, BudgetId, IdempotencyKey, ParentId, SessionId};

/// What a batch asked for, and which session stands for each row. It holds no money itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "its caller builds it whole")]
pub struct Batch {
    /// Its id.
    pub id: ParentId,
    /// Who asked.
    pub agent: Agent,
    /// The agent's own name for it.
    pub key: IdempotencyKey,
    /// Why.
    pub purpose: Option<String>,
    /// The task budgets that its rows count in, the innermost last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub budgets: Vec<BudgetId>,
    /// In the order in which they were given.
    pub rows: Vec<BatchRow>,
}

/// One row of a [`Batch`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "its caller builds it whole")]
pub struct BatchRow {
    /// Of what it asks for, so that a repeat which differs is noticed.
    pub digest: String,
    /// Its newest payment, which an earlier call may have opened. `None` if it was skipped.
    pub session: Option<SessionId>,
    /// Why it was skipped, or could not be tried again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mistakes: Vec<RowMistake>,
}

/// Something that is wrong with a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "its caller builds it whole")]
pub struct RowMistake {
    /// The code that the row would fail with as a payment of its own.
    pub code: ErrorCode,
    /// The field at fault, if it is one field.
    pub field: Option<String>,
    /// What is wrong.
    pub error: String,
}
