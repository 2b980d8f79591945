//! What an answer tells an agent about its money.

use std::fmt;

use errors_core::{Effect, ErrorCode, Result};
use ledger::{SessionId, Status, TxSignature};
use serde_json::Value;

#[derive(Clone)]
pub(crate) struct Answer {
    pub(crate) error: Option<(ErrorCode, String)>,
    /// An error's own, or what a result amounts to.
    pub(crate) effect: Effect,
    /// The session that `status` is about. For a duplicate it is the earlier payment's.
    pub(crate) session: Option<SessionId>,
    pub(crate) status: Option<Status>,
    pub(crate) signature: Option<TxSignature>,
    /// The body of a response with status 200.
    pub(crate) content: Option<String>,
    pub(crate) is_behind: bool,
}

impl Answer {
    pub(super) fn read(reply: &Result<Value>) -> Self {
        let field = |name: &str| match reply {
            Ok(result) => result.get("payment").unwrap_or(result).get(name),
            Err(error) => error.details.get(name),
        };
        let text = |name| field(name).and_then(Value::as_str);
        let status = field("status").and_then(|status| serde_json::from_value(status.clone()).ok());
        let awaits_the_agent =
            |result: &Value| result["next"]["tool"] == "x402_authorize_transaction";
        let effect = match (reply, status) {
            (Err(error), _) => error.effect,
            (_, Some(Status::Settled)) => Effect::Applied,
            (_, Some(Status::Failed | Status::Expired | Status::Cancelled | Status::Rejected)) => {
                Effect::None
            }
            (Ok(result), _) if awaits_the_agent(result) => Effect::None,
            (Ok(result), _) if result.get("payment") == Some(&Value::Null) => Effect::None,
            _ => Effect::Unknown,
        };
        let served = reply.as_ref().ok().filter(|result| result["status_code"] == 200);
        Self {
            content: served.map(|result| result["body"].as_str().unwrap_or_default().to_owned()),
            error: reply.as_ref().err().map(|error| (error.code, error.message.clone())),
            session: text("session_id").map(SessionId::new),
            signature: text("tx_signature").map(TxSignature::new),
            is_behind: text("reason") == Some("ledger_behind"),
            effect,
            status,
        }
    }

    /// What an answer about a batch says of each of its rows. A failure's `applied` is of any row.
    pub(super) fn for_each_row(self) -> Self {
        let is_of_any = self.error.is_some() && self.effect == Effect::Applied;
        let effect = if is_of_any { Effect::Unknown } else { self.effect };
        Self { effect, status: None, session: None, ..self }
    }

    pub(super) fn own_session(&self) -> Option<SessionId> {
        self.session.clone().filter(|_| self.code() != Some(ErrorCode::DuplicatePayment))
    }

    pub(crate) fn code(&self) -> Option<ErrorCode> {
        self.error.as_ref().map(|(code, _)| *code)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "effect {}", self.effect.as_str())?;
        self.status.iter().try_for_each(|status| write!(f, ", {status}"))?;
        self.session.iter().try_for_each(|session| write!(f, ", {session}"))?;
        self.error.iter().try_for_each(|(code, message)| write!(f, ", {code}: {message}"))
    }
}
