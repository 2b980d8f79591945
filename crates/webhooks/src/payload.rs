//! An event as JSON. Receivers depend on every name here.

use errors_core::Redactor;
use ledger::{Attempt, Event, EventData, Owner, Parent, Session, State, Topic};
use serde_json::{Value, json};
use url::Url;

/// What an event is told with, beyond itself.
pub(crate) struct Context<'a> {
    pub(crate) owner: &'a Owner,
    pub(crate) console: Option<&'a Url>,
    pub(crate) redactor: &'a Redactor,
}

pub(crate) fn of(event: &Event, context: &Context) -> Value {
    let mut data =
        json!({"network": context.owner.network, "wallet": context.owner.wallet.to_string()});
    match &event.data {
        EventData::Payment(session) => {
            data["payment"] = payment(session, context);
            if event.topic == Topic::ApprovalDecided {
                data["decision"] = decision(&session.state);
            }
        }
        EventData::Balance { balance, threshold, .. } => {
            data["asset"] = balance.asset().symbol().into();
            data["balance"] = balance.to_string().into();
            data["threshold"] = threshold.to_string().into();
        }
        EventData::Freeze(freeze) => {
            data["agent"] = json!(freeze.agent);
            data["by"] = json!(freeze.by.name);
        }
        _ => {}
    }
    context.redactor.scrub_json(&mut data);
    json!({"type": event.topic.as_str(), "timestamp": event.at.to_rfc3339(), "data": data})
}

fn payment(session: &Session, context: &Context) -> Value {
    let Session { terms, state, .. } = session;
    let purchase = terms.kind.request().map(|purchase| {
        json!({
            "method": purchase.method,
            "url": purchase.url,
            "host": purchase.host,
            "status_code": session.response.as_ref().map(|response| response.status),
        })
    });
    json!({
        "session_id": session.id,
        "status": state.status(),
        "agent": session.agent,
        "amount": terms.amount.to_string(),
        "mint": terms.amount.asset().mint(),
        "recipient_address": session.payee,
        "created_at": session.created_at.to_rfc3339(),
        "tx_signature": state.attempt().and_then(Attempt::transaction),
        "error": error(state, context.redactor),
        "approval": approval(session, context.console),
        "purchase": purchase,
        "batch": session.batch().map(parent),
        "series": session.series().map(parent),
        "agent_says": {
            "recipient": terms.recipient,
            "purpose": terms.purpose,
            "reference": terms.reference,
            "memo": terms.public_memo(),
            "idempotency_key": session.key,
        },
    })
}

fn parent(Parent { id, number, payments, totals, .. }: &Parent) -> Value {
    json!({"id": id, "number": number, "payments": payments, "totals": Vec::from_iter(totals.iter().map(ToString::to_string))})
}

fn error(state: &State, redactor: &Redactor) -> Option<Value> {
    let mut error = state.error()?.clone();
    redactor.scrub_error(&mut error);
    Some(json!({"code": error.code, "message": error.message}))
}

fn approval(session: &Session, console: Option<&Url>) -> Option<Value> {
    let (approval, token) = (session.approval.as_ref()?, session.approval_token());
    let rules = approval.needs.requirements.iter().map(|it| {
        json!({"rule": it.rule, "reason": it.reason, "approvers": it.approvers, "quorum": it.quorum})
    });
    let is_waiting = matches!(session.state, State::PendingApproval { .. });
    Some(json!({
        "token": token,
        "url": console.map(|url| format!("{}/approvals/{token}", url.as_str().trim_end_matches('/'))),
        "rules": Vec::from_iter(rules),
        "approved_by": approval.signers(),
        "expires_at": is_waiting.then(|| session.expires_at.to_rfc3339()),
    }))
}

fn decision(state: &State) -> Value {
    let (outcome, by, reason) = match state {
        State::Ready { .. } | State::Scheduled { .. } => ("approved", None, None),
        State::Rejected { by, reason, .. } => ("rejected", Some(&by.name), reason.as_ref()),
        other => (other.status().as_str(), None, None),
    };
    json!({"outcome": outcome, "rejected_by": by, "reason": reason})
}
