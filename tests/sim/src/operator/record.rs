//! What the operator's side has done, in its own notes, and how that stood at each signature.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ledger::{SessionId, TxSignature};
use policy::Timestamp;

use crate::rules::Rules;

#[derive(Clone)]
pub(crate) struct Record {
    pub(crate) decisions: Decisions,
    pub(crate) signings: BTreeMap<TxSignature, Signing>,
    /// Sessions on which no approver ever answers, and those on which they do.
    pub(super) is_ignored: BTreeMap<SessionId, bool>,
    /// The amount that approvers were first shown for each session, in its smallest units.
    pub(crate) shown: BTreeMap<SessionId, u64>,
    /// Sessions that someone tried to reject or cancel, whatever came of it.
    pub(crate) opposed: BTreeSet<SessionId>,
    /// Sessions that were unsigned, with time to spare, when the last obstacle was removed.
    pub(crate) cleared: BTreeSet<SessionId>,
    turns: u64,
}

/// A write can fail and still be kept. So what permits a payment is here from when it may have
/// been kept, and what forbids one only while it certainly is.
#[derive(Clone)]
pub(crate) struct Decisions {
    /// The last policy that was not broken.
    pub(crate) rules: Arc<Rules>,
    pub(crate) is_broken: bool,
    /// `None` is the freeze on all agents.
    pub(crate) freezes: BTreeSet<Option<String>>,
    pub(crate) approvals: BTreeSet<(SessionId, &'static str)>,
    /// Rejected, or cancelled by the operator.
    pub(crate) stopped: BTreeSet<SessionId>,
}

/// The moment at which the signer gave a signature. The ledger stores it in that same instant, or
/// not at all.
#[derive(Clone)]
pub(crate) struct Signing {
    /// Orders signatures while the ledger's time stands still.
    pub(crate) turn: u64,
    /// By the ledger's time.
    pub(crate) at: Timestamp,
    pub(crate) decisions: Decisions,
}

impl Record {
    pub(crate) fn new(rules: Rules) -> Self {
        Self {
            decisions: Decisions {
                rules: Arc::new(rules),
                is_broken: false,
                freezes: BTreeSet::new(),
                approvals: BTreeSet::new(),
                stopped: BTreeSet::new(),
            },
            signings: BTreeMap::new(),
            is_ignored: BTreeMap::new(),
            shown: BTreeMap::new(),
            opposed: BTreeSet::new(),
            cleared: BTreeSet::new(),
            turns: 0,
        }
    }

    pub(crate) fn note_signing(&mut self, signature: TxSignature, at: Timestamp) {
        self.turns += 1;
        let signing = Signing { turn: self.turns, at, decisions: self.decisions.clone() };
        self.signings.insert(signature, signing);
    }

    pub(crate) fn ignores(&self, session: &SessionId) -> bool {
        self.is_ignored.get(session) == Some(&true)
    }
}
