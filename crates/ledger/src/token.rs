//! The secrets by which agents and approvers say who they are.

use std::fmt;

use policy::{Approver, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Actor, Agent, BudgetId, TokenId};

/// So that people and secret scanners know one when they see it.
const PREFIX: &str = "bursar_";
const ID_DIGITS: usize = 12;

/// A bearer token. The ledger keeps only its hash, and `Debug` shows nothing of it.
pub struct Token(String);

/// Whom a token speaks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Bearer {
    /// An agent, which may call tools.
    Agent(Agent),
    /// A person, who may decide on payments and may call no tool.
    Approver(String),
}

/// What is known of a token, which is all but the secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct IssuedToken {
    /// What the operator calls it: `tok_` and the start of its hash.
    pub id: TokenId,
    /// Whom it speaks for.
    pub bearer: Bearer,
    /// Who issued it.
    pub by: Actor,
    /// When.
    pub at: Timestamp,
    /// Present if an agent has issued it, for a sub-agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegation>,
    /// The secret's SHA-256, in hex. With 256 random bits there is nothing to guess, and so no salt.
    pub(crate) hash: String,
}

/// The bounds of a token that an agent has issued in its own name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "a bound that was left out would allow too much")]
pub struct Delegation {
    /// Its bearer pays only under this budget, and the token ends with it.
    pub budget: BudgetId,
    /// The token of the agent that asked, if that had one. This one ends with it.
    pub parent: Option<TokenId>,
    /// When it ends at the latest.
    pub expires_at: Timestamp,
}

impl Token {
    /// A new token. The bytes must come from the system's source of randomness.
    pub fn from_random(bytes: [u8; 32]) -> Self {
        Self(format!("{PREFIX}{}", hex::encode(bytes)))
    }

    /// The text to hand to its bearer.
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Whether `text` is written as a token is, issued or not.
    pub fn is_well_formed(text: &str) -> bool {
        let is_hex = |digits: &str| hex::decode_to_slice(digits, &mut [0; 32]).is_ok();
        text.strip_prefix(PREFIX).is_some_and(is_hex)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Token").finish_non_exhaustive()
    }
}

impl TokenId {
    /// The id that `text` is, or that it has if it is a token.
    pub fn from_id_or_token(text: &str) -> Self {
        match text.trim() {
            token if token.starts_with(PREFIX) => {
                Self::new(format!("tok_{:.ID_DIGITS$}", hash_of(token)))
            }
            id => Self::new(id),
        }
    }
}

impl Bearer {
    /// `agent` or `approver`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Agent(_) => "agent",
            Self::Approver(_) => "approver",
        }
    }

    /// What it is called.
    pub fn name(&self) -> &str {
        match self {
            Self::Agent(agent) => agent.as_str(),
            Self::Approver(name) => name,
        }
    }

    /// With an approver's name as the policy compares it.
    pub(crate) fn normalized(self) -> Self {
        match self {
            Self::Approver(name) => Self::Approver(Approver::new(&name).as_str().to_owned()),
            agent @ Self::Agent(_) => agent,
        }
    }
}

/// ``agent `buyer` ``.
impl fmt::Display for Bearer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind(), self.name())
    }
}

pub(crate) fn hash_of(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
