//! A seed's only source of chance.

use std::ops::RangeInclusive;
use std::time::Duration;

use fastrand::Rng;

use crate::shared::Shared;

pub(crate) struct Dice(Shared<Rng>);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Shared::new(Rng::with_seed(seed)))
    }

    pub(crate) fn roll(&self, range: RangeInclusive<u64>) -> u64 {
        self.0.lock().u64(range)
    }

    pub(crate) fn one_in(&self, times: u64) -> bool {
        self.roll(1..=times) == 1
    }

    pub(crate) fn millis(&self, range: RangeInclusive<u64>) -> Duration {
        Duration::from_millis(self.roll(range))
    }

    /// One of `choices`, which must not be empty.
    pub(crate) fn pick<T: Clone>(&self, choices: &[T]) -> T {
        // Drawn as 32 bits, so that a seed means the same on every machine.
        let count = u32::try_from(choices.len()).unwrap_or(u32::MAX);
        choices[self.0.lock().u32(..count) as usize].clone()
    }

    pub(crate) fn bytes<const N: usize>(&self) -> [u8; N] {
        let mut rng = self.0.lock();
        std::array::from_fn(|_| rng.u8(..))
    }
}
