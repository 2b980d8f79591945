//! Messages from lines of JSON.
//!
//! rmcp's own reader drops a request that it cannot parse, and its sender then waits for ever. Half
//! an emoji in an argument is enough. This one finds the request's id so that it can be refused.

use std::{fmt, io, mem};

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestMethod, ClientJsonRpcMessage, ClientRequest, JsonRpcVersion2_0, RequestId,
};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::crowding;

/// The longest message, its line end included.
pub(crate) const MAX_LINE_BYTES: usize = 16 << 20;

/// A line that is not a message.
pub(crate) struct Malformed {
    /// Whom to tell, if that much could be read.
    pub(crate) id: Option<RequestId>,
    pub(crate) error: ErrorData,
}

pub(crate) struct Lines<R> {
    input: BufReader<R>,
    /// The line so far. It is kept here because rmcp drops `next` whenever it has other work.
    line: Vec<u8>,
    /// Whether the input is in the rest of a line that was refused as too long.
    skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(crate) fn new(input: R) -> Self {
        Self { input: BufReader::new(input), line: Vec::new(), skipping: false }
    }

    /// The next line that is not blank, or `None` at the end of the input. Safe to cancel.
    pub(crate) async fn next(
        &mut self,
    ) -> io::Result<Option<Result<ClientJsonRpcMessage, Malformed>>> {
        loop {
            let room = (MAX_LINE_BYTES - self.line.len()) as u64;
            (&mut self.input).take(room).read_until(b'\n', &mut self.line).await?;
            let line = mem::take(&mut self.line);
            if line.is_empty() {
                return Ok(None);
            }
            let cut_short = line.len() == MAX_LINE_BYTES && !line.ends_with(b"\n");
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if mem::replace(&mut self.skipping, cut_short) || text.is_empty() {
                continue;
            }
            let parsed = if cut_short { Err(too_long()) } else { parse(text) };
            return Ok(Some(parsed.map_err(|error| Malformed { id: find_id(text), error })));
        }
    }
}

fn too_long() -> ErrorData {
    let message = format!("The message is longer than {} MiB", MAX_LINE_BYTES >> 20);
    ErrorData::invalid_request(message, None)
}

fn parse(text: &[u8]) -> Result<ClientJsonRpcMessage, ErrorData> {
    crowding::check(text).map_err(|error| ErrorData::invalid_request(error.to_string(), None))?;
    if let Some(call) = tool_call(text) {
        return Ok(call);
    }
    serde_json::from_slice(text).map_err(|error| {
        if error.is_data() {
            ErrorData::invalid_request("The message is not a JSON-RPC 2.0 request", None)
        } else {
            // A syntax error gives a cause and a position, and quotes nothing.
            ErrorData::parse_error(format!("The message is not valid JSON: {error}"), None)
        }
    })
}

/// rmcp finds out what a message is by trying each kind in turn. Nearly all are of this one.
fn tool_call(text: &[u8]) -> Option<ClientJsonRpcMessage> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    #[expect(dead_code, reason = "the other fields only have to be there")]
    struct Shape {
        id: RequestId,
        jsonrpc: JsonRpcVersion2_0,
        method: CallToolRequestMethod,
        params: IgnoredAny,
    }
    let Shape { id, .. } = serde_json::from_slice(text).ok()?;
    let call = ClientRequest::CallToolRequest(serde_json::from_slice(text).ok()?);
    Some(ClientJsonRpcMessage::request(call, id))
}

/// The `id` of an object, if it comes before anything that cannot even be skipped.
fn find_id(text: &[u8]) -> Option<RequestId> {
    let mut id = None;
    // The text is known to be malformed; all that matters is how far the search got.
    let _ = serde_json::Deserializer::from_slice(text).deserialize_map(IdSearch(&mut id));
    id
}

struct IdSearch<'a>(&'a mut Option<RequestId>);

impl<'de> Visitor<'de> for IdSearch<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "id" {
                *self.0 = Some(map.next_value()?);
                break;
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
