//! The index of words, and searching with it.
//!
//! One session's words lie on a dozen pages of the index, and so do those of many. The newest
//! sessions are therefore indexed together, and until then a search reads each of them.

use std::ops::RangeInclusive;

use super::Tables;
use crate::error::Result;
use crate::search::{self, BLOCK, Search};
use crate::{Agent, Filter, Session};

/// How many sessions are indexed together.
const AT_ONCE: i64 = 32;
/// In `wallet_state`, the `seq` of the first session that is not in the index, if there is one.
const UNINDEXED: &str = "unindexed";
/// A word in more sessions of a block than this is not counted further.
const COMMON: u32 = 2000;

impl Tables<'_> {
    /// For a session that has just been saved for the first time.
    pub(crate) fn index_words(self, newest: i64) -> Result<()> {
        if newest % AT_ONCE != 0 {
            let sql = "INSERT INTO wallet_state VALUES (?1, ?2) ON CONFLICT (name) DO NOTHING";
            return self.execute(sql, (UNINDEXED, newest.to_string()));
        }
        let sql = "SELECT seq, record FROM sessions WHERE seq >= ?1";
        let first = self.first_unindexed()?.unwrap_or(newest);
        for (seq, record) in self.all::<(i64, String)>(sql, [first])? {
            // A damaged record is for `audit verify` to name, and stops no payment.
            for word in serde_json::from_str(&record).iter().flat_map(search::words_of) {
                self.insert("words", (seq / BLOCK, word, seq))?;
            }
        }
        self.execute("DELETE FROM wallet_state WHERE name = ?1", [UNINDEXED])
    }

    pub(super) fn search_sessions(
        self,
        agent: Option<&Agent>,
        filter: &Filter,
        span: RangeInclusive<i64>,
        search: &Search,
    ) -> Result<Vec<Session>> {
        let (first, last) = (*span.start(), self.head(|head| head.last_session)?.min(*span.end()));
        let unindexed = self.first_unindexed()?.unwrap_or(i64::MAX);
        let indexed = last.min(unindexed - 1);
        let blocks = (first / BLOCK..=indexed / BLOCK).map(|block| {
            (Some(block), first.max(block * BLOCK), indexed.min((block + 1) * BLOCK - 1))
        });
        let mut parts = Vec::from_iter(blocks.chain([(None, first.max(unindexed), last)]));
        if !filter.oldest_first {
            parts.reverse();
        }
        let (sought, limit, mut found) = (search.words(), filter.limit as usize, Vec::new());
        for (block, mut from, mut to) in parts {
            if found.len() >= limit || sought.is_empty() {
                break;
            }
            let words = block.map_or(Ok(Some(Vec::new())), |it| self.rarest_first(it, &sought))?;
            let Some(words) = words else { continue };
            while from <= to && found.len() < limit {
                let rows = self.list_span(agent, filter, from..=to, &words)?;
                let next = rows.last().map(|(seq, _)| *seq).filter(|_| rows.len() == limit);
                for (_, record) in rows {
                    let session = serde_json::from_str(&record);
                    // Outside the index, nothing says that a damaged record has the words.
                    let session = match block {
                        Some(_) => Some(session?),
                        None => session.ok().filter(|it| search.is_in_index_of(it)),
                    };
                    found.extend(session.filter(|it| search.finds(it)));
                }
                match next {
                    Some(seq) if filter.oldest_first => from = seq + 1,
                    Some(seq) => to = seq - 1,
                    None => break,
                }
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    fn first_unindexed(self) -> Result<Option<i64>> {
        self.first("SELECT CAST(value AS BIGINT) FROM wallet_state WHERE name = ?1", [UNINDEXED])
    }

    /// `None` if one of `words` is not in the block.
    fn rarest_first(self, block: i64, words: &[String]) -> Result<Option<Vec<&str>>> {
        let sql = "SELECT count(*)
             FROM (SELECT 1 FROM words WHERE block = ?1 AND word = ?2 LIMIT ?3) AS found";
        let mut counted = Vec::new();
        for word in words {
            match self.first::<u32>(sql, (block, word, COMMON))? {
                None | Some(0) => return Ok(None),
                Some(count) => counted.push((count, word.as_str())),
            }
        }
        counted.sort_unstable();
        Ok(Some(counted.into_iter().map(|(_, word)| word).collect()))
    }
}
