//! What a seed settles before anything happens.

use std::fmt;
use std::time::Duration;

use wallet::{Commitment, Pubkey};

use crate::dice::Dice;
use crate::faults::Mix;
use crate::money::{Coin, Money};

/// The largest payment that the policy allows, in [steps](Coin::steps).
pub(crate) const MOST_STEPS: u64 = 9;

pub(crate) struct Scenario {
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
    pub(crate) rules: Rules,
    pub(crate) mix: Mix,
}

/// The policy, in a form that the checks can read without the code under test.
pub(crate) struct Rules {
    pub(crate) limits: Vec<Limit>,
    pub(crate) fees: Limit,
    pub(crate) session_ttl: Duration,
}

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub(crate) max: Money,
    /// `None` for a limit on each payment.
    pub(crate) window: Option<Duration>,
}

impl Scenario {
    pub(crate) fn draw(dice: &Dice) -> Self {
        let addresses = |count| (0..count).map(|_| Pubkey::new_from_array(dice.bytes())).collect();
        Self {
            agents: (0..dice.roll(3..=5)).map(|agent| format!("agent{agent}")).collect(),
            processes: dice.roll(1..=3),
            endpoints: dice.roll(1..=3),
            rpc_timeout: Duration::from_secs(dice.pick(&[2, 5, 10])),
            block_ms: dice.pick(&[50, 100, 200, 400]),
            commitment: if dice.one_in(4) { Commitment::Finalized } else { Commitment::Confirmed },
            lamports: Coin::Sol.steps(if dice.one_in(8) { 25 } else { 10_000 }).units,
            known: addresses(3),
            strangers: addresses(4),
            rules: Rules::draw(dice),
            mix: Mix::draw(dice),
        }
    }
}

impl Rules {
    fn draw(dice: &Dice) -> Self {
        let seconds = |choices| Some(Duration::from_secs(dice.pick(choices)));
        let limits = Coin::ALL.into_iter().flat_map(|coin| {
            [
                Limit { max: coin.steps(MOST_STEPS), window: None },
                Limit { max: coin.steps(dice.roll(18..=60)), window: seconds(&[10, 30, 60]) },
                Limit { max: coin.steps(dice.roll(40..=120)), window: seconds(&[180, 86_400]) },
            ]
        });
        // An account's rent is a little over 2,000,000 lamports, and a fee at least 5,000.
        let fees = Money { coin: Coin::Sol, units: dice.pick(&[2_150_000, 4_300_000, 20_000_000]) };
        Self {
            limits: limits.collect(),
            fees: Limit { max: fees, window: seconds(&[20, 60, 300]) },
            session_ttl: Duration::from_secs(dice.pick(&[20, 45, 90])),
        }
    }
}

/// As a policy file.
impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "limits:")?;
        self.limits.iter().try_for_each(|limit| writeln!(f, "  - {limit}"))?;
        writeln!(f, "fees: {}", self.fees)?;
        writeln!(f, "session_ttl: {}s\nduplicate_window: 60s", self.session_ttl.as_secs())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.window {
            Some(window) => write!(f, "{{max: {}, window: {}s}}", self.max, window.as_secs()),
            None => write!(f, "{{max: {}}}", self.max),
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
