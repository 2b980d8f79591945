//! Sessions, and the columns by which they are found.

use policy::{Address, Timestamp};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Tables;
use crate::database::Params;
use crate::error::Result;
use crate::{Agent, IdempotencyKey, Purchase, Session, SessionId, State, Status, TxSignature};

fn likeness(session: &Session) -> String {
    if let Some(Purchase { method, url, origin, body, .. }) = session.terms.kind.request() {
        // Hashed, because a URL can be longer than an index allows.
        let request = json!([session.agent, method, url, origin, body]);
        return hex::encode(Sha256::digest(request.to_string()));
    }
    let amount = &session.terms.amount;
    let meter = amount.asset().meter().to_string();
    json!([session.payee, meter, amount.units(), session.agent, session.terms.execute_at])
        .to_string()
}

fn invoice(session: &Session) -> Option<String> {
    session.terms.invoice().map(|invoice| format!("{} {invoice}", session.payee))
}

impl Tables<'_> {
    pub(crate) fn save_session(self, session: &Session) -> Result<()> {
        let sponsored = session.state.attempt().and_then(|attempt| attempt.sponsored.as_ref());
        let alike_until = match &session.state {
            _ if session.is_delivered() => None,
            State::Settled { landing, .. } => Some(landing.seen_at.millis()),
            state => state.is_live().then_some(i64::MAX),
        };
        let wake_at = match &session.state {
            State::Ready { .. } if !session.terms.kind.runs_unattended() => None,
            State::Ready { authorization: Some(_) } | State::Submitted { .. } => Some(i64::MIN),
            State::Scheduled { .. } => session.terms.execute_at.map(Timestamp::millis),
            _ => None,
        };
        self.execute(
            "INSERT INTO sessions (id, agent, key, holds_key, status, due_at, invoice, likeness,
               alike_until, record, wake_at, payee, created_at, tool, sponsored_id, undelivered)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
             ON CONFLICT (id) DO UPDATE SET
               holds_key = ?4, status = ?5, due_at = ?6, invoice = ?7, alike_until = ?9, record = ?10,
               wake_at = ?11, sponsored_id = ?15, undelivered = ?16",
            (
                session.id.as_str(),
                session.agent.as_str(),
                session.key.as_ref().map(IdempotencyKey::as_str),
                !session.has_released_key(),
                session.state.status().as_str(),
                session.state.is_unsigned().then_some(session.expires_at.millis()),
                alike_until.and_then(|_| invoice(session)),
                likeness(session),
                alike_until,
                Self::readable(session)?,
                wake_at,
                session.payee.to_string(),
                session.created_at.millis(),
 session.tools.first(),
 sponsored.and_then(|it| it.transaction.as_ref()).map(TxSignature::as_str),
 session.is_undelivered(),
            ),
        )
    }

    pub(crate) fn session(self, id: &SessionId) -> Result<Option<Session>> {
        self.one_session("SELECT record FROM sessions WHERE id = ?1", [id.as_str()])
    }

    /// The newest session with this key. Any older one has released it.
    pub(crate) fn session_by_key(
        self,
        agent: &Agent,
        key: &IdempotencyKey,
    ) -> Result<Option<Session>> {
        self.one_session(
            "SELECT record FROM sessions WHERE agent = ?1 AND key = ?2 ORDER BY seq DESC LIMIT 1",
            [agent.as_str(), key.as_str()],
        )
    }

    pub(crate) fn session_by_signature(self, signature: &TxSignature) -> Result<Option<Session>> {
        self.one_session(
            "SELECT record FROM attempts JOIN sessions ON id = session_id WHERE signature = ?1
             UNION ALL SELECT record FROM sessions WHERE sponsored_id = ?1",
            [signature.as_str()],
        )
    }

    /// A live or settled payment of the same invoice to the same payee, by any agent.
    pub(crate) fn same_invoice(self, new: &Session) -> Result<Option<Session>> {
        self.one_session("SELECT record FROM sessions WHERE invoice = ?1", [invoice(new)])
    }

    /// An equal payment that is live or settled after `since`, unless both have a reference.
    pub(crate) fn lookalike(self, new: &Session, since: Timestamp) -> Result<Option<Session>> {
        self.one_session(
            "SELECT record FROM sessions
             WHERE likeness = ?1 AND (invoice IS NULL) IN (TRUE, ?2 = 1) AND alike_until > ?3 LIMIT 1",
            (likeness(new), new.terms.reference.is_some(), since.millis()),
        )
    }

    pub(crate) fn due_sessions(self, now: Timestamp) -> Result<Vec<Session>> {
        self.records("SELECT record FROM sessions WHERE due_at <= ?1", [now.millis()])
    }

    /// Oldest first.
    pub(crate) fn sessions_under_way(self, now: Timestamp) -> Result<Vec<Session>> {
        let sql = "SELECT record FROM sessions WHERE wake_at <= ?1 ORDER BY wake_at, seq";
        self.records(sql, [now.millis()])
    }

    /// The sessions that have not ended, and have no attempt that could land.
    pub(crate) fn unsigned_sessions(self) -> Result<Vec<Session>> {
        self.records("SELECT record FROM sessions WHERE due_at IS NOT NULL ORDER BY due_at", ())
    }

    /// The first in order, after `after`, of the agents that have opened a session.
    pub(crate) fn next_agent(self, after: &str) -> Result<Option<Agent>> {
        let sql = "SELECT agent FROM sessions WHERE agent > ?1 ORDER BY agent LIMIT 1";
        Ok(self.first::<String>(sql, [after])?.map(Agent::new))
    }

    pub(crate) fn has_paid(self, payee: Address) -> Result<bool> {
        let sql = "SELECT 1 FROM sessions WHERE payee = ?1 AND status = 'settled' LIMIT 1";
        self.exists(sql, [payee.to_string()])
    }

    /// When the agent's `nth` newest session opened, if that was after `since`.
    pub(crate) fn nth_opened(
        self,
        agent: &Agent,
        nth: u32,
        since: Timestamp,
    ) -> Result<Option<Timestamp>> {
        self.first(
            "SELECT created_at FROM sessions WHERE agent = ?1 AND created_at > ?2
             ORDER BY created_at DESC LIMIT 1 OFFSET ?3",
            (agent.as_str(), since, nth.saturating_sub(1)),
        )
    }

    pub(crate) fn count_live(self, agent: &Agent) -> Result<u32> {
        let sql = "SELECT count(*) FROM sessions
             WHERE status IN ('pending_approval', 'scheduled', 'ready', 'submitted') AND agent = ?1";
        Ok(self.first(sql, [agent.as_str()])?.unwrap_or(0))
    }

    /// When the next of the agent's sessions expires. `None` if one is signed, and may end sooner.
    pub(crate) fn next_expiry(self, agent: &Agent) -> Result<Option<Timestamp>> {
        let sql = "SELECT due_at FROM sessions
             WHERE status IN ('pending_approval', 'scheduled', 'ready', 'submitted') AND agent = ?1
             ORDER BY due_at NULLS FIRST LIMIT 1";
        Ok(self.first(sql, [agent.as_str()])?.flatten())
    }

    /// Visits each row's id, with its session if that can be read and the row's columns fit it.
    pub(crate) fn each_session_row(
        self,
        mut visit: impl FnMut(SessionId, Option<Session>) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT id, record, agent, key, holds_key, status, payee, tool, created_at,
             invoice, likeness FROM sessions ORDER BY seq";
        self.scan(sql, (), |row| {
            let (id, record, agent, key, holds_key, status, payee, tool, at, bill, alike) = row;
            let (id, record): (String, String) = (id, record);
            let stored = (id.clone(), agent, key, holds_key, status, payee, tool, at, bill, alike);
            let fits = |it: &Session| {
                let counts = it.state.is_live() || it.state.status() == Status::Settled;
                let derived = (
                    it.id.to_string(),
                    it.agent.to_string(),
                    it.key.as_ref().map(IdempotencyKey::to_string),
                    !it.has_released_key(),
                    it.state.status().to_string(),
                    it.payee.to_string(),
                    it.tools.first().cloned(),
                    it.created_at.millis(),
                    invoice(it).filter(|_| counts),
                    likeness(it),
                );
                derived == stored
            };
            visit(SessionId::new(id), serde_json::from_str(&record).ok().filter(fits))
                .map(|()| true)
        })
    }

    fn one_session(self, sql: &str, params: impl Params) -> Result<Option<Session>> {
        Ok(self.records(sql, params)?.pop())
    }
}
