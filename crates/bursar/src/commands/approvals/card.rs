//! What a person must know of a payment to decide on it.

use errors_core::{Result, printable};
use ledger::{Approval, Session};
use payments::{ApprovalRequest, Operator, PurchaseEntry};
use policy::{Amount, Approver, Requirement};
use serde_json::{Value, json};

use super::members;
use crate::terminal::{BOLD, DIM, YELLOW};

const LABEL_WIDTH: usize = 11;
/// With its margin, a quoted line fits a terminal of 80 columns, which would otherwise wrap it and
/// leave the rest unmarked.
const QUOTE_COLUMNS: usize = 62;

pub(super) struct Card {
    pub(super) session: Session,
    was_paid_before: bool,
    case: ApprovalRequest,
}

impl Card {
    pub(super) async fn of(session: Session, operator: &Operator) -> Result<Self> {
        let case = operator.case(&session.id).await?;
        Ok(Self { session, was_paid_before: case.was_paid_before, case })
    }

    /// How many payments a vote on it decides.
    pub(super) fn payments(&self) -> usize {
        self.case.members.len().max(1)
    }

    /// What a vote on it decides, in each asset.
    pub(super) fn totals(&self) -> Vec<Amount> {
        self.case.totals()
    }

    /// Bursar's facts come first, and the agent's words last.
    pub(super) fn text(&self) -> String {
        let Session { terms, payee, destination, agent, .. } = &self.session;
        let history = match self.was_paid_before {
            true => "paid before".to_owned(),
            false => format!("{YELLOW}never paid before{YELLOW:#}"),
        };
        let (mut rows, mut facts) = (members::summary(&self.case), Vec::new());
        let is_batch = self.session.batch().is_some();
        if rows.is_empty() {
            rows.push(("Amount", format!("{BOLD}{}{BOLD:#}", terms.amount)));
        }
        if !is_batch {
            rows.push(("To", format!("{payee} ({history})")));
            facts.extend((destination != payee).then(|| ("Account", destination.to_string())));
            facts.extend(
                (terms.recipient != destination.to_string())
                    .then(|| ("Named as", terms.recipient.clone())),
            );
        }
        facts.extend(terms.kind.request().map(|it| ("Host", it.host.clone())));
        facts.push(("Agent", agent.to_string()));
        facts.extend(terms.execute_at.map(|at| ("Due", at.to_string())));
        let approval = self.approval();
        let signers = approval.signers();
        for requirement in &approval.needs.requirements {
            let Requirement { rule, reason, line, .. } = requirement;
            let line = line.map(|line| format!(" (policy line {line})")).unwrap_or_default();
            facts.push(("Rule", format!("{rule}{line}: {reason}")));
            facts.push(("", wanted(requirement, &signers)));
        }
        let signed = if signers.is_empty() { "nobody".to_owned() } else { names(&signers) };
        facts.push(("Signed by", signed));
        if self.session.state.is_unsigned() {
            facts.push(("Expires", self.session.expires_at.to_string()));
        }
        rows.extend(facts.into_iter().map(|(label, fact)| (label, printable(&fact).into_owned())));

        if let Some(purchase) = terms.kind.request() {
            rows.push(("Request", format!("{DIM}as the agent made it:{DIM:#}")));
            let request = format!("{} {}", purchase.method, purchase.url);
            rows.extend(quoted(&request).into_iter().map(|line| ("", line)));
        }
        let memo = terms.public_memo().map(ToString::to_string);
        for (label, words) in
            [("Memo", &memo), ("Reference", &terms.reference), ("Purpose", &terms.purpose)]
        {
            let Some(words) = words.as_ref().filter(|_| !is_batch) else { continue };
            rows.push((label, format!("{DIM}in the agent's own words, unchecked:{DIM:#}")));
            rows.extend(quoted(words).into_iter().map(|line| ("", line)));
        }
        let rows = rows.iter().map(|(label, it)| format!("\n  {label:<LABEL_WIDTH$}{it}"));
        let (token, rows) = (self.session.approval_token(), rows.collect::<String>());
        format!("{BOLD}{token}{BOLD:#}{rows}{}", members::list(&self.case))
    }

    pub(super) fn json(&self) -> Value {
        let (session, approval) = (&self.session, self.approval());
        let (terms, signers) = (&session.terms, approval.signers());
        let rules = approval.needs.requirements.iter().map(|it| {
            json!({
                "rule": it.rule,
                "reason": it.reason,
                "line": it.line,
                "approvers": it.approvers,
                "quorum": it.quorum,
                "missing": it.missing(&signers),
            })
        });
        json!({
            "approval_token": session.approval_token(),
            "totals": Vec::from_iter(self.totals().iter().map(Amount::to_string)),
            "batch": session.batch().map(|it| members::json(it, &self.case)),
            "series": session.series().map(|it| members::json(it, &self.case)),
            "session_id": session.id,
            "agent": session.agent,
            "amount": terms.amount.to_string(),
            "recipient": terms.recipient,
            "recipient_address": session.payee,
            "paid_before": self.was_paid_before,
            "rules": Vec::from_iter(rules),
            "approved_by": signers,
            "authorized": session.state.authorization().is_some(),
            "created_at": session.created_at,
            "expires_at": session.expires_at,
            "execute_at": terms.execute_at,
            "purchase": PurchaseEntry::of(session),
            "agent_says": {"purpose": terms.purpose, "reference": terms.reference, "memo": terms.public_memo()},
        })
    }

    fn approval(&self) -> Approval {
        self.session.approval.clone().unwrap_or_default()
    }
}

/// Who has yet to agree, for one rule.
fn wanted(requirement: &Requirement, signers: &[Approver]) -> String {
    let mut others = requirement.approvers.clone();
    others.retain(|person| !signers.contains(person));
    match requirement.missing(signers) {
        0 => "met".to_owned(),
        _ if others.is_empty() => "needs the operator".to_owned(),
        missing => format!("needs {missing} of: {}", names(&others)),
    }
}

fn names(people: &[Approver]) -> String {
    Vec::from_iter(people.iter().map(Approver::as_str)).join(", ")
}

/// `words` behind a bar, on lines that they can neither end nor overflow.
fn quoted(words: &str) -> Vec<String> {
    // No character is wider than two columns.
    let width = |text: &str| text.chars().map(|c| if c.is_ascii() { 1 } else { 2 }).sum::<usize>();
    let words = printable(words);
    let pieces = words.split_inclusive(' ').flat_map(|word| match width(word) > QUOTE_COLUMNS {
        true => word.split_inclusive(|_| true).collect(),
        false => vec![word],
    });
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces {
        match lines.last_mut() {
            Some(line) if width(line) + width(piece) <= QUOTE_COLUMNS => line.push_str(piece),
            _ => lines.push(piece.to_owned()),
        }
    }
    lines.iter().map(|line| format!("| {}", line.trim_end())).collect()
}
