//! Says what went wrong with a call of a tool, whether it took effect, and what to do next.

use errors_core::{Advice, Effect, ErrorCode, Redactor, ToolChainError, excerpt, printable};
use serde_json::Value;

use super::connection::{Answer, Fault};
use crate::limits::{BODY_EXCERPT_CHARS, RESPONSE_BYTES};

/// JSON-RPC's codes for a request that was not understood, and so not carried out.
const UNREAD: [i64; 4] = [-32700, -32600, -32601, -32602];
const CORRECT: &str = "Read details.body, and correct the arguments or tell the operator.";
const STARTS_AGAIN: &str =
    "The next call starts it again. If it keeps ending, show the operator details.body.";
const TOO_SLOW: &str =
    "Ask for less work at once, or ask the operator to raise the tool's `timeout`.";
const CANNOT_PAY: &str = "This tool cannot pay. Use one that can, or tell the operator.";
const TELL_THE_OPERATOR: &str = "The same call will fail again. Tell the operator.";

/// The server, as an error speaks of it.
pub(super) struct Peer<'a> {
    pub(super) name: String,
    /// Whether what it was sent can be sent again to no further effect.
    pub(super) is_harmless: bool,
    pub(super) redactor: &'a Redactor,
}

impl Peer<'_> {
    pub(super) fn error(&self, fault: Fault) -> ToolChainError {
        let name = printable(&self.name);
        self.in_doubt(match fault {
            Fault::Own(error) => return error,
            Fault::Http(failure) | Fault::SessionGone(failure) => {
                self.upstream("failed", "CONNECTION_LOST", &failure.to_string())
            }
            Fault::Ended(words) => self
                .upstream("ended before it answered", "SERVER_ENDED", &words)
                .with_hint(STARTS_AGAIN)
                .with_advice(Advice::REPEAT),
            Fault::Unwritten => {
                return self.upstream("ended before it was called", "SERVER_ENDED", "");
            }
            Fault::Refused(why) => self.upstream("refused to connect", "HANDSHAKE_REFUSED", &why),
            Fault::Garbled(why) => {
                self.upstream("did not answer as an MCP server", "NOT_MCP", &why)
            }
            Fault::TooLarge => {
                let what = format!("answered with more than {} MiB", RESPONSE_BYTES >> 20);
                self.upstream(&what, "RESPONSE_TOO_LARGE", "")
                    .with_detail("limit_bytes", RESPONSE_BYTES)
            }
            Fault::TimedOut(limit) => {
                let message = format!("`{name}` did not answer within {limit:?}");
                ToolChainError::new(ErrorCode::Timeout, message)
                    .with_detail("timeout_ms", u64::try_from(limit.as_millis()).ok())
                    .with_hint(TOO_SLOW)
                    .with_advice(Advice::REPEAT)
            }
            Fault::Cancelled => {
                let message = format!("The call to `{name}` was cancelled");
                ToolChainError::new(ErrorCode::ToolChainFailed, message)
                    .with_cause("CANCELLED", "the caller no longer wanted the answer")
                    .with_hint("Repeat the call if its result is still wanted.")
            }
        })
    }

    pub(super) fn failure_in(&self, tool: &str, answer: &Answer) -> Option<ToolChainError> {
        let tool = printable(&excerpt(tool, 64)).into_owned();
        let (error, was_read) = match answer {
            _ if wants_payment(answer) => {
                let what = format!("wants payment for `{tool}`");
                (self.upstream(&what, "PAYMENT_REQUIRED", "").with_hint(CANNOT_PAY), false)
            }
            Ok(result) if result["isError"] == true => {
                let texts = result["content"].as_array().into_iter().flatten();
                let said = Vec::from_iter(texts.filter_map(|it| it["text"].as_str())).join("\n");
                (
                    self.upstream(&format!("says that `{tool}` failed"), "TOOL_FAILED", &said)
                        .with_hint(CORRECT),
                    true,
                )
            }
            Ok(result) if result["resultType"].as_str().is_none_or(|it| it == "complete") => {
                return None;
            }
            Ok(result) => {
                let what =
                    format!("wants more than one call for `{tool}`, which Bursar does not support");
                (self.upstream(&what, "TOOL_UNFINISHED", &result.to_string()), true)
            }
            Err(error) => {
                let said = error["message"].as_str().unwrap_or_default();
                let failure =
                    self.upstream(&format!("refused the call of `{tool}`"), "TOOL_REFUSED", said);
                let was_read = error["code"].as_i64().is_none_or(|code| !UNREAD.contains(&code));
                (
                    failure.with_detail("rpc_code", error["code"].clone()).with_hint(CORRECT),
                    was_read,
                )
            }
        };
        Some(if was_read { self.in_doubt(error) } else { error })
    }

    /// `said` is the server's own text.
    fn upstream(&self, what: &str, cause: &str, said: &str) -> ToolChainError {
        let said = self.redactor.scrub(said.trim());
        let last_line = said.lines().next_back().unwrap_or(what);
        ToolChainError::new(ErrorCode::UpstreamError, format!("`{}` {what}", printable(&self.name)))
            .with_detail("status_code", Value::Null)
            .with_detail("body", excerpt(&said, BODY_EXCERPT_CHARS))
            .with_cause(cause, printable(&excerpt(last_line, 200)))
            .with_hint(TELL_THE_OPERATOR)
    }

    fn in_doubt(&self, error: ToolChainError) -> ToolChainError {
        if self.is_harmless {
            return error;
        }
        let caution = "The tool may have done part of its work, so find out before you call again.";
        let hint = format!("{caution} {}", error.hint);
        error.with_effect(Effect::Unknown).with_hint(hint).with_advice(Advice::STOP)
    }
}

/// What an HTTP server says with 402.
fn wants_payment(answer: &Answer) -> bool {
    match answer {
        Ok(result) => {
            result["isError"] == true && result["structuredContent"]["accepts"].is_array()
        }
        Err(error) => error["code"] == 402 || error["data"]["challenges"].is_array(),
    }
}
