//! Counts of what happened, which show that a batch was worth running.

use std::collections::BTreeMap;
use std::fmt;

use crate::faults::Fault;

macro_rules! outcomes {
    ($($outcome:ident, $name:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum Outcome { $($outcome),* }

        const OUTCOMES: &[(Outcome, &str)] = &[$((Outcome::$outcome, $name)),*];
    };
}

outcomes! {
    Seed, "seeds";
    Call, "calls";
    Session, "sessions opened";
    Paid, "payments made, counted on the cluster";
    PaidRent, "  that paid rent for a new account";
    PaidInBatch, "  that were rows of a batch";
    PaidOnSchedule, "  that were scheduled";
    PromiseKept, "  that went out as promised after the agent had left";
    PurchaseEntry, "  that were purchases";
    BoughtWithApproval, "  that were purchases which had waited for approval";
    BoughtAgain, "requests rightly paid for again";
    Delivered, "calls that returned a seller's content";
    NotDelivered, "calls told of a purchase paid and not delivered";
    Unclaimed, "purchases signed, never submitted and released";
    TierMet, "approval rules met by one person";
    QuorumMet, "approval rules met by a quorum";
    SoftLimitPassed, "limits passed with approval";
    DeferralMet, "deferrals until approval met";
    VoteCounted, "approvals counted";
    VoteRepeated, "approvals refused, from someone who had approved";
    VoteOfStranger, "approvals refused, from someone not named";
    VoteTooLate, "approvals refused as too late";
    VoteUnconfirmed, "approvals whose write failed";
    SignedAgain, "sessions signed more than once";
    Reverted, "sessions that landed with an error";
    Failed, "sessions that failed with nothing landed";
    Expired, "sessions expired";
    TimedOut, "  that waited for approval";
    Rejected, "sessions rejected";
    Cancelled, "sessions cancelled";
    InDoubt, "sessions left to the operator";
    RolledBack, "settled sessions whose fork was noticed";
    Recovered, "payments recovered from the cluster";
    Behind, "calls refused by a ledger that was behind";
    Raced, "keys sent to two ledgers at once";
    OverLimit, "calls refused by a limit or a freeze";
    Duplicate, "calls refused as duplicates";
    Conflict, "calls refused for changing a key's terms";
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    outcomes: BTreeMap<Outcome, u64>,
    faults: BTreeMap<Fault, u64>,
}

impl Tally {
    pub(crate) fn outcome(&mut self, outcome: Outcome) {
        *self.outcomes.entry(outcome).or_default() += 1;
    }

    pub(crate) fn fault(&mut self, fault: Fault) {
        *self.faults.entry(fault).or_default() += 1;
    }

    pub(crate) fn add(&mut self, other: Self) {
        for (outcome, count) in other.outcomes {
            *self.outcomes.entry(outcome).or_default() += count;
        }
        for (fault, count) in other.faults {
            *self.faults.entry(fault).or_default() += count;
        }
    }

    pub(crate) fn never_seen(&self) -> Vec<&'static str> {
        let rows = self.outcome_rows().chain(self.fault_rows());
        rows.filter(|&(count, _)| count == 0).map(|(_, name)| name.trim()).collect()
    }

    fn outcome_rows(&self) -> impl Iterator<Item = (u64, &'static str)> {
        OUTCOMES.iter().map(|(it, name)| (self.outcomes.get(it).copied().unwrap_or(0), *name))
    }

    fn fault_rows(&self) -> impl Iterator<Item = (u64, &'static str)> {
        Fault::ALL.iter().map(|it| (self.faults.get(it).copied().unwrap_or(0), it.name()))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outcome_rows().try_for_each(|(count, name)| writeln!(f, "{count:>9}  {name}"))?;
        writeln!(f, "\nFaults injected:")?;
        self.fault_rows().try_for_each(|(count, name)| writeln!(f, "{count:>9}  {name}"))
    }
}
