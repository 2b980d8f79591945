//! Weighing what several nodes have said about one transaction.

use std::collections::BTreeSet;

use crate::finding::Finding;
use crate::{Commitment, Indeterminate, Level, Status, TxOutcome};

/// What the nodes have said about one transaction.
#[derive(Clone)]
pub(crate) struct Observations<'a> {
    commitment: Commitment,
    /// Each after its witness: the endpoint's scheme, host and port. Two URLs that share those are
    /// one provider's, whatever their names and keys, and would fail in the same way.
    findings: Vec<(&'a str, Finding)>,
}

impl<'a> Observations<'a> {
    pub(crate) fn new(commitment: Commitment) -> Self {
        Self { commitment, findings: Vec::new() }
    }

    pub(crate) fn hear(&mut self, witness: &'a str, finding: Finding) {
        self.findings.push((witness, finding));
    }

    /// Whether asking another node could not change the verdict. "Not yet" never closes a case,
    /// nor does a block below the commitment: a node that has stopped following the cluster would
    /// say either for ever.
    pub(crate) fn is_closed(&self) -> bool {
        let is_final = |it: &Status| !matches!(it.outcome(self.commitment), TxOutcome::Seen(_));
        self.sighting().is_some_and(is_final) || self.is_proved_dead()
    }

    /// Whether there is a verdict that is not worth waiting long to improve.
    pub(crate) fn is_answered(&self) -> bool {
        let is_pending = self.has(&Finding::Early) || self.sighting().is_some();
        self.is_proved_dead() || (is_pending && self.absences() == 0)
    }

    /// Whether it is dead even if every other node stays silent.
    fn is_proved_dead(&self) -> bool {
        self.has(&Finding::Unmoved) || self.absences() >= 2
    }

    /// `None` if no node answered.
    pub(crate) fn verdict(&self) -> Option<TxOutcome> {
        use Finding::{Behind, Early, Incomplete, Pruned, Refused, Reset, Silent, Unindexed};
        let sighting = self.sighting();
        let pending = sighting.map_or(TxOutcome::Unseen, |status| status.outcome(self.commitment));
        if sighting.is_some_and(|status| status.level > Level::Processed) {
            return Some(pending);
        }
        // A block that is only processed may be on a fork that the cluster has left. If another
        // node has finalized the expiry, the one that shows it is behind.
        let is_behind = self.has(&Behind) || sighting.is_some();
        let doubt = |reason| TxOutcome::Undecidable { reason };
        let lacking = |reason| doubt(if is_behind { Indeterminate::NodeBehind } else { reason });
        Some(if self.is_proved_dead() {
            TxOutcome::Dead
        } else if self.has(&Finding::Disturbed) {
            doubt(Indeterminate::SequenceDisturbed)
        } else if self.has(&Finding::Unbalanced) && self.absences() == 0 {
            doubt(Indeterminate::Unbalanced)
        } else if self.absences() == 1 {
            // An archive's word alone is not taken while a second opinion may still come.
            let is_whole = self.has(&Finding::Absent { is_whole: true });
            if !is_whole || self.has(&Early) || self.has(&Silent) || self.has(&Incomplete) {
                doubt(Indeterminate::Unconfirmed)
            } else if is_behind {
                doubt(Indeterminate::NodeBehind)
            } else {
                TxOutcome::Dead
            }
        } else if self.has(&Early) {
            pending
        } else if self.has(&Incomplete) {
            doubt(Indeterminate::HistoryIncomplete)
        } else if self.has(&Pruned) {
            lacking(Indeterminate::HistoryPruned)
        } else if self.has(&Unindexed) {
            lacking(Indeterminate::NoAddressHistory)
        } else if self.has(&Refused) {
            lacking(Indeterminate::HistoryRefused)
        } else if is_behind || (self.has(&Reset) && self.has(&Silent)) {
            // Nobody has shown it to have expired, and its cluster may still be there.
            pending
        } else if self.has(&Reset) {
            doubt(Indeterminate::NodeReset)
        } else {
            return None;
        })
    }

    fn has(&self, finding: &Finding) -> bool {
        self.findings.iter().any(|(_, it)| it == finding)
    }

    /// The status whose block has come furthest.
    fn sighting(&self) -> Option<&Status> {
        let statuses = self.findings.iter().filter_map(|(_, finding)| match finding {
            Finding::Landed(status) => Some(status),
            _ => None,
        });
        statuses.max_by_key(|status| status.level)
    }

    /// How many distinct witnesses say that it is absent.
    fn absences(&self) -> usize {
        let absent = self.findings.iter().filter(|(_, it)| matches!(it, Finding::Absent { .. }));
        absent.map(|(witness, _)| witness).collect::<BTreeSet<_>>().len()
    }
}
