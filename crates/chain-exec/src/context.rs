//! Who is calling, and what a primitive knows of the call.

use std::sync::Arc;
use std::time::Duration;

use errors_core::Redactor;
use resilience::Retry;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::reply_memory::Reservation;
use crate::{Annotations, limits};

/// Who makes a call.
#[derive(Clone, Debug)]
pub struct Caller {
    pub(crate) agent: String,
    pub(crate) claims: Vec<(String, String)>,
    /// Whether a server is going on with a run, for an agent that is not there.
    pub(crate) is_absent: bool,
    cancel: CancellationToken,
    reply_memory: Option<Reservation>,
}

impl Caller {
    /// The agent with this name.
    pub fn new(agent: impl Into<String>) -> Self {
        let (agent, cancel) = (agent.into(), CancellationToken::new());
        Self { agent, claims: Vec::new(), is_absent: false, cancel, reply_memory: None }
    }

    /// The agent's name.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// Adds a fact about the caller that its arguments cannot change, such as a bound that its
    /// credential sets. [Primitives](CallContext::claims) decide what it means, and steps inherit it.
    #[must_use]
    pub fn with_claim(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.claims.push((name.into(), value.into()));
        self
    }

    /// For one call, whose share of the memory for large replies is then held for as long as the
    /// caller keeps a clone of `reservation`.
    #[doc(hidden)]
    #[must_use]
    pub fn with_reservation(self, reservation: Reservation) -> Self {
        Self { reply_memory: Some(reservation), ..self }
    }

    /// Lets the caller say that it no longer wants the answer.
    #[must_use]
    pub fn with_cancel(self, cancel: CancellationToken) -> Self {
        Self { cancel, ..self }
    }
}

/// What a [`Primitive`](crate::Primitive) knows of the call it serves.
#[derive(Clone, Debug)]
pub struct CallContext {
    pub(crate) caller: Caller,
    request_id: String,
    chain: Arc<[String]>,
    /// The id or name of a called tool that has no chain.
    pub(crate) missing_tool: String,
    pub(crate) stopping: CancellationToken,
    /// What a server waits for before it stops.
    pub(crate) spending: TaskTracker,
    deadline: Instant,
    pub(crate) is_last_attempt: bool,
    pub(crate) redactor: Arc<Redactor>,
    /// What the manifests say of the tool that runs, which may be a fallback.
    pub(crate) declared: Annotations,
    /// The time that tool was given, if sharing with others made it less than its own limit.
    pub(crate) share: Option<Duration>,
    /// The called tool's, for a primitive that does its own recovery.
    pub(crate) retry: Retry,
    pub(crate) reply_memory: Reservation,
}

impl CallContext {
    /// Runs `work` to its end, even if the call ends first. A server waits for it before it stops.
    #[doc(hidden)]
    pub fn finish_before_stopping(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.spending.spawn(work.in_current_span());
    }
    /// A call that starts now, with a new request id and the default time limit.
    pub fn new(caller: Caller, chain: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            reply_memory: caller.reply_memory.clone().unwrap_or_default(),
            caller,
            request_id: format!("req_{:016x}", fastrand::u64(..)),
            chain: chain.into_iter().map(Into::into).collect(),
            deadline: Instant::now() + limits::CALL_TIME,
            missing_tool: String::new(),
            stopping: CancellationToken::new(),
            spending: TaskTracker::new(),
            is_last_attempt: true,
            redactor: Arc::default(),
            declared: Annotations::default(),
            share: None,
            retry: Retry::default(),
        }
    }

    /// The same call with another deadline.
    #[must_use]
    pub fn with_deadline(self, deadline: impl Into<Instant>) -> Self {
        Self { deadline: deadline.into(), ..self }
    }

    /// The call of one of this call's steps, whose tool has the chain `ids`.
    pub(crate) fn for_step(&self, ids: Vec<&str>, claims: &[(String, String)]) -> Self {
        let own = ids.into_iter().map(str::to_owned);
        let mut step =
            Self { chain: self.chain.iter().cloned().chain(own).collect(), ..self.clone() };
        claims.clone_into(&mut step.caller.claims);
        step
    }

    /// The values of the caller's [claims](Caller::with_claim) with this name, the first given first.
    pub fn claims<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.caller.claims.iter().filter(move |it| it.0 == name).map(|it| it.1.as_str())
    }

    /// The time that the call was given, if sharing with others made it less than its own limit.
    pub fn share(&self) -> Option<Duration> {
        self.share
    }

    /// The calling agent's name.
    pub fn agent(&self) -> &str {
        &self.caller.agent
    }

    /// The id that the call has in its error and in the log.
    pub fn request_id(&self) -> &str {
        &self.request_id
    }

    /// Tool ids, from the called tool down to the primitive. In a step, the outer tool's come first.
    pub fn chain(&self) -> &[String] {
        &self.chain
    }

    /// The called tool's id, even if it is hidden from the agent or there is no such tool.
    pub fn tool(&self) -> &str {
        self.chain.first().unwrap_or(&self.missing_tool)
    }

    /// Whether the toolbox was told to [stop](crate::Toolbox::stop). The process may be killed at
    /// any moment, so nothing should begin that would be lost with it.
    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Fires when the caller no longer wants the answer. What to do then is up to the primitive.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.caller.cancel
    }

    /// When the primitive should have answered.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// Whether nothing will be tried after this run, so that it may use all the time that is left.
    pub fn is_last_attempt(&self) -> bool {
        self.is_last_attempt
    }

    /// Results and errors are scrubbed by the engine. This is for text that a primitive cuts short,
    /// which must be scrubbed first, and for text that it writes elsewhere.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }
}
