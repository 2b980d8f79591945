//! The people who are asked to approve, and one who is not.

use std::sync::Arc;

use anyhow::{Result, bail};
use errors_core::ErrorCode;
use ledger::{Session, SessionId};
use tokio::time::sleep;

use super::{Record, actor};
use crate::rules::APPROVERS;
use crate::tally::Outcome;
use crate::world::World;

const STRANGER: &str = "eve";

/// A payment that waits, and the rows of its batch that were shown with it.
#[derive(Clone)]
struct Request {
    session: SessionId,
    /// All that a vote on `session` is for, itself included.
    covers: Vec<SessionId>,
}

/// Each answer comes a while after the list was read, so it races whatever else happens.
pub(super) async fn attend(world: Arc<World>) -> Result<()> {
    while !world.is_calm() {
        for session in waiting(&world).await? {
            for _ in 0..world.dice.roll(0..=2) {
                world.spawn(answer(world.clone(), session.clone()));
            }
        }
        sleep(world.dice.millis(1..=6_000)).await;
    }
    Ok(())
}

/// Everyone approves all that waits, but for what they ignore.
pub(crate) async fn approve_the_rest(world: &World) -> Result<()> {
    for session in waiting(world).await? {
        for person in APPROVERS {
            approve(world, &session, person).await?;
        }
    }
    Ok(())
}

async fn waiting(world: &World) -> Result<Vec<Request>> {
    let sessions = match world.any_process().await.payments.operator().waiting().await {
        Err(error) if error.code == ErrorCode::StorageError => Vec::new(),
        listed => listed?,
    };
    let Record { is_ignored, shown, .. } = &mut *world.record.lock();
    let mut requests = Vec::new();
    for Session { id, terms, parent, .. } in sessions {
        shown.entry(id.clone()).or_insert(terms.amount.units());
        let rows = parent.map(|it| world.ledger().members(&it.id)).transpose()?.unwrap_or_default();
        let rows = rows.into_iter().filter(|it| it.id != id && it.state.is_live());
        let covers = Vec::from_iter(rows.map(|it| it.id).chain([id.clone()]));
        let ignores = *is_ignored.entry(id.clone()).or_insert(world.dice.one_in(7));
        is_ignored.extend(covers.iter().map(|it| (it.clone(), ignores)));
        requests.extend((!ignores).then_some(Request { session: id, covers }));
    }
    Ok(requests)
}

async fn answer(world: Arc<World>, session: Request) -> Result<()> {
    let dice = &world.dice;
    sleep(dice.millis(0..=3_000)).await;
    let person = if dice.one_in(6) { STRANGER } else { dice.pick(&APPROVERS) };
    match dice.roll(1..=30) {
        1..=2 => stop(&world, session, Some(person)).await,
        3 => stop(&world, session, None).await,
        _ => approve(&world, &session, person).await,
    }
}

async fn approve(world: &World, request: &Request, person: &'static str) -> Result<()> {
    let Request { session, covers } = request;
    let operator = world.any_process().await.payments.operator();
    // Another letter case does not make another person.
    let name = if world.dice.one_in(3) { person.to_uppercase() } else { person.to_owned() };
    let had_approved = world.record.lock().decisions.approvals.contains(&(session.clone(), person));
    let code = operator.approve(session, &actor(&name)).await.err().map(|error| error.code);
    world.note(format_args!("{name} approves {session}, and the error is {code:?}"));
    world.note_ledger();
    let outcome = match code {
        None => Outcome::VoteCounted,
        Some(ErrorCode::StorageError) => Outcome::VoteUnconfirmed,
        Some(ErrorCode::PermissionDenied) => Outcome::VoteOfStranger,
        Some(ErrorCode::InternalError) => bail!("{name}'s approval of {session} broke something"),
        Some(_) if had_approved => Outcome::VoteRepeated,
        Some(_) => Outcome::VoteTooLate,
    };
    if matches!(outcome, Outcome::VoteCounted | Outcome::VoteUnconfirmed) {
        world
            .record
            .lock()
            .decisions
            .approvals
            .extend(covers.iter().map(|it| (it.clone(), person)));
    }
    world.tally.lock().outcome(outcome);
    Ok(())
}

/// `person` rejects the payment, or with `None` the operator cancels it.
async fn stop(world: &World, request: Request, person: Option<&str>) -> Result<()> {
    let Request { session, covers } = request;
    let operator = world.any_process().await.payments.operator();
    let reply = match person {
        Some(person) => operator.reject(&session, &actor(person), Some("not this one")).await,
        None => operator.cancel(&session, &actor("operator")).await,
    };
    let (name, code) = (person.unwrap_or("operator"), reply.err().map(|error| error.code));
    world.note(format_args!("{name} stops {session}, and the error is {code:?}"));
    let mut record = world.record.lock();
    match code {
        None if person.is_some() => record.decisions.stopped.extend(covers.clone()),
        None => drop(record.decisions.stopped.insert(session.clone())),
        Some(ErrorCode::InternalError) => bail!("{name} broke something by stopping {session}"),
        Some(_) => {}
    }
    record.opposed.extend(covers);
    Ok(())
}
