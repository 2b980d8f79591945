//! `x402_read_content`: a purchased response, a page at a time.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use errors_core::{ErrorCode, NextCall, Result};
use ledger::{Content, Extent, Lane, Response, Session};
use serde_json::{Value, json};

use super::{Call, refusals};
use crate::async_ledger::AsyncLedger;

/// How much of a body an agent gets at once, unless it asks for more.
pub(super) const PAGE_BYTES: u64 = 64 * 1024;
/// How many bytes of a character can lie beyond a cut.
const SPILL: u64 = 3;

impl Call {
    pub(super) async fn read_content(&self) -> Result<Value> {
        let (ledger, session) = self.named_session().await?;
        let Some(response) = &session.response else {
            let message = format!("Session `{}` has no response to read", session.id);
            return Err(refusals::about(&session, ErrorCode::InvalidSessionState, message)
                .with_hint("Only a purchase that x402_fetch has had an answer to can be read."));
        };
        let offset: u64 = self.arguments.typed("offset")?.unwrap_or(0);
        let limit: u64 = self.arguments.typed("limit")?.unwrap_or(PAGE_BYTES);
        if offset > response.bytes {
            let problem = format!("must be <= {}", response.bytes);
            return Err(self.arguments.problem("offset", problem).into());
        }

        let spill = if response.is_text { SPILL } else { 0 };
        let from = offset.saturating_sub(spill);
        let content = read(&ledger, &session, from..offset.saturating_add(limit + spill)).await?;
        let index =
            |at: u64| usize::try_from(at - from).unwrap_or(usize::MAX).min(content.body.len());
        let mut page = index(offset)..index(offset.saturating_add(limit));
        let (encoding, body) = if response.is_text {
            page = whole_characters(&content.body, page);
            ("text", String::from_utf8_lossy(&content.body[page.clone()]).into_owned())
        } else {
            ("base64", BASE64_STANDARD.encode(&content.body[page.clone()]))
        };

        let next_offset = Some(from + page.end as u64).filter(|&end| end < response.bytes);
        let mut result = json!({
            "session_id": session.id,
            "status_code": response.status,
            "content_type": content.headers.get("content-type"),
            "encoding": encoding,
            "content": body,
            "offset": from + page.start as u64,
            "next_offset": next_offset,
            "total_bytes": response.bytes,
            "complete": response.extent == Extent::Whole,
        });
        if let Some(offset) = next_offset {
            let mut next = read_call(&session, offset);
            next.arguments["limit"] = limit.into();
            result["next"] = json!(next);
        }
        Ok(result)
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

pub(super) fn read_call(session: &Session, offset: u64) -> NextCall {
    NextCall::new("x402_read_content", json!({"session_id": session.id, "offset": offset}))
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
