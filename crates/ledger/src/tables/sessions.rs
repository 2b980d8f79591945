//! Sessions, and the columns by which they are found.

use super::Tables;
use super::identity::{invoice, likeness, link};
use crate::database::{FromRow, Params, Value};
use crate::error::{Result, StoreError};
use crate::{
    Agent, BudgetId, DigestKey, IdempotencyKey, Session, SessionId, State, Status, TxSignature,
};
use policy::{Address, Timestamp};

/// Any older session with this key has released it. The sum keeps the planner to the key's index.
const NEWEST_WITH_KEY: &str =
    "sessions WHERE seq = (SELECT max(seq + 0) FROM sessions WHERE agent = ?1 AND key = ?2)";

/// The earlier sessions that a new one may be a repeat of.
#[derive(Default)]
pub(crate) struct Repeats {
    pub(crate) same_id: Option<Session>,
    /// The newest that its agent opened with its key.
    pub(crate) same_key: Option<Session>,
    /// Whether its agent has a batch with its key.
    pub(crate) is_key_of_batch: bool,
    /// A live or settled payment of the same link, or of the same invoice to the same payee, by any agent.
    pub(crate) same_invoice: Option<Session>,
    /// An equal payment that is live or recent, unless both have a reference.
    pub(crate) lookalike: Option<Session>,
}

/// The indexed columns that follow a session's state.
const CHANGING: [&str; 10] = [
    "holds_key",
    "status",
    "due_at",
    "invoice",
    "alike_until",
    "wake_at",
    "sponsored_id",
    "undelivered",
    "paid_at",
    "link",
];

fn due_at(session: &Session) -> Option<Timestamp> {
    session.state.is_unsigned().then_some(session.expires_at)
}

/// The values of [`CHANGING`].
fn changing(session: &Session) -> impl Params {
    let sponsored = session.state.attempt().and_then(|attempt| attempt.sponsored.as_ref());
    let alike_until = match &session.state {
        _ if session.is_delivered() || session.is_fully_refunded() => None,
        State::Settled { landing, .. } => Some(landing.seen_at.millis()),
        state => state.is_live().then_some(i64::MAX),
    };
    let wake_at = match &session.state {
        State::Ready { .. } if !session.terms.kind.runs_unattended() => None,
        State::Ready { authorization: Some(_) } | State::Submitted { .. } => Some(i64::MIN),
        State::Scheduled { .. } => session.terms.execute_at.map(Timestamp::millis),
        _ => None,
    };
    (
        !session.has_released_key(),
        session.state.status().as_str(),
        due_at(session),
        alike_until.and_then(|_| invoice(session)),
        alike_until,
        wake_at,
        sponsored.and_then(|it| it.transaction.as_ref()).map(TxSignature::as_str),
        session.is_undelivered(),
        session.paid_at(),
        alike_until.and_then(|_| link(session)),
    )
}

/// The columns by which repeats and lists find a session, as [`Tables::each_session_row`] reads them.
fn searched(session: &Session) -> impl Params {
    let is_paid = session.state.status() == Status::Settled && !session.is_fully_refunded();
    let counts = session.state.is_live() || is_paid;
    (
        session.agent.as_str(),
        session.key.as_ref().map(IdempotencyKey::as_str),
        !session.has_released_key(),
        session.state.status().as_str(),
        session.payee.to_string(),
        session.tools.first(),
        session.created_at,
        invoice(session).filter(|_| counts),
        likeness(session),
        session.paid_at(),
        link(session).filter(|_| counts),
        session.parent.as_ref().map(|it| it.id.as_str()),
        session.budgets.first().map(BudgetId::as_str),
    )
}

impl Tables<'_> {
    /// Gives its `seq`. `before` is the session as it is stored, unless it is new.
    pub(crate) fn save_session(self, session: &Session, before: Option<&Session>) -> Result<i64> {
        let due_at = due_at(session);
        self.head(|head| head.next_due = due_at.map_or(head.next_due, |at| at.min(head.next_due)))?;
        let (record, new) = (Value::Record(Self::readable(session)?.into()), changing(session));
        if let Some(old) = before.map(changing) {
            let seq = self.seq_of(&session.id)?;
            // SQLite rewrites a page of each index on a column that is set, even to the same value.
            let (mut sql, mut values) =
                ("UPDATE sessions SET record = ?2".to_owned(), vec![Value::Integer(seq), record]);
            for ((column, old), new) in CHANGING.iter().zip(old.values()).zip(new.values()) {
                if old != new {
                    values.push(new);
                    sql += &format!(", {column} = ?{}", values.len());
                }
            }
            return self.execute(&(sql + " WHERE seq = ?1"), values).map(|()| seq);
        }
        let row = (session.id.as_str(), record);
        let seq = self.head(|head| {
            head.last_session += 1;
            head.last_session
        })?;
        let fixed = (
            session.agent.as_str(),
            session.key.as_ref().map(IdempotencyKey::as_str),
            likeness(session),
            session.payee.to_string(),
            session.created_at,
            session.tools.first(),
            session.parent.as_ref().map(|it| it.id.as_str()),
            session.budgets.first().map(BudgetId::as_str),
            seq,
        );
        self.execute(
            "INSERT INTO sessions (id, record, holds_key, status, due_at, invoice, alike_until,
               wake_at, sponsored_id, undelivered, paid_at, link, agent, key, likeness, payee,
               created_at, tool, parent, budget, seq)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17,
               ?18, ?19, ?20, ?21)",
            [row.values(), new.values(), fixed.values()].concat(),
        )?;
        Ok(seq)
    }

    /// With `RETURNING`, SQLite would build a table and copy each page that the update changes.
    fn seq_of(self, id: &SessionId) -> Result<i64> {
        if let Some(&seq) = self.cache().seqs.get(id) {
            return Ok(seq);
        }
        let missing = || StoreError::Inconsistent(format!("{id} is missing"));
        self.first("SELECT seq FROM sessions WHERE id = ?1", [id.as_str()])?.ok_or_else(missing)
    }

    pub(crate) fn note_failure(self, seq: i64, at: Timestamp) -> Result<()> {
        self.execute("UPDATE sessions SET failed_at = ?2 WHERE seq = ?1", (seq, at))
    }

    pub(crate) fn failures(
        self,
        since: Timestamp,
        limit: u32,
    ) -> Result<Vec<(Session, Timestamp)>> {
        let sql = "SELECT record, failed_at FROM sessions WHERE failed_at >= ?1 AND NOT EXISTS (
                       SELECT 1 FROM sessions AS later WHERE later.agent = sessions.agent
                       AND later.key = sessions.key AND later.seq + 0 > sessions.seq)
                   ORDER BY failed_at DESC LIMIT ?2";
        let rows = self.all::<(String, Timestamp)>(sql, (since, limit))?.into_iter();
        rows.map(|(record, at)| Ok((serde_json::from_str(&record)?, at))).collect()
    }

    pub(crate) fn session(self, id: &SessionId) -> Result<Option<Session>> {
        let sql = "SELECT seq, record FROM sessions WHERE id = ?1";
        let Some((seq, record)) = self.first::<(i64, String)>(sql, [id.as_str()])? else {
            return Ok(None);
        };
        self.cache().seqs.insert(id.clone(), seq);
        Ok(Some(serde_json::from_str(&record)?))
    }

    pub(crate) fn session_by_key(
        self,
        agent: &Agent,
        key: &IdempotencyKey,
    ) -> Result<Option<Session>> {
        let sql = format!("SELECT record FROM {NEWEST_WITH_KEY}");
        let own = self.one_session(&sql, [agent.as_str(), key.as_str()])?;
        self.or_recovered(own, |digests| [digests.of_key(agent, key)])
    }

    /// A recovered payment has paid, so it has a better claim to a key than one that cannot.
    fn or_recovered<D: IntoIterator<Item = String>>(
        self,
        own: Option<Session>,
        digests: impl Fn(&DigestKey) -> D,
    ) -> Result<Option<Session>> {
        match own {
            Some(own) if matches!(own.state, State::Submitted { .. } | State::Settled { .. }) => {
                Ok(Some(own))
            }
            own => Ok(self.recovered(digests)?.or(own)),
        }
    }

    pub(crate) fn session_by_signature(self, signature: &TxSignature) -> Result<Option<Session>> {
        self.one_session(
            "SELECT record FROM attempts JOIN sessions ON id = session_id WHERE signature = ?1
             UNION ALL SELECT record FROM sessions WHERE sponsored_id = ?1",
            [signature.as_str()],
        )
    }

    /// In one statement, since each costs a round trip under the lock. A lookalike is sought only
    /// with `since`, after which it must have been live.
    pub(crate) fn repeats(self, new: &Session, since: Option<Timestamp>) -> Result<Repeats> {
        const ALIKE: &str = "SELECT record FROM sessions
             WHERE likeness = ?4 AND alike_until > ?6 AND (invoice IS NULL)";
        let sql = format!(
            "SELECT 0, record FROM {NEWEST_WITH_KEY}
             UNION ALL SELECT 1, record FROM sessions WHERE invoice = ?3
             UNION ALL SELECT 2, record FROM ({ALIKE} = TRUE LIMIT 1) AS without_reference
             UNION ALL SELECT 2, record FROM ({ALIKE} = FALSE AND ?5 = 0 LIMIT 1) AS with_one
             UNION ALL SELECT 1, record FROM sessions WHERE link = ?8
             UNION ALL SELECT 3, record FROM sessions WHERE id = ?7
             UNION ALL SELECT 4, id FROM batches WHERE agent = ?1 AND key = ?2"
        );
        let (key, has_reference) = (new.key.as_ref(), new.terms.reference.is_some());
        let (agent, key) = (new.agent.as_str(), key.map(IdempotencyKey::as_str));
        let params = (
            agent,
            key,
            invoice(new),
            likeness(new),
            has_reference,
            since,
            new.id.as_str(),
            link(new),
        );
        let mut repeats = Repeats::default();
        for (found_by, record) in self.all::<(u32, String)>(&sql, params)? {
            let found = match found_by {
                0 => &mut repeats.same_key,
                1 => &mut repeats.same_invoice,
                2 => &mut repeats.lookalike,
                3 => &mut repeats.same_id,
                _ => {
                    repeats.is_key_of_batch = true;
                    continue;
                }
            };
            *found = Some(serde_json::from_str(&record)?);
        }
        repeats.same_key = self.or_recovered(repeats.same_key, |digests| digests.keys_of(new))?;
        let recovered =
            self.or_recovered(repeats.same_invoice.clone(), |it| it.of_reference(new))?;
        repeats.same_invoice =
            recovered.filter(|it| !it.is_fully_refunded()).or(repeats.same_invoice);
        Ok(repeats)
    }

    /// Every session that has not ended.
    pub(crate) fn live_sessions(self) -> Result<Vec<Session>> {
        let sql = "SELECT record FROM sessions
             WHERE status IN ('pending_approval', 'scheduled', 'ready', 'submitted') ORDER BY seq";
        self.records(sql, ())
    }

    /// The newest session that has settled.
    pub(crate) fn last_settled(self) -> Result<Option<Session>> {
        let sql = "SELECT record FROM sessions WHERE status = 'settled' ORDER BY seq DESC LIMIT 1";
        self.one_session(sql, ())
    }

    pub(crate) fn has_due_sessions(self, now: Timestamp) -> Result<bool> {
        self.head(|head| head.next_due <= now)
    }

    /// The sessions whose time is up, which the caller must end.
    pub(crate) fn take_due_sessions(self, now: Timestamp) -> Result<Vec<Session>> {
        if !self.has_due_sessions(now)? {
            return Ok(Vec::new());
        }
        self.head(|head| head.next_due = Timestamp::from_millis(now.millis().saturating_add(1)))?;
        self.records("SELECT record FROM sessions WHERE due_at <= ?1", [now])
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

    /// The agents that have opened a session, in order. Each costs one search of an index.
    pub(crate) fn agents(self) -> impl Iterator<Item = Result<Agent>> {
        let sql = "SELECT agent FROM sessions WHERE agent > ?1 ORDER BY agent LIMIT 1";
        let after = move |name: &str| self.first::<String>(sql, [name]).transpose();
        let names = std::iter::successors(after(""), move |last| after(last.as_ref().ok()?));
        names.map(|name| name.map(Agent::new))
    }

    pub(crate) fn has_paid(self, payee: Address) -> Result<bool> {
        let sql = "SELECT 1 FROM sessions WHERE payee = ?1 AND status = 'settled' LIMIT 1";
        self.exists(sql, [payee.to_string()])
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
                          invoice, likeness, paid_at, link, parent, budget FROM sessions ORDER BY seq";
        self.0.database.scan(sql, &[], &mut |mut row| {
            let columns = row.split_off(2);
            let (id, record) = <(String, String)>::from_row(row)?;
            let fits = |it: &Session| it.id.as_str() == id && searched(it).values() == columns;
            let session = serde_json::from_str(&record).ok().filter(fits);
            visit(SessionId::new(id), session).map(|()| true)
        })
    }

    fn one_session(self, sql: &str, params: impl Params) -> Result<Option<Session>> {
        Ok(self.records(sql, params)?.pop())
    }
}
