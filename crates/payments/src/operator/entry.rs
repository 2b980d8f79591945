//! A payment as one flat row.

use ledger::{Agent, BudgetId, ParentId, Purchase, Session, SessionId, State, Status};
use policy::{Address, Amount, Lamports, Timestamp};
use serde::Serialize;

/// A payment as a line in the books. Its text may be an agent's own, and is not yet escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its session.
    pub session_id: SessionId,
    /// When it opened.
    pub created_at: Timestamp,
    /// Where it stands.
    pub status: Status,
    /// Who asked.
    pub agent: Agent,
    /// The tool that was called.
    pub tool: Option<String>,
    /// The exact amount, with its unit.
    pub amount: String,
    /// The token's mint, or `None` for SOL.
    pub mint: Option<Address>,
    /// The recipient as the agent wrote it.
    pub recipient: String,
    /// The wallet that it stood for.
    pub recipient_address: Address,
    /// The fee that was paid, in SOL, once a transaction has landed.
    pub network_fee: Option<String>,
    /// The rent that was paid for the recipient's token account, likewise.
    pub account_rent: Option<String>,
    /// What it put into a new sequence account, in SOL, once it is paid. That can be taken back.
    pub deposit: Option<String>,
    /// When it was seen to be paid.
    pub settled_at: Option<Timestamp>,
    /// The transaction that landed or still can. A purchase has none until its id is proven.
    pub tx_signature: Option<String>,
    /// Who approved it.
    pub approvers: Vec<String>,
    /// The agent's invoice number.
    pub reference: Option<String>,
    /// The agent's key.
    pub idempotency_key: Option<String>,
    /// The agent's reason, in its own words.
    pub purpose: Option<String>,
    /// Why it ended unpaid, if an error or an approver said.
    pub reason: Option<String>,
    /// What it pays for, if it is a purchase.
    pub purchase: Option<PurchaseEntry>,
    /// The public text that went with it.
    pub memo: Option<String>,
    /// What else the agent had kept with it.
    pub metadata: Option<serde_json::Value>,
    /// The batch that it is a row of.
    pub batch_id: Option<ParentId>,
    /// The series that it is an instalment of.
    pub series_id: Option<ParentId>,
    /// Which row or instalment it is, from 1.
    pub number: Option<u32>,
    /// Whose tokens paid it, if they were not the wallet's own.
    pub treasury: Option<Address>,
    /// What has come back for it.
    pub refunded: Option<String>,
    /// The transactions that brought that.
    pub refund_signatures: Vec<String>,
    /// The task budget that it was paid under.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_id: Option<BudgetId>,
    /// When it is due, if it is a scheduled payment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execute_at: Option<Timestamp>,
}

/// A purchase's request, and what came of it. Its URL is an agent's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PurchaseEntry {
    /// The request's method.
    pub method: String,
    /// The URL that the agent asked for, without its secrets.
    pub url: String,
    /// The host that asked to be paid, which a redirect may have led to.
    pub host: String,
    /// Whether the seller has given a good response. It says nothing of the payment.
    pub delivered: bool,
    /// The HTTP status of the seller's best response to the payment.
    pub status_code: Option<u16>,
}

impl PurchaseEntry {
    /// `None` unless the session is a purchase.
    pub fn of(session: &Session) -> Option<Self> {
        let Purchase { method, url, host, .. } = session.terms.kind.request()?.clone();
        let status_code = session.response.as_ref().map(|response| response.status);
        Some(Self { method, url, host, delivered: session.is_delivered(), status_code })
    }
}

impl From<Session> for Entry {
    fn from(session: Session) -> Self {
        let purchase = PurchaseEntry::of(&session);
        let deposit = session.deposit();
        let [batch_id, series_id] =
            [session.batch(), session.series()].map(|it| Some(it?.id.clone()));
        let (refunded, memo) =
            (session.refunded(), session.terms.public_memo().map(ToString::to_string));
        let Session { state, terms, approval, .. } = session;
        let cost = state.landing().map(|landing| landing.cost);
        let sol = |lamports: Lamports| Amount::from(lamports).to_string();
        let given = approval.map(|approval| approval.given).unwrap_or_default();
        Self {
            session_id: session.id,
            created_at: session.created_at,
            status: state.status(),
            agent: session.agent,
            tool: session.tools.into_iter().next(),
            amount: terms.amount.to_string(),
            mint: terms.amount.asset().mint(),
            recipient: terms.recipient,
            recipient_address: session.payee,
            network_fee: cost.map(|cost| sol(cost.fee)),
            account_rent: cost.map(|cost| sol(cost.rent)),
            deposit: deposit.map(sol),
            settled_at: match &state {
                State::Settled { landing, .. } => Some(landing.seen_at),
                _ => None,
            },
            tx_signature: state.attempt().and_then(|it| Some(it.transaction()?.to_string())),
            approvers: given.iter().map(|(person, _)| person.as_str().to_owned()).collect(),
            reference: terms.reference,
            idempotency_key: session.key.map(|key| key.to_string()),
            purpose: terms.purpose,
            memo,
            metadata: terms.metadata,
            batch_id,
            series_id,
            number: session.parent.map(|it| it.number),
            execute_at: terms.execute_at,
            budget_id: session.budgets.into_iter().next(),
            treasury: state.attempt().and_then(|it| it.treasury),
            refunded: refunded.map(|it| it.to_string()),
            refund_signatures: session
                .refunds
                .iter()
                .map(|it| it.transaction.to_string())
                .collect(),
            reason: match state {
                State::Rejected { reason, .. } => reason,
                other => other.error().map(|error| error.message.clone()),
            },
            purchase,
        }
    }
}
