//! The names of things in the ledger.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use policy::Address;
use serde::{Deserialize, Serialize};

macro_rules! text_id {
    ($(#[$doc:meta] $name:ident;)*) => {$(
        #[$doc]
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl $name {
            /// The one written as `text`.
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            /// How it is written.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

text_id! {
    /// Names one payment, from its opening to its end.
    SessionId;
    /// Names a batch or a series: payments that were opened, and are approved, together.
    ParentId;
    /// Names a task budget.
    BudgetId;
    /// Who asks for a payment. Keys and sessions belong to one agent.
    Agent;
    /// An agent's own name for a payment. It pays at most once.
    IdempotencyKey;
    /// A transaction's id on the cluster.
    TxSignature;
    /// Names a bearer token, and grants nothing.
    TokenId;
    /// With the wallet's address, it gives the address of a sequence account.
    Seed;
}

impl Agent {
    /// Stands for the agent of a recovered payment, if that could not be told.
    pub fn unknown() -> Self {
        Self::new("(unknown)")
    }
}

impl SessionId {
    /// A new id. It goes into a public memo, so it is random and says nothing.
    pub fn from_random(bytes: [u8; 12]) -> Self {
        Self(format!("sess_{}", hex::encode(bytes)))
    }

    /// The session that a transfer's memo names, if it has the form of an id.
    pub fn from_memo(memo: &str) -> Option<Self> {
        let bytes = hex::decode(memo.strip_prefix("sess_")?).ok()?;
        Some(Self::from_random(bytes.try_into().ok()?))
    }

    /// What people call the session when they approve it. It is a reference, and grants nothing.
    pub fn approval_token(&self) -> String {
        self.0.replacen("sess_", "appr_", 1)
    }

    /// The session that `text` names, by its id or its approval token.
    pub fn from_id_or_token(text: &str) -> Self {
        Self(text.trim().replacen("appr_", "sess_", 1))
    }
}

impl BudgetId {
    /// A new id.
    pub fn from_random(bytes: [u8; 12]) -> Self {
        Self(format!("budget_{}", hex::encode(bytes)))
    }
}

impl ParentId {
    /// The id of a new batch.
    pub fn of_batch(random: [u8; 12]) -> Self {
        Self(format!("batch_{}", hex::encode(random)))
    }

    /// The id of a new series.
    pub fn of_series(random: [u8; 12]) -> Self {
        Self(format!("series_{}", hex::encode(random)))
    }

    /// What people call all of its payments when they approve them.
    pub fn approval_token(&self) -> String {
        format!("appr_{}", self.0.rsplit('_').next().unwrap_or_default())
    }

    /// The batch and the series that `id` could name, as their id or as their approval token.
    pub(crate) fn named_by(id: &SessionId) -> [Self; 2] {
        ["batch_", "series_"].map(|kind| Self(id.0.replacen("sess_", kind, 1)))
    }
}

/// Makes session ids in runs that share their first three random bytes. A run's ids are neighbours
/// in the ledger's indexes, so a large ledger need not read a page from disk for each.
#[derive(Debug, Default)]
pub struct SessionIds(Mutex<([u8; 3], u16)>);

impl SessionIds {
    const RUN: u16 = 4096;

    /// A new id, of which at least nine bytes are those of `random`.
    pub fn next(&self, mut random: [u8; 12]) -> SessionId {
        let (prefix, made) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *made == 0 {
            prefix.copy_from_slice(&random[..3]);
        }
        *made = (*made + 1) % Self::RUN;
        random[..3].copy_from_slice(prefix);
        SessionId::from_random(random)
    }
}

/// The one wallet, on the one network, whose payments a ledger records.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Owner {
    /// The network's name.
    pub network: String,
    /// The wallet's address.
    pub wallet: Address,
}

impl Owner {
    /// `wallet` on `network`.
    pub fn new(network: impl Into<String>, wallet: Address) -> Self {
        Self { network: network.into(), wallet }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.wallet, self.network)
    }
}
