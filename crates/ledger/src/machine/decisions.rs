//! The transitions that rest on the policy, a person, a new signature or the ledger's clock.

use std::time::Duration;

use policy::{Amount, Denial, Needs, Timestamp};

use crate::{
    Actor, Authorization, Confirmation, ManualResolution, Session, SignedAttempt, State, Terms,
    TxSignature,
};

/// A scheduled payment that could not be made for this long after its time is not made at all.
const LATEST_SCHEDULED: Duration = Duration::from_hours(24);

/// What the policy and a session's approvals come to.
pub(crate) enum Verdict {
    /// It is allowed, or has all the approvals that it needs.
    Clear,
    Wait(Needs),
    /// It would pass a limit that its approvers were not asked about, so they are all asked afresh.
    AskAgain(Needs),
    Deny(Denial),
}

/// The state in which a new session is first [judged].
pub(crate) fn initial(is_authorized: bool, now: Timestamp) -> State {
    State::Ready { authorization: is_authorized.then(|| Authorization::new(1, now)) }
}

/// `session` as `verdict` leaves it, with a new time to expire. `ttl` is for one that is ready and
/// needed no approval.
pub(crate) fn judged(
    mut session: Session,
    verdict: Verdict,
    ttl: Duration,
    now: Timestamp,
) -> Session {
    // One that was signed before is still wanted.
    let signed = session.state.attempt().map(|_| Authorization::new(1, now));
    let authorization = session.state.authorization().or(signed);
    match (verdict, session.terms.execute_at.filter(|_| !session.is_due)) {
        (Verdict::Deny(denial), _) => session.state = State::Failed { error: denial.into() },
        (Verdict::AskAgain(needs), _) => {
            session.approval = None;
            return judged(session, Verdict::Wait(needs), ttl, now);
        }
        (Verdict::Wait(needs), _) => {
            // The call that authorized it is about to end.
            let authorization = authorization.filter(|_| session.terms.kind.runs_unattended());
            session.state = State::PendingApproval { authorization };
            session.expires_at = now.plus(needs.timeout());
            session.approval.get_or_insert_default().needs = needs;
        }
        (Verdict::Clear, Some(due)) => {
            session.state = State::Scheduled { authorization };
            session.expires_at = due.plus(LATEST_SCHEDULED);
        }
        (Verdict::Clear, None) => {
            let approved = session.approval.as_ref().map(|approval| approval.needs.timeout());
            // Instalments that could not be signed must not pile up, and then go out together.
            let was_due = session.terms.execute_at.filter(|_| {
                session.series().is_some() && matches!(session.state, State::Scheduled { .. })
            });
            session.state = State::Ready { authorization };
            session.expires_at = was_due.map_or_else(
                || now.plus(approved.unwrap_or(ttl)),
                |due| due.plus(LATEST_SCHEDULED),
            );
        }
    }
    session
}

/// Whether its state admits an attempt that replaces `dead`, or with `None` a first one.
pub(crate) fn may_sign(session: &Session, dead: Option<&TxSignature>) -> bool {
    match &session.state {
        State::Ready { authorization } => authorization.is_some() && dead.is_none(),
        State::Submitted { attempt } => {
            Some(&attempt.signature) == dead
                && !attempt.was_rolled_back
                && session.terms.kind.runs_unattended()
        }
        _ => false,
    }
}

/// `session` with `attempt` as its one live attempt. `None` if that pays more than was allowed.
pub(crate) fn signed(session: &Session, signed: &SignedAttempt, now: Timestamp) -> Option<Session> {
    let SignedAttempt { attempt, sequence, .. } = signed;
    let allowed = &session.terms.amount;
    let units = attempt.sponsored.as_ref().map_or(allowed.units(), |it| it.units);
    (units <= allowed.units()).then(|| Session {
        terms: Terms {
            amount: Amount::new(allowed.asset().clone(), units),
            ..session.terms.clone()
        },
        is_awaited: session.terms.kind.request().is_some(),
        cost: attempt.cost,
        attempts: session.attempts + 1,
        signed_at: Some(now),
        sequence: sequence.clone(),
        state: State::Submitted { attempt: attempt.clone() },
        ..session.clone()
    })
}

pub(crate) fn rejected(session: &Session, by: &Actor, reason: Option<&str>) -> Session {
    let state = State::Rejected { by: by.clone(), reason: reason.map(str::to_owned) };
    Session { state, ..session.clone() }
}

/// `None` unless the attempt is in doubt, or is proven dead and said to be unpaid.
pub(crate) fn resolved(
    session: &Session,
    resolution: &ManualResolution,
    now: Timestamp,
) -> Option<Session> {
    let State::Submitted { attempt } = session.state.clone() else { return None };
    let may_resolve = match &resolution.proven_dead {
        Some(dead) => *dead == attempt.signature && !resolution.paid,
        None => attempt.doubt.is_some(),
    };
    let landing = Confirmation::new(attempt.slot, attempt.cost, now);
    let state = if resolution.paid { State::Settled { attempt, landing } } else { State::Expired };
    may_resolve.then(|| Session { state, is_ruled: true, ..session.clone() })
}

/// A session that was not approved or signed in time.
pub(crate) fn timed_out(session: &Session) -> Session {
    Session { state: State::Expired, ..session.clone() }
}
