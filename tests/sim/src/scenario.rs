//! What a seed settles before anything happens.

use std::fmt;
use std::time::Duration;

use wallet::{Commitment, Pubkey};

use crate::dice::Dice;
use crate::faults::{Fault, Mix};
use crate::money::Coin;
use crate::rules::Rules;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Length {
    /// About ten, each of which is likely to meet several faults.
    Short,
    /// About 300, most of them plain, with faults that are rarer.
    Long,
}

impl Length {
    pub(crate) fn pick(self, short: u64, long: u64) -> u64 {
        if self == Self::Short { short } else { long }
    }
}

pub(crate) struct Scenario {
    pub(crate) length: Length,
    pub(crate) agents: Vec<String>,
    pub(crate) processes: u64,
    pub(crate) endpoints: u64,
    pub(crate) rpc_timeout: Duration,
    pub(crate) block_ms: u64,
    pub(crate) commitment: Commitment,
    /// What the wallet starts with. In some seeds it runs out.
    pub(crate) lamports: u64,
    /// Recipients that have accounts from the start.
    pub(crate) known: Vec<Pubkey>,
    /// Recipients that have none, until a payment creates them.
    pub(crate) strangers: Vec<Pubkey>,
    /// The policy until the operator edits it.
    pub(crate) rules: Rules,
    pub(crate) mix: Mix,
    /// For each endpoint, whether it has the limits of a provider's free plan.
    pub(crate) is_metered: Vec<bool>,
    /// Whether its ledger is restored, lost and copied.
    pub(crate) has_copies: bool,
}

impl Scenario {
    pub(crate) fn draw(dice: &Dice, length: Length) -> Self {
        let addresses = |count| (0..count).map(|_| Pubkey::new_from_array(dice.bytes())).collect();
        let (has_copies, mut mix) = (dice.one_in(8), Mix::draw(dice, length.pick(1, 8)));
        if has_copies {
            // A payment that is in neither the ledger nor any history cannot be recovered, and
            // separate ledgers share no time but that of their clocks.
            use Fault::{ClockBack, ClockForward, Forked, HistoryGap, NodePruned};
            mix.leave_out(&[HistoryGap, NodePruned, Forked, ClockForward, ClockBack]);
        }
        Self {
            length,
            is_metered: (0..3).map(|_| dice.one_in(length.pick(6, 48))).collect(),
            agents: (0..dice.roll(3..=5) * length.pick(1, 4))
                .map(|agent| format!("agent{agent}"))
                .collect(),
            processes: dice.roll(1..=3),
            endpoints: dice.roll(1..=3),
            rpc_timeout: Duration::from_secs(dice.pick(&[2, 5, 10])),
            block_ms: dice.pick(&[50, 100, 200, 400]),
            commitment: if dice.one_in(4) { Commitment::Finalized } else { Commitment::Confirmed },
            lamports: Coin::Sol
                .steps(if dice.one_in(length.pick(8, 64)) { 25 } else { 10_000 })
                .units,
            known: addresses(3),
            strangers: addresses(4),
            rules: Rules::draw(dice, length),
            mix,
            has_copies,
        }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { agents, processes, endpoints, block_ms, commitment, rules, .. } = self;
        write!(f, "{} agents, {processes} processes, {endpoints} endpoints, ", agents.len())?;
        write!(f, "blocks of {block_ms} ms, settled when {commitment:?}\n{rules}")
    }
}
