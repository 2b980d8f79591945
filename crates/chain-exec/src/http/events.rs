//! Reads server-sent events, within bounds.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::wire::{self, Response};
use futures::{Stream, StreamExt};
use serde_json::{Map, Value, json};
use sse_stream::{Sse, SseByteStream};

use super::content::json_or_text;
use super::wire::{WireError, WireErrorKind};
use crate::json::values;
use crate::limits;

/// Why a stream was not read to its end.
#[derive(Debug, thiserror::Error)]
pub(super) enum Break {
    #[error(transparent)]
    Wire(WireError),
    #[error("more than {0} bytes")]
    TooLarge(usize),
    #[error("not an event stream")]
    Malformed,
}

pub(super) struct Events {
    parsed: Pin<Box<dyn Stream<Item = Result<Sse, sse_stream::Error>> + Send>>,
    /// Bytes received since the last event. The parser holds them all, so they need a bound.
    pending: Arc<AtomicUsize>,
    /// The last `id`, with or without data.
    pub(super) last_id: Option<String>,
    /// The last `retry`.
    pub(super) retry: Option<Duration>,
}

impl Events {
    pub(super) fn new(response: Response) -> Self {
        let pending = Arc::new(AtomicUsize::new(0));
        let (counter, mut total) = (Arc::clone(&pending), 0);
        let mut decoder = encoding_rs::UTF_8.new_decoder();
        let bytes = wire::chunks(response).map(move |chunk| {
            let chunk = chunk.map_err(Break::Wire)?;
            total += chunk.len();
            if total > limits::STREAM_BYTES {
                Err(Break::TooLarge(limits::STREAM_BYTES))
            } else if counter.fetch_add(chunk.len(), Relaxed) > limits::RESPONSE_BYTES {
                Err(Break::TooLarge(limits::RESPONSE_BYTES))
            } else {
                let room = decoder.max_utf8_buffer_length(chunk.len()).unwrap_or_default();
                let mut text = String::with_capacity(room);
                _ = decoder.decode_to_string(&chunk, &mut text, false);
                Ok(std::io::Cursor::new(text))
            }
        });
        Self { parsed: Box::pin(SseByteStream::new(bytes)), pending, last_id: None, retry: None }
    }

    /// The next event that has data, as `event`, `data` and any `id`.
    pub(super) async fn next(&mut self) -> Result<Option<Value>, Break> {
        while let Some(parsed) = self.parsed.next().await {
            let Sse { event, data, id, retry } = parsed.map_err(|error| match error {
                sse_stream::Error::Body(error) => error.downcast().map_or_else(
                    |other| Break::Wire(WireError::new(WireErrorKind::Reset, other)),
                    |ours| *ours,
                ),
                _ => Break::Malformed,
            })?;
            self.pending.store(0, Relaxed);
            self.last_id = id.clone().or(self.last_id.take());
            self.retry = retry.map(Duration::from_millis).or(self.retry);
            let Some(data) = data else { continue };
            let name = event.as_deref().filter(|it| !it.is_empty()).unwrap_or("message");
            let mut record = json!({"event": name, "data": json_or_text(&data, false)});
            if let Some(id) = id {
                record["id"] = id.into();
            }
            return Ok(Some(record));
        }
        Ok(None)
    }
}

/// The events that go into the result, and a count of all.
#[derive(Default)]
pub(super) struct Returned {
    /// `None` if none are wanted.
    most: Option<usize>,
    kept: Vec<Value>,
    count: usize,
    bytes: usize,
    values: usize,
    pub(super) is_truncated: bool,
}

impl Returned {
    pub(super) fn new(most: Option<usize>) -> Self {
        Self { most, ..Self::default() }
    }

    /// `written` is the event as JSON.
    pub(super) fn offer(&mut self, written: &str, event: Value) {
        self.count += 1;
        let Some(most) = self.most.filter(|_| !self.is_truncated) else { return };
        self.bytes += written.len();
        self.values += values(written);
        self.is_truncated = self.count > most
            || self.bytes > limits::RESPONSE_BYTES
            || self.values > limits::JSON_VALUES;
        if !self.is_truncated {
            self.kept.push(event);
        }
    }

    pub(super) fn added_to(self, mut result: Map<String, Value>) -> Map<String, Value> {
        result.insert("body".into(), self.kept.into());
        result.insert("events".into(), self.count.into());
        result.insert("truncated".into(), self.is_truncated.into());
        result
    }
}
