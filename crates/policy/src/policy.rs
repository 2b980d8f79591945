//! A policy, ready to be asked.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::approval::Tier;
use crate::contacts::Contacts;
use crate::limit::Limit;
use crate::scope::Scope;
use crate::window::Window;
use crate::{
    Address, Amount, Approver, Asset, Calendar, Lamports, Memo, MemoError, Meter, RateLimits,
    RecipientError,
};

/// An operator's rules for spending.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    pub(crate) path: String,
    pub(crate) source: String,
    /// False when there is no file, which refuses everything and says why.
    pub(crate) is_written: bool,
    pub(crate) limits: Vec<Limit>,
    pub(crate) fees: Limit,
    pub(crate) tiers: Vec<Tier>,
    pub(crate) recipients: Recipients,
    pub(crate) contacts: Contacts,
    pub(crate) calendar: Calendar,
    pub(crate) hosts: Vec<String>,
    pub(crate) hosts_line: Option<u32>,
    pub(crate) max_purchase: Vec<Amount>,
    pub(crate) max_purchase_line: Option<u32>,
    pub(crate) rate_limits: RateLimits,
    pub(crate) session_ttl: Duration,
    pub(crate) duplicate_window: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Recipients {
    /// `None` if there is no list. An empty one allows nobody.
    pub(crate) allow: Option<BTreeSet<Address>>,
    pub(crate) allow_line: Option<u32>,
    /// Each with its line.
    pub(crate) deny: BTreeMap<Address, u32>,
    pub(crate) strangers: Strangers,
    pub(crate) strangers_line: Option<u32>,
}

/// What is done with a first payment to a stranger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Strangers {
    #[default]
    Allow,
    Approve,
    Deny,
}

impl Policy {
    /// A cautious policy file in USDC and SOL, with comments, for an operator to start from.
    #[doc(hidden)]
    pub const STARTER: &'static str = include_str!("starter.yaml");

    /// The JSON Schema of a policy file.
    pub const SCHEMA: &'static str = include_str!("file/schema.json");

    /// The policy of a project with no file at `path`. It allows nothing.
    pub fn missing(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            source: "null".to_owned(),
            is_written: false,
            limits: Vec::new(),
            fees: Limit {
                name: "fee_limit_exceeded".to_owned(),
                max: Lamports(100_000_000).into(),
                meter: Meter::Fees,
                window: Window::Rolling(Duration::from_hours(24)),
                scope: Scope::default(),
                is_soft: false,
                line: None,
            },
            tiers: Vec::new(),
            recipients: Recipients::default(),
            contacts: Contacts::default(),
            calendar: Calendar::default(),
            hosts: Vec::new(),
            hosts_line: None,
            max_purchase: Vec::new(),
            max_purchase_line: None,
            rate_limits: RateLimits::default(),
            session_ttl: Duration::from_mins(15),
            duplicate_window: Duration::from_mins(10),
        }
    }

    /// False for a policy that is [`missing`](Self::missing).
    pub fn is_written(&self) -> bool {
        self.is_written
    }

    /// The name under which errors show the file.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The address of `recipient`, which is an address or a contact's name in any letter case.
    pub fn resolve(&self, recipient: &str) -> Result<Address, RecipientError> {
        self.contacts.resolve(recipient)
    }

    /// The names of the contacts that stand for `address`.
    pub fn contacts_at(&self, address: Address) -> impl Iterator<Item = &str> {
        self.contacts.at(address)
    }

    /// The memo of a payment to `recipient`, which stands for `address`, if the payer gave `asked`.
    ///
    /// An exchange has one address for many customers. So where contacts give an address a memo, it
    /// is paid only with one of theirs.
    pub fn memo_for(
        &self,
        recipient: &str,
        address: Address,
        asked: Option<&Memo>,
    ) -> Result<Option<Memo>, MemoError> {
        self.contacts.memo_for(recipient, address, asked)
    }

    /// The calendar of its `timezone`.
    pub fn calendar(&self) -> &Calendar {
        &self.calendar
    }

    /// What the file says, as JSON, which tells this version from another. `null` with no file.
    #[doc(hidden)]
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Everyone whom an entry of `approvals` names.
    pub fn approvers(&self) -> BTreeSet<&Approver> {
        self.tiers.iter().flat_map(|tier| &tier.approvers).collect()
    }

    /// Whether it names `person` as an approver, or names nobody.
    pub fn may_approve(&self, person: &Approver) -> bool {
        let named = self.approvers();
        named.is_empty() || named.contains(person)
    }

    /// The assets that purchases may be made in, the one that the operator prefers first.
    pub fn purchase_assets(&self) -> impl Iterator<Item = &Asset> {
        self.max_purchase.iter().map(Amount::asset)
    }

    /// How often each agent may act. Whoever keeps the count enforces them.
    pub fn rate_limits(&self) -> RateLimits {
        self.rate_limits
    }

    /// How long a payment may wait to be authorized.
    pub fn session_ttl(&self) -> Duration {
        self.session_ttl
    }

    /// How long after a payment an equal one is taken for a mistake. Zero turns the rule off.
    pub fn duplicate_window(&self) -> Duration {
        self.duplicate_window
    }
}
