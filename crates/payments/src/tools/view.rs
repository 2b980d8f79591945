//! A session as an agent sees it.

use errors_core::NextCall;
use ledger::{Owner, Session, State};
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

pub(super) fn object<const N: usize>(fields: [(&str, Value); N]) -> Object {
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn when_known<const N: usize>(fields: [(&str, Value); N]) -> Object {
    let mut known = object(fields);
    known.retain(|_, value| !value.is_null());
    known
}

pub(super) fn session(session: &Session, owner: &Owner, replayed: bool) -> Object {
    let Session { state, terms, .. } = session;
    let (attempt, landing) = (state.attempt(), state.landing());
    let route = attempt.and_then(|attempt| attempt.route.as_ref());
    let paid = matches!(state, State::Settled { .. });
    let rent = landing.map(|landing| landing.cost.rent).filter(|rent| rent.0 > 0);

    let mut view = object([
        ("session_id", json!(session.id)),
        ("status", json!(state.status())),
        ("paid", json!(paid)),
        ("network", json!(owner.network)),
        ("amount", json!(terms.amount.to_string())),
        ("recipient", json!(terms.recipient)),
        ("recipient_address", json!(session.payee)),
        ("purpose", json!(terms.purpose)),
        ("created_at", json!(session.created_at)),
        ("expires_at", json!(session.expires_at)),
        ("requires_human_approval", json!(false)),
        ("replayed", json!(replayed)),
    ]);
    view.extend(when_known([
        ("idempotency_key", json!(session.key)),
        ("reference", json!(terms.reference)),
        ("metadata", json!(terms.metadata)),
        ("tx_signature", json!(attempt.map(|attempt| &attempt.signature))),
        ("settled_at", json!(landing.filter(|_| paid).map(|landing| landing.seen_at))),
        ("network_fee", json!(landing.map(|landing| landing.cost.fee.to_string()))),
        ("account_rent", json!(rent.map(|rent| rent.to_string()))),
        ("rpc_endpoint", json!(route.map(|route| &route.endpoint))),
        ("rpc_name", json!(route.map(|route| &route.name))),
        ("hint", json!(hint(session, replayed))),
        ("next", json!(next(session))),
    ]));
    view
}

fn hint(session: &Session, replayed: bool) -> Option<String> {
    let advice = match &session.state {
        State::Ready { wish: None } => "It is not paid until it is authorized.",
        State::Ready { .. } => {
            "It is authorized and not signed yet. Follow it, and do not pay again."
        }
        State::Submitted { .. } => "It is not confirmed yet. Follow it, and do not pay again.",
        State::Settled { landing, .. } if replayed => {
            return Some(format!("Nothing was paid now: it was paid at {}.", landing.seen_at));
        }
        _ => return None,
    };
    Some(match replayed {
        true => format!("Nothing was paid now: it was opened at {}. {advice}", session.created_at),
        false => advice.to_owned(),
    })
}

fn next(session: &Session) -> Option<NextCall> {
    match session.state {
        State::Ready { wish: None } => {
            Some(NextCall::new("x402_authorize_transaction", json!({"session_id": session.id})))
        }
        State::Ready { .. } | State::Submitted { .. } => Some(verify_call(session)),
        _ => None,
    }
}

pub(super) fn verify_call(session: &Session) -> NextCall {
    NextCall::new("x402_verify_settlement", json!({"session_id": session.id}))
}

/// The arguments that would open this session again.
pub(super) fn as_arguments(session: &Session) -> Object {
    let terms = &session.terms;
    when_known([
        ("amount", json!(terms.amount.to_string())),
        ("recipient", json!(terms.recipient)),
        ("idempotency_key", json!(session.key)),
        ("purpose", json!(terms.purpose)),
        ("reference", json!(terms.reference)),
        ("metadata", json!(terms.metadata)),
    ])
}
