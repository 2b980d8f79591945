//! Sessions, and the columns by which they are found.

use errors_core::Effect;
use policy::Timestamp;
use rusqlite::Params;
use serde_json::json;

use super::Tables;
use crate::error::Result;
use crate::{Agent, Filter, IdempotencyKey, Session, SessionId, State, Status, TxSignature};

fn likeness(session: &Session) -> String {
    let amount = &session.terms.amount;
    let meter = amount.asset().meter().to_string();
    json!([session.payee, meter, amount.units(), session.agent]).to_string()
}

fn invoice(session: &Session) -> Option<String> {
    session.terms.invoice().map(|invoice| format!("{} {invoice}", session.payee))
}

impl Tables<'_> {
    pub(crate) fn save_session(self, session: &Session) -> Result<()> {
        let alike_until = match &session.state {
            State::Settled { landing, .. } => Some(landing.seen_at.millis()),
            state => state.is_live().then_some(i64::MAX),
        };
        self.execute(
            "INSERT INTO sessions (id, agent, key, holds_key, status, due_at, invoice, likeness,
               alike_until, record, under_way)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
             ON CONFLICT (id) DO UPDATE SET
               holds_key = ?4, status = ?5, due_at = ?6, invoice = ?7, alike_until = ?9, record = ?10,
               under_way = ?11",
            (
                session.id.as_str(),
                session.agent.as_str(),
                session.key.as_ref().map(IdempotencyKey::as_str),
                !session.has_released_key(),
                session.state.status().as_str(),
                matches!(session.state, State::Ready { .. }).then_some(session.expires_at.millis()),
                alike_until.and_then(|_| invoice(session)),
                likeness(session),
                alike_until,
                serde_json::to_string(session)?,
                session.state.effect() == Effect::Unknown,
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
            "SELECT record FROM attempts JOIN sessions ON id = session_id WHERE signature = ?1",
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
             WHERE likeness = ?1 AND (invoice IS NULL) IN (1, ?2) AND alike_until > ?3 LIMIT 1",
            (likeness(new), new.terms.reference.is_some(), since.millis()),
        )
    }

    pub(crate) fn due_sessions(self, now: Timestamp) -> Result<Vec<Session>> {
        self.sessions("SELECT record FROM sessions WHERE due_at <= ?1", [now.millis()])
    }

    /// Oldest first.
    pub(crate) fn sessions_under_way(self) -> Result<Vec<Session>> {
        self.sessions("SELECT record FROM sessions WHERE under_way = 1 ORDER BY seq", [])
    }

    /// Newest first.
    pub(crate) fn list_sessions(self, agent: &Agent, filter: &Filter) -> Result<Vec<Session>> {
        // Conditions that are absent are left out of the text, so that the planner picks an index.
        let status = if filter.status.is_some() { "status = ?2" } else { "?2 IS NULL" };
        let key = if filter.key.is_some() { "key = ?3" } else { "?3 IS NULL" };
        let before = match filter.before {
            Some(_) => "seq < (SELECT seq FROM sessions WHERE id = ?4)",
            None => "?4 IS NULL",
        };
        self.sessions(
            &format!(
                "SELECT record FROM sessions WHERE agent = ?1 AND {status} AND {key} AND {before}
                 ORDER BY seq DESC LIMIT ?5"
            ),
            (
                agent.as_str(),
                filter.status.map(Status::as_str),
                filter.key.as_ref().map(IdempotencyKey::as_str),
                filter.before.as_ref().map(SessionId::as_str),
                filter.limit,
            ),
        )
    }

    pub(crate) fn each_session(self, mut visit: impl FnMut(Session)) -> Result<()> {
        self.scan("SELECT record FROM sessions", [], |row| {
            visit(serde_json::from_str(&row.get::<_, String>(0)?)?);
            Ok(true)
        })
    }

    fn one_session(self, sql: &str, params: impl Params) -> Result<Option<Session>> {
        Ok(self.sessions(sql, params)?.pop())
    }

    fn sessions(self, sql: &str, params: impl Params) -> Result<Vec<Session>> {
        let mut sessions = Vec::new();
        self.scan(sql, params, |row| {
            sessions.push(serde_json::from_str(&row.get::<_, String>(0)?)?);
            Ok(true)
        })?;
        Ok(sessions)
    }
}
