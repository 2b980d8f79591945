//! What people do: approve, reject and freeze.

use std::time::Duration;

use policy::{Approver, Decision, Denial, Needs, Policy};
use serde_json::json;

use super::advance::existing;
use crate::error::{Result, StoreError};
use crate::machine::{self, Verdict};
use crate::together::Together;
use crate::write_tx::WriteTx;
use crate::{
    Actor, Agent, EventData, Freeze, IssuedToken, Ledger, LedgerError, PolicySource, Session,
    SessionId, State, Topic,
};

/// What became of an approval or a rejection, with the session as it now is.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::exhaustive_enums, reason = "a voter must be told exactly what became of a vote")]
pub enum Vote {
    /// It counts.
    Counted(Session),
    /// This person had already approved.
    Repeated(Session),
    /// No rule that asks names this person.
    Stranger(Session),
    /// The session is not waiting for approval.
    NotWaiting(Session),
}

/// What a person says of a payment that waits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ballot {
    /// Yes.
    Approve,
    /// No, with the reason that the agent is told. Anyone who could approve it can say so.
    Reject(Option<String>),
}

impl Ledger {
    /// Adds one person's approval, and releases the payment if that completes it. It counts for all
    /// that wait in the payment's batch or series.
    ///
    /// With `policy`, what is needed is first brought up to date. Give it only if it is the one of
    /// the session's origin. Whatever is decided here, that policy is asked again at signing.
    pub fn approve(
        &self,
        id: &SessionId,
        by: &Actor,
        policy: Option<&impl PolicySource>,
    ) -> Result<Vote, LedgerError> {
        self.write_judging(|tx| vote(tx, id, by, &Ballot::Approve, policy))
    }

    /// Ends a payment that waits for approval. Anyone who could approve it can.
    pub fn reject(
        &self,
        id: &SessionId,
        by: &Actor,
        reason: Option<&str>,
        policy: Option<&impl PolicySource>,
    ) -> Result<Vote, LedgerError> {
        let ballot = Ballot::Reject(reason.map(str::to_owned));
        self.write_judging(|tx| vote(tx, id, by, &ballot, policy))
    }

    /// The same vote on several payments, in one transaction. Each is judged on its own.
    pub fn vote_on_all(
        &self,
        payments: &[(SessionId, Option<impl PolicySource>)],
        by: &Actor,
        ballot: &Ballot,
    ) -> Result<Vec<Vote>, LedgerError> {
        self.write_judging(|tx| {
            payments.iter().map(|(id, policy)| vote(tx, id, by, ballot, policy.as_ref())).collect()
        })
    }

    /// Stops all new signing for the agents that match `agent`, or with `None` for all. False if
    /// there already was that freeze.
    pub fn freeze(&self, agent: Option<Agent>, by: &Actor) -> Result<bool, LedgerError> {
        self.write(|tx| {
            if tx.tables.freezes()?.iter().any(|freeze| freeze.is_on(agent.as_ref())) {
                return Ok(false);
            }
            let freeze = Freeze { agent, by: by.clone(), at: tx.now };
            tx.tables.insert_freeze(&freeze)?;
            tx.audit("frozen", json!(freeze))?;
            let is_stopped = |it: &IssuedToken| freeze.stops(&Agent::new(it.bearer.name()));
            super::tokens::revoke(tx, |it| it.delegation.is_some() && is_stopped(it), by)?;
            tx.announce(Topic::WalletFrozen, || EventData::Freeze(freeze.clone()))?;
            Ok(true)
        })
    }

    /// Lifts the freeze that was set on `agent`, in any letter case, and no wider or narrower one.
    /// False if there was none.
    pub fn unfreeze(&self, agent: Option<&Agent>, by: &Actor) -> Result<bool, LedgerError> {
        self.write(|tx| {
            let mut lifted = tx.tables.freezes()?;
            lifted.retain(|freeze| freeze.is_on(agent));
            for Freeze { agent, .. } in &lifted {
                tx.tables.delete_freeze(agent.as_ref())?;
                tx.audit("unfrozen", json!({"agent": agent, "by": by}))?;
            }
            Ok(!lifted.is_empty())
        })
    }

    /// The first `limit`, in order, of the agents that have opened a payment.
    pub fn paying_agents(&self, limit: usize) -> Result<Vec<Agent>, LedgerError> {
        self.browse(|tables| tables.agents().take(limit).collect())
    }

    /// Whether any agent that matches `pattern` has opened a payment.
    pub fn knows_agent(&self, pattern: &Agent) -> Result<bool, LedgerError> {
        self.browse(|tables| {
            for agent in tables.agents() {
                if policy::name_matches(pattern.as_str(), agent?.as_str()) {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// The freezes in force.
    pub fn freezes(&self) -> Result<Vec<Freeze>, LedgerError> {
        self.read(|tables| tables.freezes())
    }

    /// The freeze that stops `agent`, if one does.
    pub fn freeze_on(&self, agent: &Agent) -> Result<Option<Freeze>, LedgerError> {
        self.read(|tables| tables.freeze_on(agent))
    }
}

fn vote(
    tx: WriteTx,
    id: &SessionId,
    by: &Actor,
    ballot: &Ballot,
    policy: Option<&impl PolicySource>,
) -> Result<Vote> {
    let named = existing(tx, id)?;
    let mut sessions = match &named.parent {
        Some(parent) => tx.tables.members(&parent.id)?,
        None => vec![named.clone()],
    };
    // A row that was opened again since is another request.
    sessions.retain(|it| is_waiting(it) && it.created_at <= named.created_at);
    if let Some(policy) = policy.filter(|_| !sessions.is_empty()) {
        match tx.policy(policy, &named.origin) {
            Ok(policy) => sessions = with_current_needs(tx, sessions, &policy)?,
            // The vote is then held to what the session was last asked for.
            Err(StoreError::Policy(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    let (is_revoked, mut votes) = (is_revoked(tx, by)?, Vec::new());
    for session in sessions {
        let is_named = session.approval.as_ref().is_some_and(|it| it.needs.accepts(&by.name));
        votes.push(match is_waiting(&session) {
            true if is_named && !is_revoked => cast(tx, session, by, ballot)?,
            true => Vote::Stranger(session),
            false => Vote::NotWaiting(session),
        });
    }
    let most_telling = votes.into_iter().min_by_key(|vote| match vote {
        Vote::Counted(_) => 0,
        Vote::Repeated(_) | Vote::Stranger(_) => 1,
        Vote::NotWaiting(_) => 2,
    });
    let vote = most_telling.unwrap_or(Vote::NotWaiting(named));
    let is_refused = match &vote {
        Vote::Counted(_) | Vote::Repeated(_) => false,
        Vote::NotWaiting(session) => !ballot.stands(session, &by.name),
        Vote::Stranger(_) => true,
    };
    if is_refused {
        tx.audit("vote_refused", json!({"id": id, "by": by}))?;
    }
    Ok(vote)
}

fn cast(tx: WriteTx, before: Session, by: &Actor, ballot: &Ballot) -> Result<Vote> {
    if let Ballot::Reject(reason) = ballot {
        let after = machine::rejected(&before, by, reason.as_deref());
        tx.save(Some(&before), &after, "rejected")?;
        return Ok(Vote::Counted(after));
    }
    let mut after = before.clone();
    let approval = after.approval.get_or_insert_default();
    if !approval.signers().contains(&by.name) {
        approval.given.push((by.name.clone(), tx.now));
    } else if !approval.is_complete() {
        // Unless the policy has come to ask for no more than it has, a repeat adds nothing.
        return Ok(Vote::Repeated(before));
    }
    let is_complete = approval.is_complete();
    tx.audit("approval", json!({"id": before.id, "by": by}))?;
    if is_complete {
        after = machine::judged(after, Verdict::Clear, Duration::ZERO, tx.now);
    }
    tx.save(Some(&before), &after, after.state.status().as_str())?;
    Ok(Vote::Counted(after))
}

impl Ballot {
    /// Whether `session` has this vote of `person`'s, whenever it was cast.
    pub fn stands(&self, session: &Session, person: &Approver) -> bool {
        match self {
            Self::Approve => {
                session.approval.as_ref().is_some_and(|it| it.signers().contains(person))
            }
            Self::Reject(_) => {
                matches!(&session.state, State::Rejected { by, .. } if by.name == *person)
            }
        }
    }
}

/// A vote can wait for its turn until after its token is revoked.
fn is_revoked(tx: WriteTx, voter: &Actor) -> Result<bool> {
    let Some(id) = voter.token() else { return Ok(false) };
    Ok(tx.tables.tokens()?.iter().all(|token| token.id != id))
}

/// Takes `person`'s approval from each payment that is not signed. One that needed it waits again.
pub(super) fn withdraw_votes(tx: WriteTx, person: &Approver) -> Result<()> {
    for before in tx.tables.unsigned_sessions()? {
        let mut after = before.clone();
        let Some(approval) = after.approval.as_mut().filter(|it| it.signers().contains(person))
        else {
            continue;
        };
        approval.given.retain(|(voter, _)| voter != person);
        if !approval.is_complete() && !matches!(before.state, State::PendingApproval { .. }) {
            let verdict = Verdict::Wait(approval.needs.clone());
            after = machine::judged(after, verdict, Duration::ZERO, tx.now);
        }
        tx.audit("approval_withdrawn", json!({"id": before.id, "of": person}))?;
        tx.save(Some(&before), &after, after.state.status().as_str())?;
    }
    Ok(())
}

fn is_waiting(session: &Session) -> bool {
    matches!(session.state, State::PendingApproval { .. })
}

/// The policy may have been edited while the payments waited. Their time to expire stays as it is.
fn with_current_needs(
    tx: WriteTx,
    sessions: Vec<Session>,
    policy: &Policy,
) -> Result<Vec<Session>> {
    let (mut usage, mut needs) = (Together::new(tx, &sessions), Needs::default());
    let mut denials = Vec::new();
    for session in &sessions {
        let decision = usage.add(session, policy)?;
        if let Decision::Approve(own) = &decision {
            needs.merge(own.clone());
        }
        denials.push(if let Decision::Deny(denial) = decision { Some(denial) } else { None });
    }
    let update = |(before, denial): (Session, Option<Denial>)| {
        let verdict = match denial {
            Some(denial) => Verdict::Deny(denial),
            // Nobody is needed any more. It was put before people, so it waits for the word of one.
            None if needs.requirements.is_empty() => Verdict::Wait(
                before.approval.clone().unwrap_or_default().needs.of_any_one(policy.approvers()),
            ),
            None => Verdict::Wait(needs.clone()),
        };
        let judged = machine::judged(before.clone(), verdict, Duration::ZERO, tx.now);
        let after = Session { expires_at: before.expires_at, ..judged };
        if after != before {
            tx.save(Some(&before), &after, after.state.status().as_str())?;
        }
        Ok(after)
    };
    sessions.into_iter().zip(denials).map(update).collect()
}
