//! Lists of sessions.

use std::ops::RangeInclusive;
use std::time::Duration;

use policy::Timestamp;

use super::Tables;
use crate::database::Value;
use crate::error::Result;
use crate::search::{BLOCK, Search};
use crate::{Agent, BudgetId, Filter, IdempotencyKey, ParentId, Session, Status};

/// The index `sessions_paid_late` has the same number, in milliseconds.
const PROMPT: Duration = Duration::from_mins(1);

impl Tables<'_> {
    pub(crate) fn list_sessions(
        self,
        agent: Option<&Agent>,
        filter: &Filter,
    ) -> Result<Vec<Session>> {
        let Some(span) = self.span(filter)? else { return Ok(Vec::new()) };
        if let Some(search) = &filter.search {
            return self.search_sessions(agent, filter, span, &Search::new(search));
        }
        let rows = self.list_span(agent, filter, span, &[])?;
        rows.iter().map(|(_, record)| Ok(serde_json::from_str(record)?)).collect()
    }

    /// Each record with its `seq`. With `words`, only in the block in which `span` starts.
    pub(super) fn list_span(
        self,
        agent: Option<&Agent>,
        filter: &Filter,
        span: RangeInclusive<i64>,
        words: &[&str],
    ) -> Result<Vec<(i64, String)>> {
        let mut values = vec![Value::Integer(*span.start()), Value::Integer(*span.end())];
        let (source, seq) = if words.is_empty() {
            ("sessions WHERE", "seq")
        } else {
            values.push(Value::Integer(span.start() / BLOCK));
            // SQLite takes a cross join in the order given, and so starts from the rarest word.
            let hits =
                "words AS hit CROSS JOIN sessions WHERE hit.block = ?3 AND seq = hit.session AND";
            (hits, "hit.session")
        };
        let mut sql = format!("SELECT seq, record FROM {source} {seq} BETWEEN ?1 AND ?2");
        if filter.undelivered {
            sql += " AND undelivered = 1";
        }

        if filter.one_per_parent {
            sql += " AND (parent IS NULL OR seq = (SELECT min(seq) FROM sessions AS sibling
                WHERE sibling.parent = sessions.parent AND sibling.status = sessions.status))";
        }
        for (test, time) in [(">=", filter.since), ("<", filter.until)] {
            if let Some(time) = time {
                values.push(Value::Integer(time.millis()));
                sql += &format!(" AND coalesce(paid_at, created_at) {test} ?{}", values.len());
            }
        }

        let payee = filter.payee.map(String::from);
        let in_budget = format!("budget IN ({})", super::task_budgets::tree("?"));
        let mut words = words.iter().copied();
        let conditions = [
            ("agent = ?", agent.map(Agent::as_str)),
            ("status = ?", filter.status.map(Status::as_str)),
            ("key = ?", filter.key.as_ref().map(IdempotencyKey::as_str)),
            ("tool = ?", filter.tool.as_deref()),
            ("parent = ?", filter.parent.as_ref().map(ParentId::as_str)),
            (&in_budget, filter.budget.as_ref().map(BudgetId::as_str)),
            ("payee = ?", payee.as_deref()),
            ("hit.word = ?", words.next()),
        ];
        let also = "EXISTS (SELECT 1 FROM words WHERE block = hit.block AND word = ? AND session = hit.session)";
        for (test, value) in conditions.into_iter().chain(words.map(|word| (also, Some(word)))) {
            if let Some(value) = value {
                values.push(Value::Text(value.into()));
                sql += &format!(" AND {}", test.replace('?', &format!("?{}", values.len())));
            }
        }
        values.push(Value::Integer(filter.limit.into()));
        let order = if filter.oldest_first { "ASC" } else { "DESC" };
        // Few sessions have one key, parent or budget, so that index is better though it is in no order.
        let seq = if (filter.key.is_some() || filter.parent.is_some() || filter.budget.is_some())
            && seq == "seq"
        {
            "seq + 0"
        } else {
            seq
        };
        let sql = format!("{sql} ORDER BY {seq} {order} LIMIT ?{}", values.len());
        self.all(&sql, values)
    }

    /// The `seq`s that the filter's times and page leave, if any. The ledger's time never runs
    /// backwards, so a span of opening times is a span of `seq`, which every index ends in. Most
    /// payments are paid within [`PROMPT`] of their opening, and the others have an index.
    fn span(self, filter: &Filter) -> Result<Option<RangeInclusive<i64>>> {
        let (mut first, mut last) = (Some(0), Some(i64::MAX));
        if let Some(since) = filter.since {
            let sql = "SELECT seq FROM sessions WHERE created_at >= ?1
                 ORDER BY created_at, seq LIMIT 1";
            first = self.first(sql, [since.minus(PROMPT)])?;
        }
        if let Some(until) = filter.until {
            let sql = "SELECT seq FROM sessions WHERE created_at < ?1
                 ORDER BY created_at DESC, seq DESC LIMIT 1";
            last = self.first(sql, [until.plus(PROMPT)])?;
        }
        if filter.since.or(filter.until).is_some() {
            let sql = "SELECT min(seq + 0), max(seq + 0) FROM sessions
                 WHERE abs(paid_at - created_at) > 60000 AND paid_at >= ?1 AND paid_at < ?2";
            let times = [
                filter.since.map_or(i64::MIN, Timestamp::millis),
                filter.until.map_or(i64::MAX, Timestamp::millis),
            ];
            let (least, most): (Option<i64>, Option<i64>) =
                self.first(sql, times)?.unwrap_or_default();
            (first, last) = (first.into_iter().chain(least).min(), last.max(most));
        }
        let (Some(first), Some(last)) = (first, last) else { return Ok(None) };
        let Some(after) = &filter.after else { return Ok(Some(first..=last)) };
        let after =
            self.first::<i64>("SELECT seq FROM sessions WHERE id = ?1", [after.as_str()])?;
        Ok(after.map(|after| match filter.oldest_first {
            true => first.max(after + 1)..=last,
            false => first..=last.min(after - 1),
        }))
    }
}
