//! How long a call lasts, and how a slow seller makes it longer.

use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use errors_core::{Effect, Result};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout, timeout_at};

use super::Call;
use super::arguments::Arguments;
use crate::deadline::{Deadline, timed_out};

/// The most that a seller is given, whatever it asks for.
const LONGEST_ANSWER: Duration = Duration::from_mins(5);
/// For signing before the seller is asked, and for the cluster after it has answered.
const AROUND_ANSWER: Duration = Duration::from_secs(10);

/// For a purchase that may take `limit`: when to stop asking the cluster, and the seller. A seller
/// that hangs must leave time to ask the cluster, and the cluster time to answer.
pub(super) fn deadlines(limit: Duration) -> (Deadline, Instant) {
    let kept = (limit / 5).min(Duration::from_secs(2));
    (Deadline::after(limit - kept / 4), Instant::now() + (limit - kept))
}

/// The most that a seller can add to a purchase's time. A `timeout` that was given stands.
pub(super) fn most_added(config: &Value) -> Duration {
    if config["timeout"].is_null() { LONGEST_ANSWER + AROUND_ANSWER } else { Duration::ZERO }
}

impl Call {
    /// The rest of this call, if a seller that may take `answer_time` needs it to be longer.
    pub(super) fn extended_for(&self, answer_time: Duration) -> Option<Self> {
        let time_limit = answer_time.saturating_add(AROUND_ANSWER);
        let time_limit = time_limit.min(most_added(self.arguments.config()));
        // As a step, it has no more time than the outer call.
        let time_limit = self.context.share().map_or(time_limit, |share| {
            time_limit.min(
                share.saturating_sub(self.time_limit.saturating_sub(self.deadline.remaining())),
            )
        });
        if time_limit <= self.deadline.remaining() {
            return None;
        }
        self.extended_to.set(Instant::now() + time_limit).ok()?;
        let (deadline, for_seller) = deadlines(time_limit);
        Some(Self {
            deadline,
            time_limit,
            extended_to: self.extended_to.clone(),
            context: self.context.clone().with_deadline(for_seller),
            payments: self.payments.clone(),
            place: OnceCell::new(),
            new_account: OnceLock::new(),
            chain: self.chain.clone(),
            agent: self.agent.clone(),
            arguments: Arguments::new(self.arguments.config().clone()),
        })
    }

    /// Only the ledger can hold a call past its [`Deadline`], and a write to it may yet finish.
    pub(super) async fn in_time<T>(&self, answer: impl Future<Output = Result<T>>) -> Result<T> {
        let mut answer = pin!(answer);
        let answered = match (timeout(self.time_limit, &mut answer).await, self.extended_to.get()) {
            (Err(_), Some(&end)) => timeout_at(end, answer).await,
            (answered, _) => answered,
        };
        answered.unwrap_or_else(|_| {
            let effect = if self.names_a_payment() { Effect::Unknown } else { Effect::None };
            Err(timed_out("the ledger", self.time_limit).with_effect(effect))
        })
    }
}
