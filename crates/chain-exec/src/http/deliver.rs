//! Makes a result of a reply, and takes a stream's events to their destinations.

use super::wire::{self, Response};
use errors_core::Result;
use futures::FutureExt;
use serde_json::{Map, Value};

use super::attempt::{Attempt, Patience};
use super::events::{Break, Events, Returned};
use super::sink::Sink;
use super::{Fetch, Reply, content, reply};
use crate::value::as_text;

impl Fetch<'_> {
    /// All that `http_client` does in one attempt.
    pub(super) async fn deliver(&self) -> Result<Value> {
        for path in &self.settings.destinations.files {
            Sink::check(&self.client.project, path)?;
        }
        let patience = Patience::Usual { is_last: self.call.is_last_attempt() };
        let mut attempt = Attempt::new(self, patience);
        let (_, response) = attempt.exchange(self.settings.request.clone()).await?;
        let response = attempt.succeeded(response).await?;
        let status = response.status().as_u16();
        let mut result = if reply::is_event_stream(&response) {
            let head = Reply::head(&response);
            // It is large, and would be part of every request's future.
            let returned = Box::pin(self.stream(&mut attempt, response)).await?;
            self.finish(returned.added_to(head.outline()))
        } else {
            self.result_of(&attempt.read_whole(response).await?)
        };
        self.transform(&mut result).map_err(|why| {
            let body = as_text(&result["body"]);
            let body = content::excerpt(body.as_bytes(), true, self.call.redactor());
            attempt.progress.unusable(status, "TRANSFORM_FAILED", why, body)
        })?;
        self.settings.max_body_bytes.into_iter().for_each(|most| content::bound(&mut result, most));
        Ok(result)
    }

    /// The result before any transform.
    pub(super) fn result_of(&self, reply: &Reply) -> Value {
        let mut result = reply.outline();
        if let Some(returned) = self.events_in(reply) {
            return self.finish(returned.added_to(result));
        }
        let is_json = reply.media_type().ends_with("json");
        content::set_body(
            &mut result,
            (&reply.body, reply.text().as_deref()),
            is_json,
            self.call.redactor(),
        );
        self.finish(result)
    }

    /// Replaces `body`, or leaves it and says why.
    pub(super) fn transform(&self, result: &mut Value) -> Result<(), String> {
        if let Some(transform) = &self.settings.transform {
            let picked = transform.apply(&result["body"]);
            result["body"] = picked.map_err(|why| format!("`response_transform` failed: {why}"))?;
        }
        Ok(())
    }

    /// Only what came from the server is scrubbed, and base64 already was.
    fn finish(&self, mut result: Map<String, Value>) -> Value {
        let is_text = !result.contains_key("body_encoding");
        for (key, value) in &mut result {
            if key == "headers" || key == "body" && is_text {
                self.call.redactor().scrub_json(value);
            }
        }
        result.into()
    }

    /// The events of a stream that has been read already, if it is a well-formed one.
    fn events_in(&self, reply: &Reply) -> Option<Returned> {
        let body = reply
            .is_event_stream()
            .then(|| wire::whole(http::Response::new(reply.body.clone())))?;
        let mut events = Events::new(body);
        let mut returned = Returned::new(self.settings.destinations.returned);
        while let Some(event) = events.next().now_or_never()?.ok()? {
            returned.offer(&event.to_string(), event);
        }
        Some(returned)
    }

    async fn stream(&self, attempt: &mut Attempt<'_>, response: Response) -> Result<Returned> {
        // A stream that has begun is not a server that hangs.
        attempt.limit = self.settings.attempt_timeout;
        let (status, destinations) = (response.status().as_u16(), &self.settings.destinations);
        let mut sinks = Vec::new();
        for path in &destinations.files {
            let sink = Sink::open(&self.client.project, path).await;
            sinks.push(sink.map_err(|error| attempt.progress.after_success(error))?);
        }

        let (mut events, mut returned) =
            (Events::new(response), Returned::new(destinations.returned));
        loop {
            let next = attempt.in_time(events.next()).await?;
            let progress = &mut attempt.progress;
            let next = next.map_err(|why| match why {
                Break::Wire(fault) => progress.broken(fault),
                Break::TooLarge(limit) => progress.too_large(status, limit, String::new()),
                Break::Malformed => {
                    let why = "its event stream cannot be read".into();
                    progress.unusable(status, "MALFORMED_STREAM", why, String::new())
                }
            });
            let Some(mut event) = next? else { return Ok(returned) };
            self.call.redactor().scrub_json(&mut event);
            let line = format!("{event}\n");
            for sink in &mut sinks {
                sink.write(&line).await.map_err(|error| progress.after_success(error))?;
            }
            progress.events_written += usize::from(!sinks.is_empty());
            returned.offer(&line, event);
            // To hang up on any other request might stop the work that it started.
            if returned.is_truncated && sinks.is_empty() && self.settings.only_reads() {
                return Ok(returned);
            }
        }
    }
}
