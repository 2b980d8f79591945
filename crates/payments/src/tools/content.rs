//! `x402_read_content`: a response, a page at a time.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use errors_core::{ErrorCode, NextCall, Result, ToolChainError};
use ledger::{Content, Extent, Lane, Ledger, Response, Session};
use serde_json::{Value, json};

use super::{Call, refusals};
use crate::async_ledger::AsyncLedger;

/// How much of a body an agent gets at once, as it is written in JSON, unless it asks for more.
/// Hosts cut a result at 25,000 tokens, and a token is at least a byte.
pub(super) const PAGE: usize = 20 * 1024;
pub(super) const PAGE_BYTES: u64 = PAGE as u64;
/// Starts the id of a response that no purchase holds.
pub(super) const CACHED: &str = "resp_";
/// How many bytes of a character can lie beyond a cut.
const SPILL: u64 = 3;

impl Call {
    pub(super) async fn read_content(&self) -> Result<Value> {
        let id = self.arguments.required("session_id")?;
        let offset: u64 = self.arguments.typed("offset")?.unwrap_or(0);
        let limit: Option<u64> = self.arguments.typed("limit")?;
        let from = offset.saturating_sub(SPILL);
        let wanted = from..offset.saturating_add(limit.unwrap_or(PAGE_BYTES) + SPILL);
        let (response, content) = match id.starts_with(CACHED) {
            true => self.cached(id, wanted).await?,
            false => self.purchased(wanted).await?,
        };
        if offset > response.bytes {
            let problem = format!("must be <= {}", response.bytes);
            return Err(self.arguments.problem("offset", problem).into());
        }

        let usual = if response.is_text { PAGE_BYTES } else { PAGE_BYTES / 4 * 3 };
        let index =
            |at: u64| usize::try_from(at - from).unwrap_or(usize::MAX).min(content.body.len());
        let mut page = index(offset)..index(offset.saturating_add(limit.unwrap_or(usual)));
        let (encoding, body) = if response.is_text {
            page = whole_characters(&content.body, page);
            if limit.is_none() {
                page.end =
                    page.end.min(page.start + first_page(&content.body[page.clone()]).len().max(1));
            }
            ("text", String::from_utf8_lossy(&content.body[page.clone()]).into_owned())
        } else {
            ("base64", BASE64_STANDARD.encode(&content.body[page.clone()]))
        };

        let next_offset = Some(from + page.end as u64).filter(|&end| end < response.bytes);
        let mut result = json!({
            "session_id": id,
            "status_code": response.status,
            "content_type": content.headers.get("content-type"),
            "encoding": encoding,
            "offset": from + page.start as u64,
            "next_offset": next_offset,
            "total_bytes": response.bytes,
            "complete": response.extent == Extent::Whole,
        });
        if let Some(offset) = next_offset {
            let mut next = read_call(id, offset);
            limit.into_iter().for_each(|limit| next.arguments["limit"] = limit.into());
            result["next"] = json!(next);
        }
        result["content"] = body.into();
        Ok(result)
    }

    async fn purchased(&self, bytes: Range<u64>) -> Result<(Response, Content)> {
        let (ledger, session) = self.named_session().await?;
        let Some(response) = session.response.clone() else {
            let message = format!("Session `{}` has no response to read", session.id);
            return Err(refusals::about(&session, ErrorCode::InvalidSessionState, message)
                .with_hint("Only a purchase that x402_fetch has had an answer to can be read."));
        };
        Ok((response, read(&ledger, &session, bytes).await?))
    }

    async fn cached(&self, id: &str, bytes: Range<u64>) -> Result<(Response, Content)> {
        let (id, agent) = (id.to_owned(), self.agent.clone());
        let read = move |it: &Ledger| it.cached_response(&id, &agent, bytes.clone());
        let found = match self.ledger().await? {
            Some(ledger) => ledger.run(Lane::Read, read).await?,
            None => None,
        };
        found.ok_or_else(|| {
            ToolChainError::new(
                ErrorCode::SessionNotFound,
                "You have no such response, or it is no longer kept",
            )
            .with_hint(
                "If the call that gave it is safe to repeat, make it again with the same key.",
            )
        })
    }
}

pub(super) async fn read(
    ledger: &AsyncLedger,
    session: &Session,
    bytes: Range<u64>,
) -> Result<Content> {
    let id = session.id.clone();
    ledger.run(Lane::Read, move |ledger| ledger.content(&id, bytes.clone())).await?.ok_or_else(
        || {
            let days = Response::KEPT.as_secs() / (24 * 60 * 60);
            let message = format!("The response is no longer stored: one is kept for {days} days");
            refusals::about(session, ErrorCode::InvalidSessionState, message)
                .with_hint("To have the content again, buy it with a new idempotency key.")
        },
    )
}

pub(super) fn read_call(id: &str, offset: u64) -> NextCall {
    NextCall::new("x402_read_content", json!({"session_id": id, "offset": offset}))
}

/// As much of the text at the start of `body` as fills a page, once it is escaped for JSON.
pub(super) fn first_page(body: &[u8]) -> &str {
    let most = body.len().min(PAGE);
    let text = body[..most].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let mut written = 0;
    let past = text.char_indices().find(|(_, character)| {
        written += match character {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..' ' => 6,
            other => other.len_utf8() as u64,
        };
        written > PAGE_BYTES
    });
    past.map_or(text, |(at, _)| &text[..at])
}

/// Moves each end of `page` back to the start of a character, keeping at least one.
fn whole_characters(text: &[u8], page: Range<usize>) -> Range<usize> {
    let is_boundary = |at: &usize| text.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let start = (0..=page.start).rev().find(is_boundary).unwrap_or(0);
    let end = (start + 1..=page.end).rev().chain(start + 1..=text.len()).find(is_boundary);
    start..end.unwrap_or(start)
}

#[cfg(test)]
mod tests;
