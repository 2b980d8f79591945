//! The agents, and the record of all that they asked and were told.

mod answer;
mod errands;
mod purchases;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use chain_exec::Caller;
use ledger::SessionId;
use policy::Timestamp;
use serde_json::{Value, json};
use tokio::time::timeout;
use wallet::Pubkey;

pub(crate) use self::answer::Answer;
use crate::faults::Fault;
use crate::money::Money;
use crate::world::{Machine, World};

/// How long a call may take.
pub(crate) const ANSWER_TIME: Duration = Duration::from_secs(25);

/// The `timeout` of a purchase.
const FETCH_TIME: Duration = Duration::from_secs(15);

/// How far in the past a new session's `execute_at` may be.
const LATEST_SCHEDULE: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub(crate) struct Agent<'a> {
    pub(crate) world: &'a Arc<World>,
    pub(crate) name: &'a str,
    /// Where its calls go, if not to the machine that is in use.
    pub(crate) machine: Option<&'a Arc<Machine>>,
}

/// A payment that an agent wants made.
#[derive(Clone)]
pub(crate) struct Order {
    /// Agents use the same keys as each other, for different payments.
    pub(crate) key: String,
    /// For a purchase, the most that it may cost.
    pub(crate) amount: Money,
    pub(crate) recipient: Pubkey,
    /// The host and path to request, if it is a purchase.
    pub(crate) item: Option<(&'static str, String)>,
    pub(crate) reference: Option<String>,
    pub(crate) execute_at: Option<Timestamp>,
    /// Whether it asks for approval, whatever the policy says.
    pub(crate) defers: bool,
    pub(crate) allow_duplicate: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Tool {
    Pay,
    /// The call is recorded once for each row, with that row as its order.
    Batch,
    Fetch,
    Initialize,
    Authorize(SessionId),
    Cancel(SessionId),
    Verify(SessionId),
}

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) agent: String,
    pub(crate) tool: Tool,
    pub(crate) order: Order,
    pub(crate) began: Duration,
    /// When it was answered, or could no longer be running.
    pub(crate) ended: Duration,
    /// Whether the clock was so far past its `execute_at` that the date looks like a mistake.
    pub(crate) is_overdue: bool,
    /// `None` if the process crashed or the caller left.
    pub(crate) answer: Option<Answer>,
}

impl Agent<'_> {
    /// Calls any process that is running.
    pub(crate) async fn call(self, tool: Tool, order: &Order) -> Option<Answer> {
        let call = self.ask(tool, order, Call::arguments).await;
        self.world.calls.lock().push(call.clone());
        call.answer
    }

    /// Pays `rows` as the batch with the key of `whole`.
    async fn call_batch(self, whole: &Order, rows: &[Order]) -> Option<Answer> {
        let row = |it: &Order| {
            let (amount, recipient) = (it.amount.to_string(), it.recipient.to_string());
            json!({"idempotency_key": it.key, "amount": amount, "recipient": recipient})
        };
        let payments = Vec::from_iter(rows.iter().map(row));
        let arguments =
            json!({"idempotency_key": whole.key, "payments": payments, "allow_duplicate": true});
        let call = self.ask(Tool::Batch, whole, |_| arguments).await;
        let answer = call.answer.clone().map(Answer::for_each_row);
        let of_row =
            |it: &Order| Call { order: it.clone(), answer: answer.clone(), ..call.clone() };
        self.world.calls.lock().extend(rows.iter().map(of_row));
        answer
    }

    async fn ask(self, tool: Tool, order: &Order, arguments: impl FnOnce(&Call) -> Value) -> Call {
        let world = self.world;
        let machine = self.machine.map_or_else(|| world.machine.lock().clone(), Arc::clone);
        let process = world.process_on(&machine).await;
        let (life, began) = (&process.life, world.time.now());
        let (agent, order) = (self.name.to_owned(), order.clone());
        let limit = order.execute_at.map(|at| at.plus(LATEST_SCHEDULE));
        let overdue = || limit.is_some_and(|limit| life.ledger_time().is_ok_and(|now| limit < now));
        let is_overdue = overdue();
        let mut call = Call { agent, tool, order, began, ended: began, is_overdue, answer: None };
        world.note(format_args!("{call} goes to {life}"));

        let leaves = world.strikes(Fault::CallerLeaves, self.name);
        let patience = if leaves { world.dice.millis(0..=400) } else { ANSWER_TIME };
        let reply =
            process.toolbox.call(call.tool.name(), arguments(&call), Caller::new(self.name));
        let reply = life.death.run_until_cancelled(timeout(patience, reply)).await;
        call.ended = world.time.now();
        // A process whose clock is ahead may have moved the ledger's time during the call.
        call.is_overdue |= overdue();
        world.note_ledger();
        match reply.filter(|_| !life.is_dead()) {
            None => world.note(format_args!("{call} dies with {life}")),
            Some(Err(_)) if leaves => call.ended = began + ANSWER_TIME,
            Some(Err(_)) => world.fail(anyhow::anyhow!("{call} had no answer in {ANSWER_TIME:?}")),
            Some(Ok(reply)) => {
                let answer = Answer::read(&reply);
                world.note(format_args!("{call} is answered: {answer}"));
                call.answer = Some(answer);
            }
        }
        call
    }
}

impl Tool {
    fn name(&self) -> &'static str {
        match self {
            Self::Pay => "x402_pay",
            Self::Batch => "x402_pay_batch",
            Self::Fetch => "x402_fetch",
            Self::Initialize => "x402_initialize_payment",
            Self::Authorize(_) => "x402_authorize_transaction",
            Self::Cancel(_) => "x402_cancel_payment",
            Self::Verify(_) => "x402_verify_settlement",
        }
    }

    /// The session that it names, if it does not go by the key.
    pub(crate) fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Pay | Self::Batch | Self::Fetch | Self::Initialize => None,
            Self::Authorize(id) | Self::Cancel(id) | Self::Verify(id) => Some(id),
        }
    }

    /// Whether it asks for money to move.
    pub(crate) fn spends(&self) -> bool {
        matches!(self, Self::Pay | Self::Batch | Self::Fetch | Self::Authorize(_))
    }
}

impl Call {
    fn arguments(&self) -> Value {
        if let Some(session) = self.tool.session() {
            return json!({"session_id": session});
        }
        let Order { key, amount, recipient, item, reference, execute_at, defers, allow_duplicate } =
            &self.order;
        if let Some((host, path)) = item {
            return json!({
                "idempotency_key": key,
                "url": format!("https://{host}{path}"),
                "max_amount": amount.to_string(),
                "timeout": FETCH_TIME.as_secs(),
                "allow_duplicate": allow_duplicate,
            });
        }
        let mut arguments = json!({
            "idempotency_key": key,
            "amount": amount.to_string(),
            "recipient": recipient.to_string(),
            "allow_duplicate": allow_duplicate,
        });
        if let Some(reference) = reference {
            arguments["reference"] = json!(reference);
        }
        if let Some(at) = execute_at {
            arguments["execute_at"] = json!(at.to_rfc3339());
            arguments["settlement_constraint"] = json!("scheduled");
        }
        if *defers {
            arguments["settlement_constraint"] = json!("defer_until_approval");
        }
        arguments
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { agent, tool, order: Order { key, amount, recipient, .. }, began, .. } = self;
        write!(
            f,
            "{agent} {}({key}: {amount} to {:.4}) at {began:.3?}",
            tool.name(),
            recipient.to_string()
        )
    }
}
