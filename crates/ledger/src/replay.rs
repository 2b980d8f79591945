//! Putting the audit log's payments before a draft policy, in order and at their own times.
//!
//! A payment that both policies let through counts as it really did. One that only the draft lets
//! through is taken as approved and paid on the spot. One that the draft refuses counts for nothing.

mod asked;
mod judgement;
mod running;

use std::collections::{HashMap, HashSet};

use policy::{Address, Amount, Decision, History, Policy, Request, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value};

use self::asked::Asked;
pub use self::judgement::Judgement;
use self::running::Running;
use crate::audit::RECOVERED;
use crate::error::Result;
use crate::{
    Agent, AuditRecord, IdempotencyKey, Ledger, LedgerError, Session, SessionId, TaskBudget,
};

/// Others get their turn at the ledger between pages.
const PAGE: u32 = 1000;

/// What a draft policy makes of the past.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replay {
    /// How many payments it judged, refused ones included.
    pub judged: u64,
    /// How many it did not judge, because another project's policy did. They count against it.
    pub of_other_projects: u64,
    /// Those that it would have decided differently, oldest first.
    pub differences: Vec<Difference>,
}

/// A payment that a draft would have decided differently.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The number of the audit record of the real decision.
    pub record: i64,
    /// When that was made.
    pub at: Timestamp,
    /// Its session. A payment that was refused at once has none.
    pub session: Option<SessionId>,
    /// Who asked.
    pub agent: Agent,
    /// For how much.
    pub amount: Amount,
    /// For whom.
    pub payee: Address,
    /// What was decided.
    pub was: Judgement,
    /// What the draft decides.
    pub draft: Judgement,
}

/// A real session that has not ended, and that the draft has not refused.
#[derive(Default)]
struct Live {
    facts: Map<String, Value>,
    hold: Option<Request>,
    /// The draft's limits that it passes, which do not count it until it is approved.
    exceeding: Vec<String>,
    has_differed: bool,
}

struct Replayer<'a> {
    draft: &'a Policy,
    origin: Option<&'a str>,
    usage: Running,
    live: HashMap<String, Live>,
    /// The keys of what only the draft paid. Under it, a later call with one would be a repeat.
    used_keys: HashSet<(Agent, IdempotencyKey)>,
    found: Replay,
}

impl Ledger {
    /// Which of the payments from `origin`, or else from any, would have been decided differently
    /// under `draft`, with usage adding up as it would have under the draft. It reads the log once,
    /// and writes nothing.
    pub fn replay(&self, draft: &Policy, origin: Option<&str>) -> Result<Replay, LedgerError> {
        let mut replayer = Replayer {
            draft,
            origin,
            usage: Running::under(draft),
            live: HashMap::new(),
            used_keys: HashSet::new(),
            found: Replay::default(),
        };
        let mut after = 0;
        loop {
            let page = self.audit_records(after, PAGE)?;
            let Some(last) = page.last() else { return Ok(replayer.found) };
            after = last.seq;
            for record in page {
                match record.event.as_str() {
                    "refused" => replayer.refusal(&record)?,
                    _ => replayer.change(&record)?,
                }
            }
        }
    }
}

impl Replayer<'_> {
    fn judges(&self, origin: &str) -> bool {
        self.origin.is_none_or(|ours| ours == origin)
    }

    fn refusal(&mut self, record: &AuditRecord) -> Result<()> {
        // A freeze, a duplicate or a lack of funds would have stopped it under any draft.
        let rule = record.facts["because"]["rule"].as_str();
        // No policy made these refusals.
        let rule = rule.filter(|&rule| rule != "frozen" && !TaskBudget::RULES.contains(&rule));
        let Some(rule) = rule else { return Ok(()) };
        let asked = Asked::deserialize(&record.facts["asked"])?;
        if self.admit(&asked) {
            let was = Judgement::Deny { rule: rule.to_owned() };
            self.judge(record, &asked, was, &mut Live::default());
        }
        Ok(())
    }

    fn change(&mut self, record: &AuditRecord) -> Result<()> {
        let (Some(id), Some(changes)) = (record.session(), record.session_changes()) else {
            return Ok(());
        };
        if record.event == RECOVERED
            && let Ok(session) = Session::deserialize(changes)
            && let Some(spend) = session.spend()
        {
            self.usage.spend(&spend, session.signed_at.unwrap_or(record.at));
        }
        let opens = record.event == "opened";
        let Some(mut live) = self.live.remove(id).or_else(|| opens.then(Live::default)) else {
            return Ok(());
        };
        if let Some(hold) = live.hold.take() {
            self.usage.release(&hold);
        }
        let needs = |facts: &Map<_, Value>| Some(facts.get("approval")?["needs"].clone());
        let has_new_needs = needs(changes).is_some_and(|new| Some(new) != needs(&live.facts));
        live.facts.extend(changes.clone());
        let mut session = Session::deserialize(&live.facts)?;

        // A scheduled payment is judged again when it comes due.
        if opens || changes.contains_key("is_due") {
            let asked = Asked::deserialize(&live.facts)?;
            let is_ours = self.judges(&asked.origin);
            let is_judged = if opens { self.admit(&asked) } else { is_ours };
            let was = Judgement::passed_on(&session);
            if is_ours && !(is_judged && self.judge(record, &asked, was, &mut live)) {
                return Ok(());
            }
        } else if has_new_needs {
            // It was judged afresh at a vote or at signing, when other limits may have been full.
            live.exceeding = exceeded(self.decide(&Asked::deserialize(&live.facts)?, record.at));
        }
        if let Some(approval) = session.approval.as_mut().filter(|_| self.judges(&session.origin)) {
            approval.needs.exceeding.clone_from(&live.exceeding);
        }
        if let Some(spend) = session.spend() {
            self.usage.spend(&spend, session.signed_at.unwrap_or(record.at));
        }
        if session.state.is_live() {
            live.hold = session.hold().inspect(|hold| self.usage.hold(hold));
            self.live.insert(id.to_owned(), live);
        }
        Ok(())
    }

    /// Counts a new payment, and says whether it would have come before the draft.
    fn admit(&mut self, asked: &Asked) -> bool {
        if !self.judges(&asked.origin) {
            self.found.of_other_projects += 1;
            return false;
        }
        let is_new = asked.claim().is_none_or(|claim| !self.used_keys.contains(&claim));
        self.found.judged += u64::from(is_new);
        is_new
    }

    /// True if both policies let it through, so that it counts as it really did.
    fn judge(
        &mut self,
        record: &AuditRecord,
        asked: &Asked,
        was: Judgement,
        live: &mut Live,
    ) -> bool {
        let at = record.at;
        let decision = self.decide(asked, at);
        let draft = Judgement::from(&decision);
        live.exceeding = exceeded(decision);
        if was.denies() && !draft.denies() {
            self.usage.spend(&asked.request(), at);
            self.used_keys.extend(asked.claim());
        }
        let goes_on = !was.denies() && !draft.denies();
        if !was.has_effect_of(&draft) && (!live.has_differed || !goes_on) {
            live.has_differed = true;
            self.found.differences.push(Difference {
                record: record.seq,
                at,
                session: record.session().map(SessionId::new),
                agent: asked.agent.clone(),
                amount: asked.terms.amount.clone(),
                payee: asked.payee,
                was,
                draft,
            });
        }
        goes_on
    }

    /// As in the ledger, no usage counts against a payment that is not due.
    fn decide(&mut self, asked: &Asked, at: Timestamp) -> Decision {
        let Ok(decision) = match asked.terms.execute_at.is_none_or(|due| due <= at) {
            true => self.draft.evaluate(&asked.request(), &mut self.usage, at),
            false => self.draft.evaluate(&asked.request(), &mut History::new(), at),
        };
        decision
    }
}

fn exceeded(decision: Decision) -> Vec<String> {
    match decision {
        Decision::Approve(needs) => needs.exceeding,
        Decision::Allow | Decision::Deny(_) => Vec::new(),
    }
}
