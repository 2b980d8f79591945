//! Lists of sessions, and the index of words by which they are searched.

use std::ops::RangeInclusive;

use super::Tables;
use crate::database::Value;
use crate::error::Result;
use crate::search::{self, MOST_WORDS};
use crate::{Agent, Filter, IdempotencyKey, Session, Status};

/// A word in more sessions than this is not counted further.
const COMMON: u32 = 2000;

impl Tables<'_> {
    /// For a session that has just been saved for the first time.
    pub(crate) fn index_words(self, session: &Session) -> Result<()> {
        // Always as many places, so that one prepared statement serves.
        let places = Vec::from_iter((2..MOST_WORDS + 2).map(|number| format!("(?{number})")));
        let mut values = vec![Some(session.id.to_string())];
        values.extend(search::words_of(session).into_iter().map(Some));
        values.resize(MOST_WORDS + 1, None);
        let sql = format!(
            "INSERT INTO words SELECT column1, seq FROM sessions CROSS JOIN (VALUES {}) AS given
             WHERE id = ?1 AND column1 IS NOT NULL",
            places.join(", ")
        );
        self.execute(&sql, values)
    }

    pub(crate) fn list_sessions(
        self,
        agent: Option<&Agent>,
        filter: &Filter,
    ) -> Result<Vec<Session>> {
        let Some(span) = self.span(filter)? else { return Ok(Vec::new()) };
        let words = self.rarest_first(filter.search.as_deref().map(search::words_in))?;
        // SQLite takes a cross join in the order given, and so starts from the rarest word.
        let (source, seq) = match words.as_deref() {
            None => ("sessions WHERE", "seq"),
            Some([]) => return Ok(Vec::new()),
            Some(_) => {
                ("words AS hit CROSS JOIN sessions WHERE seq = hit.session AND", "hit.session")
            }
        };
        let mut sql = format!("SELECT record FROM {source} {seq} BETWEEN ?1 AND ?2");
        if filter.undelivered {
            sql += " AND undelivered = 1";
        }

        let payee = filter.payee.map(String::from);
        let mut words = words.iter().flatten().map(String::as_str);
        let conditions = [
            ("agent = ?", agent.map(Agent::as_str)),
            ("status = ?", filter.status.map(Status::as_str)),
            ("key = ?", filter.key.as_ref().map(IdempotencyKey::as_str)),
            ("tool = ?", filter.tool.as_deref()),
            ("payee = ?", payee.as_deref()),
            ("hit.word = ?", words.next()),
        ];
        let also = "EXISTS (SELECT 1 FROM words WHERE word = ? AND session = hit.session)";
        let mut values = vec![Value::Integer(*span.start()), Value::Integer(*span.end())];
        for (test, value) in conditions.into_iter().chain(words.map(|word| (also, Some(word)))) {
            if let Some(value) = value {
                values.push(Value::Text(value.into()));
                sql += &format!(" AND {}", test.replace('?', &format!("?{}", values.len())));
            }
        }
        values.push(Value::Integer(filter.limit.into()));
        let order = if filter.oldest_first { "ASC" } else { "DESC" };
        self.records(&format!("{sql} ORDER BY {seq} {order} LIMIT ?{}", values.len()), values)
    }

    /// The `seq`s that the filter's times and page leave, if any. The ledger's time never runs
    /// backwards, so a span of time is a span of `seq`, which every index ends in.
    fn span(self, filter: &Filter) -> Result<Option<RangeInclusive<i64>>> {
        let (mut first, mut last) = (Some(0), Some(i64::MAX));
        if let Some(since) = filter.since {
            let sql = "SELECT seq FROM sessions WHERE created_at >= ?1
                 ORDER BY created_at, seq LIMIT 1";
            first = self.first(sql, [since])?;
        }
        if let Some(until) = filter.until {
            let sql = "SELECT seq FROM sessions WHERE created_at < ?1
                 ORDER BY created_at DESC, seq DESC LIMIT 1";
            last = self.first(sql, [until])?;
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

    fn rarest_first(self, words: Option<Vec<String>>) -> Result<Option<Vec<String>>> {
        let Some(words) = words else { return Ok(None) };
        let sql = "SELECT count(*) FROM (SELECT 1 FROM words WHERE word = ?1 LIMIT ?2) AS found";
        let count = |word: String| Ok((self.first::<u32>(sql, (&word, COMMON))?, word));
        let mut counted = words.into_iter().map(count).collect::<Result<Vec<_>>>()?;
        counted.sort();
        Ok(Some(counted.into_iter().map(|(_, word)| word).collect()))
    }
}
