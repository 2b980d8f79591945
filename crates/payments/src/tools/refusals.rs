//! The errors that are about a session.

use errors_core::{Advice, Effect, ErrorCode, ToolChainError, excerpt, printable};
use ledger::{Agent, BudgetId, Duplicate, PaymentKind, Session, SessionId, State};

use super::view;

const ALLOW_IT: &str =
    "call with allow_duplicate true, or ask the operator if this tool lacks that argument.";

pub(super) fn about(session: &Session, code: ErrorCode, message: String) -> ToolChainError {
    ToolChainError::new(code, message)
        .with_detail("session_id", session.id.as_str())
        .with_detail("status", session.state.status().as_str())
}

/// `4 USDC to vendor, which is settled`.
fn summary(session: &Session) -> String {
    let (terms, status) = (&session.terms, session.state.status());
    let seller = terms.kind.request().map(|purchase| &purchase.host).filter(|it| !it.is_empty());
    format!("{} to {}, which is {status}", terms.amount, seller.unwrap_or(&terms.recipient))
}

/// The same, with its time, reference and purpose, by which an agent can tell whether it is the one.
fn particulars(session: &Session) -> String {
    let terms = &session.terms;
    let time = match &session.state {
        State::Settled { landing, .. } => format!("paid at {}", landing.seen_at),
        _ => format!("opened at {}", session.created_at),
    };
    let words = [("reference", &terms.reference), ("purpose", &terms.purpose)].into_iter();
    let words = words.filter_map(|(name, text)| {
        Some(format!(", {name} `{}`", printable(&excerpt(text.as_ref()?, 100))))
    });
    format!("{} ({time}{})", summary(session), String::from_iter(words))
}

/// The refusal of a call that `earlier` stands in the way of.
fn repeats(earlier: &Session, code: ErrorCode, message: String, hint: &str) -> ToolChainError {
    let paid = earlier.state.landing().filter(|_| earlier.state.effect() == Effect::Applied);
    about(earlier, code, message)
        .with_detail("created_at", earlier.created_at.millis())
        .with_detail("settled_at", paid.map(|landing| landing.seen_at.millis()))
        .with_detail("reference", earlier.terms.reference.clone())
        .with_detail("purpose", earlier.terms.purpose.clone())
        .with_hint(format!("This call paid nothing. {hint}"))
}

/// The status by which the seller refused a purchase's request, as it would refuse it again.
pub(super) fn refused_with(session: &Session) -> Option<u16> {
    let status = session.response.as_ref().filter(|it| !it.is_good())?.status;
    (status >= 300 && status != 402 && !chain_exec::http::Reply::may_pass(status)).then_some(status)
}

pub(super) fn not_found(id: &SessionId) -> ToolChainError {
    let id = excerpt(id.as_str(), 64);
    ToolChainError::new(ErrorCode::SessionNotFound, format!("You have no session `{id}`"))
        .with_detail("session_id", id)
}

pub(super) fn conflict(earlier: &Session, fields: &[&str]) -> ToolChainError {
    let message = format!(
        "The key belongs to a payment of {}, and this call has another {}",
        particulars(earlier),
        fields
            .join(" and ")
            .replace("headers", "set of headers")
            .replace("arguments", "set of arguments")
    );
    // Of a request's headers and body, only hashes are kept.
    let unshown = match fields.iter().any(|field| ["headers", "body"].contains(field)) {
        true => ", with the headers and body of the first call",
        false if fields.contains(&"arguments") => {
            ", with the first call's `arguments` for the tool"
        }
        false => "",
    };
    let hint = format!(
        "If this is the same payment, use the arguments in details.earlier{unshown}. Use a new \
         key only if it is a different payment."
    );
    repeats(earlier, ErrorCode::IdempotencyConflict, message, &hint)
        .with_detail("fields", fields)
        .with_detail("earlier", view::as_arguments(earlier))
}

/// It says nothing of that payment, which a sub-agent must not see.
pub(super) fn outside_budget() -> ToolChainError {
    ToolChainError::new(
        ErrorCode::IdempotencyConflict,
        "The key belongs to a payment outside this task budget",
    )
    .with_detail("session_id", serde_json::Value::Null)
    .with_detail("fields", ["budget"])
    .with_hint("This call paid nothing. Use a new key only if it is a different payment.")
}

/// It describes only a payment that `agent` may see under `budgets`.
pub(super) fn duplicate(
    earlier: &Session,
    why: Duplicate,
    agent: &Agent,
    budgets: &[BudgetId],
) -> ToolChainError {
    let code = ErrorCode::DuplicatePayment;
    if earlier.agent != *agent {
        let message = match earlier.agent == Agent::unknown() {
            true => format!("This reference already has a payment of {}", particulars(earlier)),
            false => {
                "Another agent has paid this reference to this recipient, or is paying it".into()
            }
        };
        return ToolChainError::new(code, message)
            .with_detail("session_id", serde_json::Value::Null)
            .with_hint(
                "This call paid nothing. Do not pay it again. If that seems wrong, ask the \
                 operator.",
            );
    }
    if !earlier.is_within(budgets) {
        let hint = match why {
            Duplicate::Reference => {
                "This call paid nothing. A reference is paid once, so do not pay it again."
                    .to_owned()
            }
            _ => format!(
                "This call paid nothing. Only if a second payment is really owed, {ALLOW_IT}"
            ),
        };
        return ToolChainError::new(code, "This repeats a payment outside this task budget")
            .with_detail("session_id", serde_json::Value::Null)
            .with_hint(hint);
    }
    let payment = particulars(earlier);
    let (message, hint) = match why {
        Duplicate::Reference => (
            format!("This reference already has a payment of {payment}"),
            "A reference is paid once, so do not pay it again.".to_owned(),
        ),
        _ if let Some(status) = refused_with(earlier) => (
            format!(
                "The seller answered {status} to this request, which has a payment of {payment}"
            ),
            "The seller would refuse it again. Change the request, or tell the operator."
                .to_owned(),
        ),
        _ if earlier.terms.kind.request().is_some() => (
            format!("This request is not delivered yet, and has a payment of {payment}"),
            format!(
                "Call with the key in details.idempotency_key, which cannot pay twice. Only if it is \
                 worth paying again, {ALLOW_IT}"
            ),
        ),
        _ => (
            format!("You already have a payment of {payment}"),
            format!(
                "The earlier payment is probably the one you mean. Only if a second one is really \
                 owed, {ALLOW_IT}"
            ),
        ),
    };
    repeats(earlier, code, message, &hint)
        .with_detail("idempotency_key", serde_json::json!(earlier.key))
        .with_advice(Advice::Stop { status: Some(view::verify_call(earlier)) })
}

pub(super) fn purchase_needs_fetch(session: &Session) -> ToolChainError {
    let message = "A purchase is not authorized apart from its request".to_owned();
    about(session, ErrorCode::InvalidSessionState, message)
        .with_hint("Repeat the call that opened it, with the same idempotency key.")
}

pub(super) fn already_signed(session: &Session) -> ToolChainError {
    let message = format!("The payment of {}, is signed and cannot be cancelled", summary(session));
    about(session, ErrorCode::InvalidSessionState, message)
}

/// The error for a session that has ended unpaid.
pub(super) fn unpaid(session: &Session) -> Option<ToolChainError> {
    let token = session.approval_token();
    match &session.state {
        State::Expired if session.approval_timed_out() => {
            let needs = &session.approval.as_ref()?.needs;
            let message =
                format!("The payment was not approved within {}", needs.timeout_in_words());
            Some(
                about(session, ErrorCode::ApprovalTimeout, message)
                    .with_detail("timeout", needs.timeout_in_words())
                    .with_detail("approvers", needs.approvers())
                    .with_detail("approval_token", token),
            )
        }
        State::Rejected { by, reason, .. } => {
            let because = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let message = format!("{} rejected the payment{because}", by.name.as_str());
            Some(
                about(session, ErrorCode::ApprovalRejected, message)
                    .with_detail("rejected_by", by.name.as_str())
                    .with_detail("reason", reason.clone())
                    .with_detail("approval_token", token),
            )
        }
        State::Expired => {
            let message = match session.terms.kind {
                _ if session.attempts == 0 => {
                    format!("The session was not signed by {}", session.expires_at)
                }
                _ if session.is_ruled => {
                    "The session expired: the operator ruled that it was not paid".to_owned()
                }
                PaymentKind::Purchase(_) => {
                    "The session expired: the seller never took the payment".to_owned()
                }
                PaymentKind::Transfer => {
                    "The session expired: the cluster never took its transaction".to_owned()
                }
            };
            let error = about(session, ErrorCode::SessionExpired, message)
                .with_detail("created_at", session.created_at.millis())
                .with_detail("expires_at", session.expires_at.millis());
            Some(match refused_with(session) {
                None => error,
                Some(status) => error
                    .with_hint(format!(
                        "Nothing was paid. The seller answered {status}, so change the request \
                         and use a new key, or tell the operator."
                    ))
                    .with_advice(Advice::STOP),
            })
        }
        State::Cancelled => Some(
            about(session, ErrorCode::InvalidSessionState, "The payment was cancelled".to_owned())
                .with_hint("Nothing was paid. To pay after all, use a new idempotency key."),
        ),
        _ => Some(session.state.error()?.clone().with_detail("session_id", session.id.as_str())),
    }
}

/// `error`, which is about a session whose key `newer` has since taken.
pub(super) fn superseded(error: ToolChainError, newer: &Session) -> ToolChainError {
    let hint = format!(
        "Do not pay again: this session's key has since opened {}, a payment of {}.",
        newer.id,
        summary(newer)
    );
    error
        .with_detail("superseded_by", newer.id.as_str())
        .with_hint(hint)
        .with_advice(Advice::Stop { status: Some(view::verify_call(newer)) })
}

pub(super) fn undecidable(session: &Session, why: &str) -> ToolChainError {
    let message = format!("The cluster cannot say whether the payment was made: {why}");
    about(session, ErrorCode::PaymentOutcomeUnknown, message)
        .with_hint("Do not pay again. Tell the operator, who can check it and settle the matter.")
}

/// Signed bytes may have left, and no node said that it took them. Whatever the nodes answered
/// instead, the agent has one thing to do, so it gets one code.
pub(super) fn unacknowledged(fault: ToolChainError) -> ToolChainError {
    let message = "No endpoint acknowledged the signed payment, which may still go through";
    let mut error = ToolChainError::new(ErrorCode::NetworkError, message)
        .with_detail(
            "error_type",
            if fault.code == ErrorCode::Timeout { "timeout" } else { "reset" },
        )
        .with_detail("timeout_ms", serde_json::Value::Null)
        .with_detail("rpc_endpoint", fault.details.get("endpoint").cloned())
        .with_effect(Effect::Unknown)
        .with_hint("Do not pay under a new key.")
        .with_advice(Advice::REPEAT)
        .with_cause(fault.code, &fault.message);
    error.details.extend(fault.details.clone().into_iter().filter(|it| it.0 != "retry_after"));
    error.with_source(fault)
}

pub(super) fn impossible() -> ToolChainError {
    ToolChainError::new(ErrorCode::InternalError, "The ledger refused a payment for no reason")
}
