//! One payment, and what it means for its idempotency key.

use errors_core::ErrorCode;
use policy::{Address, Request, Subject, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Agent, Approval, Cost, IdempotencyKey, SessionId, State, Terms};

/// One payment as the ledger has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Session {
    /// Its id.
    pub id: SessionId,
    /// Who asked.
    pub agent: Agent,
    /// The agent's own name for it.
    pub key: Option<IdempotencyKey>,
    /// Whose policy allowed it, where several projects share the ledger.
    pub origin: String,
    /// The chain of tools that opened it, the called one first.
    pub tools: Vec<String>,
    /// What was asked.
    pub terms: Terms,
    /// The address that the recipient stood for when the session opened.
    pub destination: Address,
    /// Who gets the money: the destination, or its owner if it is a token account.
    pub payee: Address,
    /// When it opened.
    pub created_at: Timestamp,
    /// When it expires, unless it is signed first.
    pub expires_at: Timestamp,
    /// The most that it can cost beyond its amount. It is held while the payment is live.
    pub cost: Cost,
    /// False until a scheduled payment has been let through at its time.
    pub is_due: bool,
    /// Present once the policy has asked for approval.
    pub approval: Option<Approval>,
    /// Where it stands.
    pub state: State,
    /// How many transactions were signed and stored for it.
    pub attempts: u32,
    /// When the last of them was. The payment counts in the windows that hold this time.
    pub signed_at: Option<Timestamp>,
    /// Whether the agent has been told that it ended with nothing landed.
    pub reported: bool,
}

/// What an earlier session means for a call that brings its key again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyClaim {
    /// The call is a repeat, and gets that session.
    Replay,
    /// The call differs in these arguments, and is refused.
    Conflict(Vec<&'static str>),
    /// That session paid nothing, and the agent knows. The call may open a new one.
    Released,
}

impl Session {
    /// What this session means for a call with its key. `destination` is what the call's
    /// recipient resolves to, if that is known.
    pub fn claim(&self, terms: &Terms, destination: Option<Address>) -> KeyClaim {
        let ours = &self.terms;
        let same_recipient =
            ours.recipient == terms.recipient || destination == Some(self.destination);
        let differences: Vec<&str> = [
            ("amount", ours.amount.is_same_as(&terms.amount)),
            ("recipient", same_recipient),
            ("reference", ours.invoice() == terms.invoice()),
            ("execute_at", ours.execute_at == terms.execute_at),
            ("settlement_constraint", ours.asks_approval == terms.asks_approval),
            ("purpose", ours.purpose == terms.purpose),
            ("metadata", ours.metadata == terms.metadata),
        ]
        .into_iter()
        .filter_map(|(field, is_same)| (!is_same).then_some(field))
        .collect();

        if self.has_released_key() && (differences.is_empty() || self.was_refused()) {
            KeyClaim::Released
        } else if differences.is_empty() {
            KeyClaim::Replay
        } else {
            KeyClaim::Conflict(differences)
        }
    }

    /// Whether it has ended and left no trace on the cluster, so that it may be tried afresh.
    pub fn ended_unlanded(&self) -> bool {
        matches!(self.state, State::Expired | State::Failed { .. })
    }

    /// Whether it expired while it waited for people.
    pub fn approval_timed_out(&self) -> bool {
        self.state == State::Expired && self.approval.as_ref().is_some_and(|it| !it.is_complete())
    }

    pub(crate) fn has_released_key(&self) -> bool {
        self.reported && self.ended_unlanded()
    }

    /// A refusal at signing leaves the key as free as one at opening would have.
    fn was_refused(&self) -> bool {
        use ErrorCode::{InsufficientBalance, InvalidRecipient, PolicyViolation};
        matches!(&self.state, State::Failed { error }
            if matches!(error.code, PolicyViolation | InsufficientBalance | InvalidRecipient))
    }

    /// The payment as the policy sees it, were it to cost `cost`.
    pub(crate) fn request(&self, cost: Cost) -> Request {
        Request::new(self.terms.amount.clone())
            .with_fees(cost.total())
            .about(self.subject())
            .with_destination(self.destination)
            .asking_approval(self.terms.asks_approval)
    }

    fn subject(&self) -> Subject {
        let mut subject = Subject::new(self.agent.as_str());
        (subject.payee, subject.tools) = (Some(self.payee), self.tools.clone());
        if let (State::PendingApproval { .. }, Some(approval)) = (&self.state, &self.approval) {
            subject.exceeding.clone_from(&approval.needs.exceeding);
        }
        subject
    }

    /// What is set aside for it.
    pub(crate) fn hold(&self) -> Option<Request> {
        (self.is_due && self.state.is_live()).then(|| self.request(self.cost))
    }

    /// What has left the wallet for it.
    pub(crate) fn spend(&self) -> Option<Request> {
        match &self.state {
            State::Settled { landing, .. } => Some(self.request(landing.cost)),
            State::Reverted { landing, .. } => {
                let nothing = policy::Amount::new(self.terms.amount.asset().clone(), 0);
                Some(Request::new(nothing).with_fees(landing.cost.total()).about(self.subject()))
            }
            _ => None,
        }
    }
}
