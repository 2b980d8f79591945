//! Checking the audit log's chain, and the rest of the ledger against the log.

mod tokens;
mod totals;

use std::collections::{BTreeMap, HashMap};

use policy::{Meter, Policy, Request, Subject, Tally, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use self::tokens::LoggedTokens;
use crate::audit::{attempts_in, session_in};
use crate::entry::Kind;
use crate::error::{Result, StoreError};
use crate::tables::Tables;
use crate::{Agent, AuditHead, BudgetId, Freeze, Session};

/// Past this many, more problems tell nothing new.
const MOST_PROBLEMS: usize = 100;

/// What a reading of the whole ledger found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// The end of the chain, unless the chain is broken.
    pub head: Option<AuditHead>,
    /// The number of the record that has the hash that was kept elsewhere.
    pub kept_at: Option<i64>,
    /// How many payments were compared with the log.
    pub payments: u64,
    /// Whether there was a policy, so that the running totals of its limits could be checked.
    pub has_policy: bool,
    /// What does not agree, up to the first hundred. They may quote an agent's name.
    pub problems: Vec<String>,
}

/// What the journal has on one meter.
#[derive(Default, PartialEq)]
struct Account {
    tally: Tally,
    /// A sum of digests, so that spend moved to another date or agent shows in any order.
    fingerprint: u128,
}

impl Account {
    fn mark(&mut self, units: u128, at: Timestamp, subject: &Subject) {
        let digest = Sha256::digest(json!([units.to_string(), at, subject]).to_string());
        let mark = digest[..16].iter().fold(0, |mark, &byte| mark << 8 | u128::from(byte));
        self.fingerprint = self.fingerprint.wrapping_add(mark);
    }

    fn expect(&mut self, session: &Session, meter: Meter) {
        let units = |request: &Request| u128::from(request.units_on(meter));
        self.tally.held += session.hold().as_ref().map_or(0, units);
        if let Some((spend, at)) = session.spend().zip(session.signed_at)
            && units(&spend) > 0
        {
            self.tally.spent += units(&spend);
            self.mark(units(&spend), at, spend.subject());
        }
    }
}

impl Inspection {
    /// The head, or every problem as an error.
    pub(crate) fn sound_head(self) -> Result<AuditHead> {
        let sound = self.head.filter(|_| self.problems.is_empty());
        sound.ok_or_else(|| StoreError::Inconsistent(self.problems.join("; ")))
    }

    fn report(&mut self, problem: String) {
        if self.problems.len() < MOST_PROBLEMS {
            self.problems.push(problem);
        }
    }
}

pub(crate) fn inspect(
    tables: Tables,
    kept: Option<&str>,
    policy: Option<&Policy>,
) -> Result<Inspection> {
    let mut found = Inspection { has_policy: policy.is_some(), ..Inspection::default() };
    let mut freezes = BTreeMap::new();
    let mut tokens = LoggedTokens::default();
    let chain = tables.follow_audit(|record, hash| {
        tokens.follow(record);
        if kept == Some(hash) {
            found.kept_at = Some(record.seq);
        }
        if let event @ ("frozen" | "unfrozen") = record.event.as_str() {
            let agent = record.facts["agent"].as_str().map(Agent::new);
            match Freeze::deserialize(&record.facts) {
                Ok(freeze) if event == "frozen" => freezes.insert(agent, freeze),
                _ => freezes.remove(&agent),
            };
        }
    });
    match chain {
        Ok(head) => found.head = Some(head),
        // A log that is broken is no measure of the rest.
        Err(StoreError::Inconsistent(problem)) => {
            found.report(problem);
            return Ok(found);
        }
        Err(fault) => return Err(fault),
    }
    if let (Some(kept), None) = (kept, found.kept_at) {
        found.report(format!(
            "no record has the hash {kept}: the log was rewritten or cut, or is another ledger's"
        ));
    }
    if !tables.freezes()?.iter().eq(freezes.values()) {
        found.report("the freezes in force differ from the audit log".to_owned());
    }
    tokens.problems(tables)?.into_iter().for_each(|problem| found.report(problem));
    tables.each_unlisted_session(|id| {
        found.report(format!("{id} is in the audit log, and was removed from the payments"));
    })?;
    let accounts = check_sessions(tables, &mut found)?;
    // A payment that is wrong would be reported a second time, as a total.
    if found.problems.is_empty() {
        check_journal(tables, accounts, &mut found)?;
    }
    if let Some(policy) = policy.filter(|_| found.problems.is_empty()) {
        check_totals(tables, policy, &mut found)?;
    }
    Ok(found)
}

/// Gives what the journal should have, going by the sessions.
fn check_sessions(tables: Tables, found: &mut Inspection) -> Result<HashMap<Meter, Account>> {
    let mut accounts: HashMap<Meter, Account> = HashMap::new();
    let mut budgeted: HashMap<BudgetId, (u64, u64)> = HashMap::new();
    tables.each_session_row(|id, stored| {
        found.payments += 1;
        let timeline = tables.timeline(&id)?;
        let signed = attempts_in(&timeline)?.into_iter().map(|attempt| attempt.signature);
        let logged = session_in(timeline);
        let Some(session) = stored.filter(|stored| logged.as_ref() == Some(stored)) else {
            found.report(format!("{id} differs from its audit records"));
            return Ok(());
        };
        if !signed.eq(tables.signatures(&id)?) {
            found.report(format!("the transactions of {id} differ from its audit records"));
        }
        for (meter, _) in session.request(session.cost).charges() {
            accounts.entry(meter).or_default().expect(&session, meter);
        }
        for id in &session.budgets {
            let (sum, (held, spent)) =
                (budgeted.entry(id.clone()).or_default(), session.budgeted());
            *sum = (sum.0.saturating_add(held), sum.1.saturating_add(spent));
        }
        Ok(())
    })?;
    if found.problems.is_empty() {
        tables.each_budget(|budget| match budget {
            Some(it) if budgeted.remove(&it.id).unwrap_or_default() == (it.held, it.spent) => {}
            Some(it) => found.report(format!("the totals of {} differ from its payments", it.id)),
            None => found.report("a task budget cannot be read".to_owned()),
        })?;
    }
    Ok(accounts)
}

fn check_journal(
    tables: Tables,
    accounts: HashMap<Meter, Account>,
    found: &mut Inspection,
) -> Result<()> {
    for (meter, expected) in accounts {
        let mut journalled = Account::default();
        let read = tables.entries_after(meter, 0, |entry| {
            if entry.kind == Kind::Spend {
                journalled.mark(entry.units, entry.at, &entry.subject);
            }
            entry.add_to(&mut journalled.tally).map(|()| true)
        });
        match read {
            Err(fault @ StoreError::Database(..)) => return Err(fault),
            Ok(()) if journalled == expected => {}
            _ => found.report(format!("the journal and the payments differ on {meter}")),
        }
    }
    Ok(())
}

fn check_totals(tables: Tables, policy: &Policy, found: &mut Inspection) -> Result<()> {
    // A cursor says from when its totals count, so any time will do.
    for (name, budget) in policy.budgets(Timestamp::from_millis(0)) {
        match totals::add_up(tables, &budget) {
            Ok(true) => {}
            Ok(false) | Err(StoreError::Inconsistent(_)) => {
                found.report(format!("the running totals of `{name}` differ from the journal"));
            }
            Err(fault) => return Err(fault),
        }
    }
    Ok(())
}
