//! The rules that keep sessions, the journal and the audit log in step.

use policy::{Meter, Request, Subject, Timestamp};
use serde_json::Value;

use crate::entry::Kind;
use crate::error::{Result, StoreError};
use crate::tables::Tables;
use crate::{Session, State, audit, machine};

/// A write transaction, at one moment of the ledger's time.
#[derive(Clone, Copy)]
pub(crate) struct WriteTx<'a> {
    pub(crate) tables: Tables<'a>,
    pub(crate) now: Timestamp,
    /// The time at which limits' windows end. It is the clock's if that is far behind `now`, for
    /// spend must not leave a window just because a clock once ran fast.
    pub(crate) window_end: Timestamp,
}

impl WriteTx<'_> {
    /// The only way in which a session is written. Holds and spend follow from the difference.
    pub(crate) fn save(self, before: Option<&Session>, after: &Session, event: &str) -> Result<()> {
        let seq = self.tables.save_session(after, before)?;
        if before.is_none() {
            self.tables.index_words(seq)?;
        }
        if after.has_failed() && !before.is_some_and(Session::has_failed) {
            self.tables.note_failure(seq, self.now)?;
        }
        self.tables.count_change(before, after);
        self.tables.count_spend(before, after)?;

        self.journal(seq, before, after)?;
        self.count_in_budgets(before, after)?;
        self.book_sequence(before, after)?;
        self.audit(event, audit::changes(before, after))?;
        // Whoever made a recovered payment has already told of it.
        if event == audit::RECOVERED { Ok(()) } else { self.announce_change(before, after) }
    }

    fn count_in_budgets(self, before: Option<&Session>, after: &Session) -> Result<()> {
        let (old, new) = (before.map(Session::budgeted).unwrap_or_default(), after.budgeted());
        for id in after.budgets.iter().filter(|_| old != new) {
            let wrong = || StoreError::Inconsistent(format!("the totals of {id} are wrong"));
            let moved = |total: u64, old, new| total.checked_sub(old)?.checked_add(new);
            let mut budget = self.tables.budget(id)?.ok_or_else(wrong)?;
            budget.held = moved(budget.held, old.0, new.0).ok_or_else(wrong)?;
            budget.spent = moved(budget.spent, old.1, new.1).ok_or_else(wrong)?;
            self.tables.update_budget(&budget)?;
        }
        Ok(())
    }

    /// `seq` is the session's.
    fn journal(self, seq: i64, before: Option<&Session>, after: &Session) -> Result<()> {
        let (old_hold, new_hold) = (before.and_then(Session::hold), after.hold());
        let (old_spend, new_spend) = (before.and_then(Session::spend), after.spend());
        if let Some(subject) = new_hold.as_ref().or(new_spend.as_ref()).map(Request::subject)
            && old_hold.as_ref().or(old_spend.as_ref()).map(Request::subject) != Some(subject)
        {
            self.tables.insert_subject(seq, subject, before.is_none())?;
        }
        let (released, held) = (charges(old_hold.as_ref()), charges(new_hold.as_ref()));
        for &charge in released.iter().filter(|charge| !held.contains(charge)) {
            self.tables.append_entry(seq, Kind::Release, charge, self.now)?;
        }
        for &charge in held.iter().filter(|charge| !released.contains(charge)) {
            self.tables.append_entry(seq, Kind::Hold, charge, self.now)?;
        }
        if old_spend == new_spend {
            return Ok(());
        }
        // Spend is taken back only when its block is abandoned, or recovery corrects it.
        for (meter, ..) in charges(old_spend.as_ref()) {
            let signed_at = before.and_then(|before| before.signed_at).unwrap_or(self.now);
            self.tables.remove_spend(seq, meter, signed_at)?;
        }
        for charge in charges(new_spend.as_ref()) {
            let signed_at = after.signed_at.unwrap_or(self.now);
            self.tables.append_entry(seq, Kind::Spend, charge, signed_at)?;
        }
        Ok(())
    }

    /// Saves a change of state. One that would bring in another signature, or leave a final state
    /// other than by a rollback, is refused whatever the machine says.
    pub(crate) fn change(self, before: &Session, next: State) -> Result<Session> {
        let (from, to) = (before.state.status(), next.status());
        if !before.state.may_become(&next) {
            return Err(StoreError::Transition { id: before.id.clone(), from, to });
        }
        let after = Session { state: next, ..before.clone() };
        self.save(Some(before), &after, before.state.event(&after.state))?;
        Ok(after)
    }

    pub(crate) fn audit(self, event: &str, facts: Value) -> Result<()> {
        self.tables.append_audit(self.now, event, facts)
    }

    /// Ends the sessions that were not approved or signed in time.
    pub(crate) fn expire_idle(self) -> Result<()> {
        for session in &self.tables.take_due_sessions(self.now)? {
            self.save(Some(session), &machine::timed_out(session), "expired")?;
        }
        Ok(())
    }
}

fn charges(request: Option<&Request>) -> Vec<(Meter, u64, &Subject)> {
    let each = request.into_iter().flat_map(|request| {
        request.charges().map(|(meter, units)| (meter, units, request.subject()))
    });
    each.filter(|&(_, units, _)| units > 0).collect()
}
