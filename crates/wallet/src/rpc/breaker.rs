//! Whether an endpoint is in use or resting.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use resilience::{Breaker, BreakerState, Permit};
use solana_sdk::transaction::TransactionError::BlockhashNotFound;

use super::failure::Transport;
use super::{Remedy, RequestFailure, Via};

const REST: Duration = Duration::from_secs(5);
/// The most of a `Retry-After` that is honoured. With the 2 s between two looks at a payment, an
/// endpoint that has recovered is back in use within 10 s.
const LONGEST_REST: Duration = Duration::from_secs(8);

/// An endpoint's circuit breaker, and the rules for what trips it.
pub(super) struct EndpointBreaker {
    via: Via,
    breaker: Breaker,
    /// Whether the log last said that it rests.
    logged_as_resting: AtomicBool,
}

impl EndpointBreaker {
    pub(super) fn new(via: Via) -> Self {
        let breaker = Breaker::new(Breaker::FAILURE_THRESHOLD, REST);
        Self { via, breaker, logged_as_resting: AtomicBool::new(false) }
    }

    /// Leave to be asked in its turn: it is in use, or has rested and nobody else is probing it.
    pub(super) fn admit(&self) -> Option<Permit<'_>> {
        self.breaker.admit().ok()
    }

    pub(super) fn state(&self) -> BreakerState {
        self.breaker.state()
    }

    /// A rest lasts until an answer ends it.
    pub(super) fn is_resting(&self) -> bool {
        self.breaker.state() != BreakerState::Closed
    }

    /// Takes note of how a question ended. There is no permit for one asked during a rest.
    pub(super) fn record(&self, permit: Option<Permit<'_>>, fault: Option<&RequestFailure>) {
        match fault {
            None | Some(RequestFailure::Rpc { rejection: Some(BlockhashNotFound), .. }) => {
                self.answered()
            }
            // A healthy node can show a status a moment before it has the receipt.
            Some(RequestFailure::NoReceipt) => self.answered(),
            Some(fault @ RequestFailure::Transport(Transport::Timeout)) => self.rest(REST, fault),
            Some(fault @ RequestFailure::RateLimited { retry_after }) => {
                let asked_for = retry_after.map_or(REST, Duration::from_secs);
                self.rest(asked_for.clamp(Duration::from_secs(1), LONGEST_REST), fault);
            }
            Some(fault) if fault.remedy() == Remedy::Retry => {
                if let Some(permit) = permit {
                    permit.failed();
                }
                if self.is_resting() {
                    self.log_rest(fault);
                }
            }
            // It takes a working node to refuse a question.
            Some(RequestFailure::Rpc { .. }) => self.answered(),
            Some(_) => {}
        }
    }

    /// One that was asked later has answered. This stands in for the timeout that nobody waits for.
    pub(super) fn overtaken(&self) {
        self.rest(REST, &"was too slow to answer");
    }

    fn answered(&self) {
        self.breaker.close();
        if self.logged_as_resting.swap(false, Ordering::AcqRel) {
            let Via { name: rpc_name, endpoint: rpc_endpoint } = &self.via;
            tracing::info!(rpc_name, rpc_endpoint, "an RPC endpoint is back in use");
        }
    }

    fn rest(&self, rest: Duration, why: &dyn Display) {
        self.breaker.open_for(rest);
        self.log_rest(why);
    }

    fn log_rest(&self, why: &dyn Display) {
        if !self.logged_as_resting.swap(true, Ordering::AcqRel) {
            let Via { name: rpc_name, endpoint: rpc_endpoint } = &self.via;
            tracing::warn!(rpc_name, rpc_endpoint, "an RPC endpoint rests, as it {why}");
        }
    }
}
