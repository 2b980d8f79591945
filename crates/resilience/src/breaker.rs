//! Resting something that keeps failing.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use errors_core::{Advice, ErrorCode, ToolChainError};
use tokio::time::Instant;

/// Opens after some failures in a row, and after a rest lets one probe through to decide whether
/// to close. By default 3 failures and 60 s.
#[derive(Debug)]
pub struct Breaker {
    failure_threshold: u32,
    recovery_timeout: Duration,
    circuit: Mutex<Circuit>,
}

#[derive(Debug)]
enum Circuit {
    Closed { failures: u32 },
    Open { until: Instant, is_probing: bool },
}

/// What a [`Breaker`] would do with a call now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a circuit breaker has these three states")]
pub enum BreakerState {
    /// Let it through.
    Closed,
    /// Refuse it.
    Open,
    /// Let it through if it is the only one.
    HalfOpen,
}

/// Leave to make one call. Dropped without a verdict, as after the caller's own mistake or a
/// cancellation, it counts for nothing.
#[derive(Debug)]
#[must_use]
pub struct Permit<'a> {
    breaker: &'a Breaker,
    is_probe: bool,
}

/// A refusal by a [`Breaker`]. It converts into `CIRCUIT_OPEN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CircuitOpen {
    /// How long until a probe is let through. Zero while one is under way.
    pub retry_after: Duration,
}

impl Default for Breaker {
    fn default() -> Self {
        Self::new(Self::FAILURE_THRESHOLD, Self::RECOVERY_TIMEOUT)
    }
}

impl Breaker {
    /// The default number of failures in a row that open it.
    pub const FAILURE_THRESHOLD: u32 = 3;
    /// The default rest.
    pub const RECOVERY_TIMEOUT: Duration = Duration::from_mins(1);

    /// A closed breaker.
    pub fn new(failure_threshold: u32, recovery_timeout: Duration) -> Self {
        let circuit = Mutex::new(Circuit::Closed { failures: 0 });
        Self { failure_threshold, recovery_timeout, circuit }
    }

    /// Asks to make a call.
    pub fn admit(&self) -> Result<Permit<'_>, CircuitOpen> {
        let is_probe = match &mut *self.circuit() {
            Circuit::Closed { .. } => false,
            Circuit::Open { until, is_probing } => {
                let retry_after = until.saturating_duration_since(Instant::now());
                if *is_probing || !retry_after.is_zero() {
                    return Err(CircuitOpen { retry_after });
                }
                *is_probing = true;
                true
            }
        };
        Ok(Permit { breaker: self, is_probe })
    }

    /// Its state now.
    pub fn state(&self) -> BreakerState {
        match *self.circuit() {
            Circuit::Closed { .. } => BreakerState::Closed,
            Circuit::Open { until, .. } if Instant::now() < until => BreakerState::Open,
            Circuit::Open { .. } => BreakerState::HalfOpen,
        }
    }

    /// Opens it at once for `rest`, as when a server has said how long to stay away.
    pub fn open_for(&self, rest: Duration) {
        *self.circuit() = Circuit::Open { until: Instant::now() + rest, is_probing: false };
    }

    /// Closes it at once, as when it is known by other means that the fault is over.
    pub fn close(&self) {
        *self.circuit() = Circuit::Closed { failures: 0 };
    }

    fn circuit(&self) -> MutexGuard<'_, Circuit> {
        self.circuit.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Once the breaker is open, only the probe's verdict counts. Any other is from a call that began
/// before, and is old news.
impl Permit<'_> {
    /// Whether this call decides if the breaker closes.
    pub fn is_probe(&self) -> bool {
        self.is_probe
    }

    /// The call showed that the other side works.
    pub fn succeeded(mut self) {
        let mut circuit = self.breaker.circuit();
        if std::mem::take(&mut self.is_probe) || matches!(*circuit, Circuit::Closed { .. }) {
            *circuit = Circuit::Closed { failures: 0 };
        }
    }

    /// The call showed that the other side does not work.
    pub fn failed(mut self) {
        let Breaker { failure_threshold, recovery_timeout, .. } = *self.breaker;
        let was_probe = std::mem::take(&mut self.is_probe);
        match &mut *self.breaker.circuit() {
            Circuit::Closed { failures } if *failures + 1 < failure_threshold => *failures += 1,
            Circuit::Open { .. } if !was_probe => {}
            circuit => {
                *circuit =
                    Circuit::Open { until: Instant::now() + recovery_timeout, is_probing: false };
            }
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if self.is_probe
            && let Circuit::Open { is_probing, .. } = &mut *self.breaker.circuit()
        {
            *is_probing = false;
        }
    }
}

impl From<CircuitOpen> for ToolChainError {
    fn from(open: CircuitOpen) -> Self {
        let millis = open.retry_after.as_millis();
        let seconds = u64::try_from(millis.div_ceil(1000)).unwrap_or(u64::MAX).max(1);
        let message =
            format!("Not tried: it has failed repeatedly, and rests for {seconds} s more");
        Self::new(ErrorCode::CircuitOpen, message).with_advice(Advice::wait(seconds))
    }
}

#[cfg(test)]
mod tests;
