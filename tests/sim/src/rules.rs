//! The policy, in a form that the checks can read without the code under test.

use std::fmt;
use std::time::Duration;

use crate::dice::Dice;
use crate::money::{Coin, Money};
use crate::network::HOSTS;
use crate::scenario::Length;

/// The largest payment that the policy allows at first, in [steps](Coin::steps).
pub(crate) const MOST_STEPS: u64 = 9;

/// The dearest purchase that it allows.
pub(crate) const MOST_PURCHASE_STEPS: u64 = 7;

pub(crate) const DUPLICATE_WINDOW: Duration = Duration::from_mins(1);

/// Everyone whom a rule may name.
pub(crate) const APPROVERS: [&str; 3] = ["ann", "bob", "cyd"];

#[derive(Clone)]
pub(crate) struct Rules {
    pub(crate) limits: Vec<Limit>,
    pub(crate) fees: Limit,
    pub(crate) tiers: Vec<Tier>,
    pub(crate) session_ttl: Duration,
}

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub(crate) max: Money,
    /// `None` for a limit on each payment.
    pub(crate) window: Option<Duration>,
    /// Who has a budget of their own, if it is not one for all.
    pub(crate) each: Option<Each>,
    /// Whether an approval lets a payment pass it.
    pub(crate) is_soft: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Each {
    Agent,
    /// Such a limit counts only purchases.
    Host,
}

#[derive(Clone)]
pub(crate) struct Tier {
    pub(crate) above: Money,
    pub(crate) approvers: Vec<&'static str>,
    pub(crate) quorum: usize,
    timeout: Duration,
}

impl Rules {
    pub(crate) fn draw(dice: &Dice, length: Length) -> Self {
        let roll = |steps, if_long| dice.roll(steps) * length.pick(1, if_long);
        let limit = |max, seconds: &[u64]| Limit {
            window: Some(Duration::from_secs(dice.pick(seconds))),
            ..Limit::on_each_payment(max)
        };
        let mut limits = Vec::new();
        for coin in Coin::ALL {
            limits.push(Limit::on_each_payment(coin.steps(MOST_STEPS)));
            limits.push(limit(coin.steps(roll(18..=60, 6)), &[10, 30, 60]));
            limits.push(limit(coin.steps(roll(40..=120, 10)), &[180, 86_400]));
            if dice.one_in(2) {
                let own = limit(coin.steps(roll(9..=20, 4)), &[30, 180]);
                limits.push(Limit { each: Some(Each::Agent), ..own });
            }
            if dice.one_in(3) {
                let soft = limit(coin.steps(roll(8..=24, 32)), &[30, 180]);
                let each = dice.one_in(3).then_some(Each::Agent);
                limits.push(Limit { is_soft: true, each, ..soft });
            }
        }
        if dice.one_in(2) {
            let own = limit(Coin::Usdc.steps(roll(7..=16, 4)), &[30, 180]);
            limits.push(Limit { each: Some(Each::Host), ..own });
        }
        // An account's rent is a little over 2,000,000 lamports, and a fee at least 5,000.
        let units = dice.pick(&[2_150_000, 4_300_000, 20_000_000]) * length.pick(1, 4);
        let fees = Money { coin: Coin::Sol, units };
        Self {
            limits,
            fees: limit(fees, &[20, 60, 300]),
            tiers: (0..dice.roll(0..=3)).map(|_| Tier::draw(dice)).collect(),
            session_ttl: Duration::from_secs(dice.pick(&[20, 45, 90])),
        }
    }

    /// With every limit on one coin at `percent` of what it was.
    pub(crate) fn scaled(&self, coin: Coin, percent: u64) -> Self {
        let (mut rules, step) = (self.clone(), coin.steps(1).units);
        for Limit { max, .. } in rules.limits.iter_mut().filter(|it| it.max.coin == coin) {
            *max = coin.steps((max.units / step * percent / 100).clamp(1, 10_000));
        }
        rules
    }

    pub(crate) fn with_another_tier(&self, dice: &Dice) -> Self {
        let mut rules = self.clone();
        rules.tiers.push(Tier::draw(dice));
        rules
    }

    /// With the same need for approval, and no limit that could refuse a payment.
    pub(crate) fn without_refusals(&self) -> Self {
        let mut rules = self.clone();
        for limit in rules.limits.iter_mut().chain([&mut rules.fees]).filter(|it| !it.is_soft) {
            limit.max = limit.max.coin.steps(10_000);
        }
        rules
    }

    /// Whether `person` may approve where the rule that asks names nobody.
    pub(crate) fn accepts(&self, person: &str) -> bool {
        self.tiers.is_empty() || self.tiers.iter().any(|tier| tier.approvers.contains(&person))
    }
}

impl Limit {
    fn on_each_payment(max: Money) -> Self {
        Self { max, window: None, each: None, is_soft: false }
    }
}

impl Tier {
    fn draw(dice: &Dice) -> Self {
        let (mut approvers, (named, quorum)) =
            (APPROVERS.to_vec(), dice.pick(&[(1, 1), (2, 1), (2, 2), (3, 2), (3, 3)]));
        approvers.rotate_left(dice.pick(&[0, 1, 2]));
        approvers.truncate(named);
        Self {
            above: dice.pick(&Coin::ALL).steps(dice.roll(3..=8)),
            timeout: Duration::from_secs(dice.pick(&[30, 60, 120])),
            approvers,
            quorum,
        }
    }
}

/// As a policy file.
impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "limits:")?;
        self.limits.iter().try_for_each(|limit| writeln!(f, "  - {limit}"))?;
        if !self.tiers.is_empty() {
            writeln!(f, "approvals:")?;
        }
        self.tiers.iter().try_for_each(|tier| writeln!(f, "  - {tier}"))?;
        writeln!(f, "fees: {}", self.fees)?;
        writeln!(f, "hosts: {{allow: [{}]}}", HOSTS.join(", "))?;
        writeln!(f, "max_purchase: [{}]", Coin::Usdc.steps(MOST_PURCHASE_STEPS))?;
        writeln!(f, "duplicate_window: {}s", DUPLICATE_WINDOW.as_secs())?;
        writeln!(f, "session_ttl: {}s", self.session_ttl.as_secs())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{max: {}", self.max)?;
        self.window.iter().try_for_each(|window| write!(f, ", window: {}s", window.as_secs()))?;
        let each = match self.each {
            Some(Each::Agent) => ", each: agent",
            Some(Each::Host) => ", each: host",
            None => "",
        };
        let on_exceed = if self.is_soft { ", on_exceed: approve" } else { "" };
        write!(f, "{each}{on_exceed}}}")
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { above, approvers, quorum, timeout } = self;
        let (names, timeout) = (approvers.join(", "), timeout.as_secs());
        write!(f, "{{above: {above}, approvers: [{names}], quorum: {quorum}, timeout: {timeout}s}}")
    }
}
