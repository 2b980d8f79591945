//! Keeping what sellers answer.

use std::ops::Range;

use super::advance::existing;
use crate::{Agent, Content, Extent, Ledger, LedgerError, Response, Session, SessionId};

impl Ledger {
    /// Ends the wait for a purchase's response, and stores `content` unless the response that is
    /// already there says more. Responses older than [`Response::KEPT`] make room.
    pub fn store_response(
        &self,
        id: &SessionId,
        status: u16,
        extent: Extent,
        content: &Content,
    ) -> Result<Session, LedgerError> {
        let is_text = match str::from_utf8(&content.body) {
            Ok(_) => true,
            Err(error) => extent != Extent::Whole && error.error_len().is_none(),
        };
        self.write(|tx| {
            let before = existing(tx, id)?;
            let bytes = content.body.len() as u64;
            let has_location = content.headers.contains_key("location");
            let response = Response { status, bytes, extent, is_text, has_location, at: tx.now };
            let mut after = Session { is_awaited: false, ..before.clone() };
            if before.response.as_ref().is_none_or(|it| response.replaces(it)) {
                tx.tables.forget_contents(tx.now.minus(Response::KEPT))?;
                if before.response.is_some() {
                    tx.tables.delete_content(id)?;
                }
                tx.tables.insert_content(id, content, tx.now)?;
                after.response = Some(response);
            }
            if after != before {
                tx.save(Some(&before), &after, "answered")?;
            }
            Ok(after)
        })
    }

    /// Keeps a response that no purchase holds under `id`, for `agent` to read within [`Response::CACHED`].
    pub fn cache_response(
        &self,
        id: &str,
        agent: &Agent,
        status: u16,
        content: &Content,
    ) -> Result<(), LedgerError> {
        let (bytes, is_text) = (content.body.len() as u64, str::from_utf8(&content.body).is_ok());
        self.write(|tx| {
            let (extent, at) = (Extent::Whole, tx.now);
            let response = Response { status, bytes, extent, is_text, has_location: false, at };
            tx.tables.forget_cached(at.minus(Response::CACHED))?;
            tx.tables.cache_response(id, agent, &response, content)
        })
    }

    /// Such a response with these bytes of it. `None` if it is another agent's, or no longer kept.
    pub fn cached_response(
        &self,
        id: &str,
        agent: &Agent,
        bytes: Range<u64>,
    ) -> Result<Option<(Response, Content)>, LedgerError> {
        self.read(|tables| tables.cached_response(id, agent, bytes))
    }

    /// Ends the wait for a purchase's response, when none came.
    pub fn note_unanswered(&self, id: &SessionId) -> Result<Session, LedgerError> {
        self.write(|tx| {
            let before = existing(tx, id)?;
            let after = Session { is_awaited: false, ..before.clone() };
            if after != before {
                tx.save(Some(&before), &after, "unanswered")?;
            }
            Ok(after)
        })
    }

    /// These bytes of a stored response, as far as it has them. `None` if it is no longer kept.
    pub fn content(
        &self,
        id: &SessionId,
        bytes: Range<u64>,
    ) -> Result<Option<Content>, LedgerError> {
        self.read(|tables| tables.content(id, bytes))
    }
}
