//! The rules that keep sessions, the journal and the audit log in step.
//!
//! A limit check never adds up the past. Each budget has a running total, which is moved forward
//! over the entries appended since it was last used and past the spend that has left its window.
//! An entry is read twice for a budget in all, however many payments the window holds.

use std::collections::HashMap;

use policy::{Budget, Meter, Request, Tally, Timestamp, Usage};
use serde_json::{Value, json};

use crate::error::{Fault, Result};
use crate::tables::{Entry, Kind, Running, Tables};
use crate::{Session, State};

const END_OF_TIME: Timestamp = Timestamp::from_millis(i64::MAX);

/// A write transaction, at one moment of the ledger's time.
#[derive(Clone, Copy)]
pub(crate) struct Books<'a> {
    pub(crate) tables: Tables<'a>,
    pub(crate) now: Timestamp,
}

/// The books as the policy reads them, leaving out the hold of the session being judged.
pub(crate) struct Past<'a> {
    tables: Tables<'a>,
    own_hold: Option<Request>,
}

impl<'a> Books<'a> {
    /// The only way in which a session is written. Holds and spend follow from the difference.
    pub(crate) fn save(self, before: Option<&Session>, after: &Session, event: &str) -> Result<()> {
        self.tables.save_session(after)?;

        let (old_hold, new_hold) = (before.and_then(Session::hold), after.hold());
        let spend = after.spend().filter(|_| before.is_some_and(|before| before.state.is_live()));
        let charges = |request: &Option<Request>| -> Vec<(Meter, u64)> {
            request.iter().flat_map(Request::charges).filter(|&(_, units)| units > 0).collect()
        };
        let (released, held) = (charges(&old_hold), charges(&new_hold));
        for &charge in released.iter().filter(|charge| !held.contains(charge)) {
            self.tables.append_entry(&after.id, Kind::Release, charge, self.now)?;
        }
        for &charge in held.iter().filter(|charge| !released.contains(charge)) {
            self.tables.append_entry(&after.id, Kind::Hold, charge, self.now)?;
        }
        for charge in charges(&spend) {
            let signed_at = after.signed_at.unwrap_or(self.now);
            self.tables.append_entry(&after.id, Kind::Spend, charge, signed_at)?;
        }

        self.audit(
            event,
            match before {
                None => json!(after),
                Some(_) => json!({"id": after.id, "state": after.state}),
            },
        )
    }

    pub(crate) fn audit(self, event: &str, facts: Value) -> Result<()> {
        self.tables.append_audit(self.now, event, facts)
    }

    /// Ends the sessions that were not signed in time.
    pub(crate) fn expire_idle(self) -> Result<()> {
        for session in &self.tables.due_sessions(self.now)? {
            let expired = Session { state: State::Expired, ..session.clone() };
            self.save(Some(session), &expired, "expired")?;
        }
        Ok(())
    }

    pub(crate) fn past(self, judged: Option<&Session>) -> Past<'a> {
        Past { tables: self.tables, own_hold: judged.and_then(Session::hold) }
    }
}

impl Usage for Past<'_> {
    type Error = Fault;

    fn tally(&mut self, budget: &Budget) -> Result<Tally> {
        let stored = self.tables.running(&budget.key)?.filter(|old| old.since <= budget.since);
        let mut running = stored.unwrap_or_else(|| Running::empty(budget.since));

        self.tables.spend_in(budget.meter, running.since..budget.since, |entry| {
            if entry.seq <= running.head {
                running.tally.spent = less(running.tally.spent, entry.units)?;
            }
            Ok(true)
        })?;
        running.since = budget.since;
        self.tables.entries_after(budget.meter, running.head, |entry| running.add(entry))?;
        self.tables.set_running(&budget.key, running)?;

        let own = self.own_hold.as_ref().map_or(0, |hold| hold.units_on(budget.meter));
        Ok(Tally { held: less(running.tally.held, own.into())?, ..running.tally })
    }

    fn reaches(&mut self, budget: &Budget, units: u128) -> Result<Option<Timestamp>> {
        let (mut total, mut reached) = (0, None);
        self.tables.spend_in(budget.meter, budget.since..END_OF_TIME, |entry| {
            total += entry.units;
            reached = (total >= units).then_some(entry.at);
            Ok(reached.is_none())
        })?;
        Ok(reached)
    }
}

impl Running {
    fn empty(since: Timestamp) -> Self {
        Self { head: 0, since, tally: Tally::default() }
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        self.head = entry.seq;
        match entry.kind {
            Kind::Hold => self.tally.held += entry.units,
            Kind::Release => self.tally.held = less(self.tally.held, entry.units)?,
            Kind::Spend if entry.at >= self.since => self.tally.spent += entry.units,
            Kind::Spend => {}
        }
        Ok(())
    }
}

fn less(total: u128, units: u128) -> Result<u128> {
    total.checked_sub(units).ok_or_else(|| Fault::Inconsistent("a total is below zero".to_owned()))
}

/// Checks the audit chain, and that the journal holds and has spent just what the sessions say.
pub(crate) fn verify(tables: Tables) -> Result<()> {
    tables.verify_audit()?;

    let mut expected: HashMap<Meter, Tally> = HashMap::new();
    tables.each_session(|session| {
        for (meter, _) in session.request(session.cost).charges() {
            let on_meter = |of: Option<Request>| u128::from(of.map_or(0, |of| of.units_on(meter)));
            let tally = expected.entry(meter).or_default();
            tally.held += on_meter(session.hold());
            tally.spent += on_meter(session.spend());
        }
    })?;
    for (meter, tally) in expected {
        let mut running = Running::empty(Timestamp::from_millis(i64::MIN));
        tables.entries_after(meter, 0, |entry| running.add(entry))?;
        if running.tally != tally {
            return Err(Fault::Inconsistent(format!("the journal and sessions differ on {meter}")));
        }
    }
    Ok(())
}
