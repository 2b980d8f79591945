//! The durable record of payments: sessions, holds, signed attempts and an audit log.
//!
//! Each method of [`Ledger`] is one whole step in one database transaction. Opening a session
//! claims the key, looks for duplicates, asks the policy, takes the hold and appends the audit
//! record, so no caller can get between them, in this process or another. Methods block, so async
//! code calls them through [`Ledger::run`].
//!
//! ```
//! use std::sync::Arc;
//!
//! use ledger::{Agent, OpenRequest, Cost, Ledger, Opened, Owner, SessionId, SystemClock, Terms};
//! use policy::{Address, Assets, Policy};
//!
//! let assets = Assets::default();
//! let policy = Policy::parse("policy.yaml", "limits: [{max: 1 SOL, window: 24h}]", &assets)?;
//! let owner = Owner::new("devnet", Address::from_bytes([1; 32]));
//! let ledger = Ledger::in_memory(owner, Arc::new(SystemClock))?;
//!
//! let payee = Address::from_bytes([2; 32]);
//! let terms = Terms::new(assets.parse_amount("0.6 SOL")?, payee.to_string());
//! let apply = |id| {
//!     let id = SessionId::from_random([id; 12]);
//!     OpenRequest::new(id, Agent::new("buyer"), terms.clone(), payee, Cost::default())
//!         .allowing_duplicate(true)
//! };
//! assert!(matches!(ledger.open_session(apply(1), &policy)?, Opened::New(_)));
//! assert!(matches!(ledger.open_session(apply(2), &policy)?, Opened::Denied(_)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod announcing;
mod approval;
mod attempt;
mod audit;
mod batch;
mod clock;
mod database;
mod digest_key;
mod entry;
mod error;
mod event;
#[cfg(feature = "faults")]
mod faults;
mod filter;
mod ids;
mod inspect;
mod judge;
mod kind;
mod ledger;
pub mod machine;
mod outbox;
mod parent;
mod policy_source;
mod purchase;
mod refund;
mod replay;
mod rotation;
mod run;
mod search;
mod sequence;
mod session;
mod spend;
mod state;
mod tables;
mod task_budget;
mod terms;
mod together;
mod token;
mod tx_batch;
mod usage;
mod write_tx;

pub use approval::{Actor, Approval, Freeze, ManualResolution};
pub use attempt::{Attempt, Confirmation, Cost, Route, SignedAttempt, Unfinalized};
pub use audit::{AuditHead, AuditLine, AuditRecord};
pub use clock::{Clock, ClockLag, SystemClock};
pub use database::postgres::PostgresUrl;
pub use digest_key::{ComputeMark, DigestKey, Digests};
pub use error::{LedgerError, OnPostgres};
pub use event::{EventData, Topic};
#[cfg(feature = "faults")]
pub use faults::Commit;
pub use filter::Filter;
pub use ids::{
    Agent, BudgetId, IdempotencyKey, Owner, ParentId, Seed, SessionId, SessionIds, TokenId,
    TxSignature,
};
pub use inspect::Inspection;
pub use kind::PaymentKind;
pub use ledger::{
    Backlog, Ballot, BudgetRequest, Credentials, DeliveryFailure, Duplicate, Lane, Lease, Ledger,
    MissingPayment, OpenAllRequest, OpenRequest, Opened, OpenedAll, Outbox, PaymentCounts,
    Refunded, Refusal, SignDecision, Subscription, Vote,
};
pub use spend::Spend;

pub use batch::{Batch, BatchRow, RowMistake};
pub use outbox::{Event, ReceiverStatus};
pub use parent::{Parent, Repeat};
pub use policy_source::{PolicySource, SHARED_ORIGIN};
pub use purchase::{Content, Extent, Purchase, Response, Sponsored};
pub use refund::Refund;
pub use replay::{Difference, Judgement, Replay};
pub use rotation::{FormerWallet, Rotated};
pub use run::StoredRun;
pub use sequence::{BookedAccount, Reservation, Sequence, SequenceAccount};
pub use session::{KeyClaim, Session};
pub use state::{Authorization, State, Status};
pub use task_budget::{OverBudget, TaskBudget};
pub use terms::Terms;
pub use together::{funds_needed, shortfall};
pub use token::{Bearer, Delegation, IssuedToken, Token};

#[cfg(test)]
mod tests;
