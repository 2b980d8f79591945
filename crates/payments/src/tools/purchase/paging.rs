//! A response as a result that fits a model: all of it, or its first page and the way to the rest.

use std::sync::Arc;

use chain_exec::http::Reply;
use chain_exec::limits::RESPONSE_BYTES;
use errors_core::Result;
use ledger::{Content, Extent, Lane, Ledger, Response, Session};
use serde_json::{Value, json};

use super::seller::Seller;
use crate::async_ledger::AsyncLedger;
use crate::tools::content::{self, CACHED, PAGE_BYTES};

const READ_ON: &str = "The body is large or binary. Read it with `next`.";

impl Seller<'_> {
    /// All of a reply that is not in the ledger.
    pub(super) fn whole(&self, reply: &Reply) -> Value {
        let mut result = self.fetch.present(reply);
        let is_truncated = lacks_events(&result) || !reply.is_whole;
        (result["truncated"], result["payment"]) = (is_truncated.into(), Value::Null);
        result
    }

    /// The result for a reply that nothing was paid for.
    pub(super) async fn free(&self, reply: &Reply) -> Value {
        let result = self.whole(reply);
        if fits(&result) {
            return result;
        }
        let body = match self.is_derived(&result) {
            true => text_of(&result["body"]),
            false => reply.in_utf8().scrubbed(self.call.context.redactor()).body,
        };
        self.cached(result, reply, body).await
    }

    /// The response that `session` has bought.
    pub(super) async fn stored(
        &self,
        ledger: &AsyncLedger,
        session: &Session,
        response: &Response,
    ) -> Result<Value> {
        let (id, is_whole) = (session.id.as_str(), response.extent == Extent::Whole);
        let start = content::read(ledger, session, 0..PAGE_BYTES).await?;
        let has_transform = self.call.arguments.text("response_transform").is_some();
        let has_events =
            start.headers.get("content-type").is_some_and(|it| it.starts_with("text/event-stream"));
        let most = if has_transform || has_events { RESPONSE_BYTES as u64 } else { PAGE_BYTES };
        let mut transform_error = (has_transform && response.status < 300)
            .then(|| "`response_transform` failed: the body is binary or too large".into());

        if is_whole && response.bytes <= most {
            let content = match response.bytes <= PAGE_BYTES {
                true => start.clone(),
                false => content::read(ledger, session, 0..response.bytes).await?,
            };
            let reply = Reply::new(response.status, content.headers, content.body);
            let mut result = self.fetch.present(&reply);
            let is_text = result.get("body_encoding").is_none();
            if is_text && lacks_events(&result) && fits(&result) {
                result["hint"] = "There are more events. Read them all with `next`.".into();
                result["total_bytes"] = response.bytes.into();
                result["next"] = json!(content::read_call(id, 0));
                return Ok(result);
            }
            if is_text && !lacks_events(&result) {
                result["truncated"] = false.into();
                if fits(&result) {
                    return Ok(result);
                }
                if self.is_derived(&result) {
                    let body = text_of(&result["body"]);
                    return Ok(self.cached(result, &reply, body).await);
                }
                transform_error = result.get("transform_error").cloned();
            }
        }

        let mut result = json!({"status_code": response.status, "headers": start.headers});
        turn_to_page(&mut result, id, response.is_text.then_some(&start.body[..]), response.bytes);
        if !is_whole {
            result["hint"] =
                "The body was larger than can be kept. Read the first total_bytes with `next`."
                    .into();
        }
        if let Some(error) = transform_error {
            result["transform_error"] = error;
        }
        Ok(result)
    }

    /// Whether `body` is what a transform has picked or a list of events, and not the reply's own.
    fn is_derived(&self, result: &Value) -> bool {
        let has_transform = self.call.arguments.text("response_transform").is_some();
        result.get("events").is_some() || (has_transform && result.get("transform_error").is_none())
    }

    /// The first page of `body`. If the rest cannot be kept, `result` stays whole, so none is lost.
    async fn cached(&self, mut result: Value, reply: &Reply, body: Vec<u8>) -> Value {
        let (call, status) = (self.call, reply.status);
        let content = Arc::new(Content::new(reply.in_utf8().headers.clone(), body));
        let keep = async {
            let Some(ledger) = call.ledger().await? else { return Ok(None) };
            let id = format!("{CACHED}{}", hex::encode(call.resources.random()?));
            let (name, agent, content) = (id.clone(), call.agent.clone(), Arc::clone(&content));
            let store = move |it: &Ledger| it.cache_response(&name, &agent, status, &content);
            ledger.run(Lane::Write, store).await.map(|()| Some(id))
        };
        if let Ok(Ok(Some(id))) = tokio::time::timeout(call.deadline.remaining() / 2, keep).await {
            let text = str::from_utf8(&content.body).is_ok().then_some(&content.body[..]);
            result.as_object_mut().map(|it| it.shift_remove("body_encoding"));
            turn_to_page(&mut result, &id, text, content.body.len() as u64);
        }
        result
    }
}

/// Hosts cut the end off a long result, so what says how to go on comes first.
pub(super) fn with_body_last(mut result: Value) -> Value {
    if let Some(fields) = result.as_object_mut() {
        let last = ["headers", "body"].map(|name| fields.shift_remove_entry(name));
        fields.extend(last.into_iter().flatten());
    }
    result
}

/// `text` is the start of the body, unless that is binary.
fn turn_to_page(result: &mut Value, id: &str, text: Option<&[u8]>, total_bytes: u64) {
    let page = text.map(content::first_page);
    (result["truncated"], result["total_bytes"]) = (true.into(), total_bytes.into());
    result["next"] = json!(content::read_call(id, page.map_or(0, str::len) as u64));
    (result["hint"], result["body"]) = (READ_ON.into(), json!(page));
}

fn fits(result: &Value) -> bool {
    let mut room = vec![0; content::PAGE + r#""""#.len()];
    serde_json::to_writer(&mut room[..], &result["body"]).is_ok()
}

fn text_of(body: &Value) -> Vec<u8> {
    body.as_str().map_or_else(|| body.to_string(), str::to_owned).into_bytes()
}

/// Whether `result` is that of an event stream with more events than are returned.
fn lacks_events(result: &Value) -> bool {
    result["truncated"] == true
}
