//! A session as an agent sees it.

use errors_core::NextCall;
use ledger::{Approval, Attempt, Owner, Session, State, Status};
use policy::Amount;
use serde_json::{Map, Value, json};

/// What stands for the method of a purchase from an MCP server, before its tool's name.
pub(super) const TOOL_CALL: &str = "tools/call ";

/// Whether a call found its payment already begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Replay {
    No,
    /// It did, and only reports it.
    Repeated,
    /// It did, and helped it along.
    Joined,
}

type Object = Map<String, Value>;

pub(super) fn object<const N: usize>(fields: [(&str, Value); N]) -> Object {
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// How many of `sessions` have each status that any has.
pub(super) fn counts<'a>(sessions: impl IntoIterator<Item = &'a Session> + Clone) -> Object {
    let count =
        |status| sessions.clone().into_iter().filter(|it| it.state.status() == status).count();
    let counts = Status::ALL.iter().map(|&status| (status.to_string(), count(status)));
    counts.filter(|it| it.1 > 0).map(|(status, count)| (status, count.into())).collect()
}

pub(super) fn by_symbol(amounts: &[Amount]) -> Object {
    amounts.iter().map(|it| (it.asset().symbol().to_owned(), it.to_string().into())).collect()
}

pub(super) fn when_known<const N: usize>(fields: [(&str, Value); N]) -> Object {
    let mut known = object(fields);
    known.retain(|_, value| !value.is_null());
    known
}

pub(super) fn session(session: &Session, owner: &Owner, replay: Replay) -> Object {
    let Session { state, terms, .. } = session;
    let (attempt, landing) = (state.attempt(), state.landing());
    let route = attempt.and_then(|attempt| attempt.route.as_ref());
    let paid = matches!(state, State::Settled { .. });
    let rent = landing.map(|landing| landing.cost.rent).filter(|rent| rent.0 > 0);
    let deposit = session.deposit().filter(|deposit| deposit.0 > 0);
    let rejection = if let State::Rejected { reason, .. } = state { reason.as_ref() } else { None };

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
        ("requires_human_approval", json!(matches!(state, State::PendingApproval { .. }))),
        ("replayed", json!(replay != Replay::No)),
    ]);
    view.extend(when_known([
        ("idempotency_key", json!(session.key)),
        ("reference", json!(terms.reference)),
        ("memo", json!(terms.public_memo())),
        ("batch_id", json!(session.batch().map(|it| &it.id))),
        ("row", json!(session.batch().map(|it| it.number))),
        ("series_id", json!(session.series().map(|it| &it.id))),
        ("instalment", json!(session.series().map(|it| it.number))),
        ("budget_id", json!(session.budgets.first())),
        ("refunded", json!(session.refunded().map(|it| it.to_string()))),
        ("metadata", json!(terms.metadata)),
        ("url", json!(terms.kind.request().map(|it| &it.url).filter(|url| !url.is_empty()))),
        ("delivered", json!(terms.kind.request().map(|_| session.is_delivered()))),
        ("execute_at", json!(terms.execute_at)),
        ("approval_token", json!(session.approval.as_ref().map(|_| session.approval_token()))),
        ("approval", json!(session.approval.as_ref().map(approval))),
        ("rejection_reason", json!(rejection)),
        ("tx_signature", json!(attempt.and_then(Attempt::transaction))),
        ("settled_at", json!(landing.filter(|_| paid).map(|landing| landing.seen_at))),
        ("network_fee", json!(landing.map(|landing| landing.cost.fee.to_string()))),
        ("account_rent", json!(rent.map(|rent| rent.to_string()))),
        ("deposit", json!(deposit.map(|deposit| deposit.to_string()))),
        ("recovered", json!(session.is_recovered.then_some(true))),
        ("rpc_endpoint", json!(route.map(|route| &route.endpoint))),
        ("rpc_name", json!(route.map(|route| &route.name))),
        ("hint", json!(hint(session, replay))),
        ("next", json!(next(session))),
    ]));
    view
}

pub(super) fn approval(approval: &Approval) -> Value {
    let signers = approval.signers();
    let rules = approval.needs.requirements.iter().map(|it| {
        json!({
            "rule": it.rule,
            "reason": it.reason,
            "approvers": it.approvers,
            "quorum": it.quorum,
            "missing": it.missing(&signers),
        })
    });
    json!({"rules": Vec::from_iter(rules), "approved_by": signers})
}

fn hint(session: &Session, replay: Replay) -> Option<String> {
    let (state, needs_call) = (&session.state, !session.terms.kind.runs_unattended());
    let then = match state.authorization() {
        _ if needs_call => "Then repeat the same call, with the same key, to buy it.",
        Some(_) => "It then goes out by itself: do not pay again.",
        None => "It is not paid unless it is also authorized.",
    };
    let advice = match (state, state.doubt()) {
        (_, Some(why)) => format!("Do not pay again, and tell the operator: {why}."),
        (State::PendingApproval { .. }, _) => {
            format!("It waits for a person to approve {}. {then}", session.approval_token())
        }
        (State::Scheduled { .. }, _) => {
            format!("It waits until {}. {then}", session.terms.execute_at?)
        }
        (State::Ready { .. }, _) if needs_call => {
            "It is bought when the call that opened it is repeated, with the same key.".to_owned()
        }
        (State::Ready { authorization: None }, _) => {
            "It is not paid until it is authorized.".to_owned()
        }
        _ if state.is_live() => "It is under way. Follow it, and do not pay again.".to_owned(),
        (State::Settled { .. }, _) if session.is_ruled => {
            "The cluster could not say, and the operator ruled that it was paid.".to_owned()
        }
        (State::Expired, _) if session.is_ruled => {
            "The operator ruled that it was not paid.".to_owned()
        }
        (State::Settled { landing, .. }, _) => {
            let at = landing.seen_at;
            return match replay {
                Replay::No => None,
                Replay::Repeated => Some(format!("Nothing was paid now: it was paid at {at}.")),
                Replay::Joined => Some(format!(
                    "Nothing more was paid: an earlier call began it, and it was paid once, at {at}."
                )),
            };
        }
        _ => return None,
    };
    Some(match replay {
        Replay::No => advice,
        _ => format!("Nothing was paid now: it was opened at {}. {advice}", session.created_at),
    })
}

fn next(session: &Session) -> Option<NextCall> {
    let state = &session.state;
    if state.is_unsigned()
        && state.authorization().is_none()
        && session.terms.kind.runs_unattended()
    {
        let arguments = json!({"session_id": session.id});
        return Some(NextCall::new("x402_authorize_transaction", arguments));
    }
    state.is_live().then(|| verify_call(session))
}

pub(super) fn verify_call(session: &Session) -> NextCall {
    NextCall::new("x402_verify_settlement", json!({"session_id": session.id}))
}

/// The arguments that would open this session again.
pub(super) fn as_arguments(session: &Session) -> Object {
    let terms = &session.terms;
    if let Some(purchase) = terms.kind.request() {
        return when_known([
            ("url", json!(purchase.url)),
            match purchase.method.strip_prefix(TOOL_CALL) {
                Some(tool) => ("tool", json!(tool)),
                None => ("method", json!(purchase.method)),
            },
            ("idempotency_key", json!(session.key)),
            ("purpose", json!(terms.purpose)),
            ("budget", json!(session.budgets.first())),
        ]);
    }
    when_known([
        ("amount", json!(terms.amount.to_string())),
        ("recipient", json!(terms.recipient)),
        ("idempotency_key", json!(session.key)),
        ("purpose", json!(terms.purpose)),
        ("reference", json!(terms.reference)),
        ("memo", json!(terms.memo)),
        ("budget", json!(session.budgets.first())),
        ("repeat", json!(terms.repeat)),
        ("metadata", json!(terms.metadata)),
        ("execute_at", json!(terms.execute_at.map(|at| at.to_rfc3339()))),
        ("settlement_constraint", json!(terms.asks_approval.then_some("defer_until_approval"))),
    ])
}

/// Gives each payment in `result` that waits for approval the link at which people decide on it.
pub(super) fn with_approval_urls(mut result: Value, console: Option<&str>) -> Value {
    let Some(console) = console else { return result };
    let link = |payment: &mut Value| {
        if let Some(token) =
            payment["approval_token"].as_str().filter(|_| payment["status"] == "pending_approval")
        {
            payment["approval_url"] = format!("{console}/approvals/{token}").into();
        }
    };
    link(&mut result);
    result.get_mut("payment").into_iter().for_each(link);
    result.get_mut("payments").and_then(Value::as_array_mut).into_iter().flatten().for_each(link);
    result
}
