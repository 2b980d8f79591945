//! One payment, and what it means for its idempotency key.

use errors_core::ErrorCode;
use policy::{Address, Amount, Lamports, Policy, Request, Subject, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Approval, BudgetId, Cost, IdempotencyKey, Parent, PaymentKind, Purchase, Refund,
    Response, Sequence, SessionId, State, Terms,
};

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
    /// The token account that is credited, however the recipient was named.
    pub account: Option<Address>,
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
    /// Whether it ended on the operator's word.
    pub is_ruled: bool,
    /// For a purchase, whether the call that took it to the seller has yet to say what came back.
    pub is_awaited: bool,
    /// For a purchase, the best response that the seller has given.
    pub response: Option<Response>,
    /// What its last transaction does to the wallet's sequence accounts. A purchase has none, and
    /// nor has a transfer that was signed in a ledger of format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<Sequence>,
    /// Whether its transaction was read back from the cluster, so that its bytes are not stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_recovered: bool,
    /// The batch or the series that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// The task budgets that it counts in, the innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub budgets: Vec<BudgetId>,
    /// What has come back for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refunds: Vec<Refund>,
}

/// What an earlier session means for a call that brings its key again.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a case that a caller overlooked could pay twice")]
pub enum KeyClaim {
    /// The call is a repeat, and gets that session.
    Replay,
    /// The call differs in these arguments, and is refused.
    Conflict(Vec<&'static str>),
    /// That session paid nothing, and the agent knows. The call may open a new one.
    Released,
}

impl Session {
    /// What people call it when they approve it. All payments of one parent share theirs.
    pub fn approval_token(&self) -> String {
        self.parent.as_ref().map_or_else(|| self.id.approval_token(), |it| it.id.approval_token())
    }

    /// The batch that it is a row of.
    pub fn batch(&self) -> Option<&Parent> {
        self.parent.as_ref().filter(|_| self.terms.repeat.is_none())
    }

    /// The series that it is an instalment of.
    pub fn series(&self) -> Option<&Parent> {
        self.parent.as_ref().filter(|_| self.terms.repeat.is_some())
    }

    /// What has come back for it, if anything has.
    pub fn refunded(&self) -> Option<Amount> {
        let units = self.refunds.iter().map(|it| it.units).reduce(u64::saturating_add)?;
        Some(Amount::new(self.terms.amount.asset().clone(), units))
    }

    /// Whether all of it has come back, so that its reference may be paid again.
    pub fn is_fully_refunded(&self) -> bool {
        self.refunded().is_some_and(|it| it.units() >= self.terms.amount.units())
    }

    /// Whether it counts in each of `budgets`.
    pub fn is_within(&self, budgets: &[BudgetId]) -> bool {
        budgets.iter().all(|it| self.budgets.contains(it))
    }

    /// Whether it holds its key against a call that is under `budgets`, since it is not.
    pub fn holds_key_outside(&self, budgets: &[BudgetId]) -> bool {
        !self.is_within(budgets) && !self.has_released_key() && !self.is_partial()
    }

    /// The units that it holds in a task budget, and those that it has spent. Such a budget has no
    /// window, so a payment holds its amount even before it is due.
    pub(crate) fn budgeted(&self) -> (u64, u64) {
        let units = |counts: bool| if counts { self.terms.amount.units() } else { 0 };
        (units(self.state.is_live()), units(self.paid_at().is_some()))
    }

    /// What this session means for a call with its key. `destination` is what the call's
    /// recipient resolves to, if that is known.
    pub fn claim(&self, terms: &Terms, destination: Option<Address>) -> KeyClaim {
        if let PaymentKind::Purchase(purchase) = &terms.kind {
            return self.claim_purchase(purchase, terms.purpose.as_deref());
        }
        let ours = &self.terms;
        let same_recipient = ours.kind == terms.kind
            && (ours.recipient == terms.recipient || destination == Some(self.destination));
        let same_amount = ours.amount.is_same_as(&terms.amount);
        if self.is_partial() {
            let credits_it = destination.is_some() && destination == self.account;
            return self
                .claim_if([("amount", same_amount), ("recipient", same_recipient || credits_it)]);
        }
        // The contact's memo may have changed since, or the policy may not be readable.
        let is_contacts =
            ours.memo.is_none() && terms.memo.is_none() && ours.recipient == terms.recipient;
        self.claim_if([
            ("amount", same_amount),
            ("recipient", same_recipient && ours.link_references == terms.link_references),
            ("memo", is_contacts || ours.public_memo() == terms.public_memo()),
            ("repeat", ours.repeat == terms.repeat),
            ("reference", ours.invoice() == terms.invoice()),
            ("execute_at", ours.execute_at == terms.execute_at),
            ("settlement_constraint", ours.asks_approval == terms.asks_approval),
            ("purpose", ours.purpose == terms.purpose),
            ("metadata", ours.metadata == terms.metadata),
        ])
    }

    /// The same for a call that makes a purchase, whatever the seller now asks for it.
    pub fn claim_purchase(&self, purchase: &Purchase, purpose: Option<&str>) -> KeyClaim {
        let PaymentKind::Purchase(ours) = &self.terms.kind else {
            return self.claim_if([("url", false)]);
        };
        if self.is_partial() {
            return KeyClaim::Replay;
        }
        self.claim_if([
            ("url", ours.url == purchase.url && ours.origin == purchase.origin),
            ("method", ours.method == purchase.method),
            ("headers", ours.headers.is_none() || ours.headers == purchase.headers),
            ("body", ours.body == purchase.body),
            ("purpose", self.terms.purpose.as_deref() == purpose),
        ])
    }

    fn claim_if<const N: usize>(&self, is_same: [(&'static str, bool); N]) -> KeyClaim {
        let differences = is_same.into_iter().filter(|(_, is_same)| !is_same);
        let differences = Vec::from_iter(differences.map(|(field, _)| field));
        let may_differ = self.was_refused() || self.batch().is_some();
        if self.has_released_key() && (differences.is_empty() || may_differ) {
            KeyClaim::Released
        } else if differences.is_empty() {
            KeyClaim::Replay
        } else {
            KeyClaim::Conflict(differences)
        }
    }

    /// What it has added to the wallet's sequence accounts, if it is paid.
    pub fn deposit(&self) -> Option<Lamports> {
        let deposit = self.sequence.as_ref().map_or(Lamports(0), Sequence::deposit);
        matches!(self.state, State::Settled { .. }).then_some(deposit)
    }

    /// When it was seen to be paid.
    pub fn paid_at(&self) -> Option<Timestamp> {
        matches!(self.state, State::Settled { .. })
            .then(|| self.state.landing())?
            .map(|it| it.seen_at)
    }

    /// Whether no more is known of it than the cluster shows.
    pub fn is_partial(&self) -> bool {
        self.is_recovered && self.tools.is_empty()
    }

    /// Whether it has been paid or still may be, for a response that has not come and can be asked
    /// for again.
    pub fn lacks_response(&self) -> bool {
        matches!(self.state, State::Submitted { .. } | State::Settled { .. })
            && self.terms.kind.request().is_some()
            && !self.is_delivered()
            && !self.is_recovered
    }

    /// Whether it is a purchase whose seller has given a good response.
    pub fn is_delivered(&self) -> bool {
        self.response.as_ref().is_some_and(Response::is_good)
    }

    /// Whether it is a purchase that was paid, and whose seller has given no good response.
    pub fn is_undelivered(&self) -> bool {
        self.lacks_response() && !self.state.is_live()
    }

    /// Until when a call, if it is alive, waits for the seller's response.
    pub fn awaited_until(&self) -> Option<Timestamp> {
        let sponsored = self.state.attempt()?.sponsored.as_ref()?;
        self.is_awaited.then_some(sponsored.awaited_until)
    }

    /// When it opened, fell due or was approved, whichever is last: waiting for those is no delay.
    /// A repeated call or a new attempt does not move it, for that would hide a payment that is stuck.
    pub fn under_way_since(&self) -> Timestamp {
        let approvals = self.approval.iter().flat_map(|it| &it.given).map(|(_, at)| *at);
        approvals.chain(self.terms.execute_at).fold(self.created_at, Timestamp::max)
    }

    /// Whether it has ended and left no trace on the cluster, so that it may be tried afresh.
    pub fn ended_unlanded(&self) -> bool {
        matches!(self.state, State::Expired | State::Failed { .. })
    }

    /// Whether a repeat of its call may try it afresh. A row of a batch has no key of the caller's to
    /// replace, so that also holds for one that failed on the cluster.
    pub fn may_be_retried(&self) -> bool {
        self.ended_unlanded() || (self.batch().is_some() && self.state.error().is_some())
    }

    /// Whether it ended unpaid although it was meant to go out: it failed, or it expired once it had
    /// been approved, scheduled or signed.
    pub fn has_failed(&self) -> bool {
        let was_meant =
            self.approval.is_some() || self.terms.execute_at.is_some() || self.attempts > 0;
        self.state.error().is_some()
            || (self.state == State::Expired && was_meant && !self.approval_timed_out())
    }

    /// Whether it waits for other people than `policy` would ask. The next vote brings it up to date.
    pub fn is_outdated(&self, policy: &Policy) -> bool {
        let waiting =
            self.approval.as_ref().filter(|_| matches!(self.state, State::PendingApproval { .. }));
        waiting.is_some_and(|it| !policy.still_needs(&self.request(self.cost), &it.needs))
    }

    /// Whether it expired while it waited for people.
    pub fn approval_timed_out(&self) -> bool {
        self.state == State::Expired && self.approval.as_ref().is_some_and(|it| !it.is_complete())
    }

    pub(crate) fn has_released_key(&self) -> bool {
        // A row's own batch decides whether it is tried again, and a corrected list may bring it.
        match self.batch() {
            Some(_) => !self.state.is_live() && self.paid_at().is_none(),
            None => self.reported && self.ended_unlanded(),
        }
    }

    /// A refusal at signing leaves the key as free as one at opening would have.
    fn was_refused(&self) -> bool {
        use ErrorCode::{InsufficientBalance, InvalidRecipient, PolicyViolation};
        matches!(&self.state, State::Failed { error }
            if matches!(error.code, PolicyViolation | InsufficientBalance | InvalidRecipient))
    }

    /// The payment as the policy sees it, were it to cost `cost`.
    pub(crate) fn request(&self, cost: Cost) -> Request {
        self.terms.request(self.subject(), cost, self.parent.as_ref())
    }

    fn subject(&self) -> Subject {
        let mut subject = self.terms.subject(&self.agent, &self.tools, self.payee, self.account);
        if let (State::PendingApproval { .. }, Some(approval)) = (&self.state, &self.approval) {
            subject.exceeding.clone_from(&approval.needs.exceeding);
        }
        subject.is_partial = self.is_partial();
        if subject.is_partial && self.agent == Agent::unknown() {
            subject.agent.clear();
        }
        subject
    }

    /// Whether it may keep a sequence account from other payments.
    pub(crate) fn may_reserve(&self) -> bool {
        matches!(self.state, State::Ready { authorization: Some(_) } | State::Submitted { .. })
            && self.terms.kind.runs_unattended()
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
