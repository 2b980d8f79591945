//! One payment's story, in words.

use errors_core::Result;
use ledger::{
    Actor, Approval, Attempt, AuditRecord, Confirmation, Extent, Lane, Response, Sequence,
    SessionId, State, TxSignature,
};
use policy::{Approver, Requirement, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Entry, Operator};

/// A payment, and all that the audit log has about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Timeline {
    /// The payment as it is now.
    pub payment: Entry,
    /// What happened, in order.
    pub steps: Vec<Step>,
}

/// One audit record about a payment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The record's number in the log.
    pub record: i64,
    /// When.
    pub at: Timestamp,
    /// The log's name for what happened.
    pub event: String,
    /// The same in words. They may quote others, and are not yet escaped.
    pub text: String,
}

impl Operator {
    /// The payment with this session id or approval token, or for which this signature was made.
    pub async fn timeline(&self, reference: &str) -> Result<Timeline> {
        let signature = TxSignature::new(reference.trim());
        let signed = match self.ledger().await? {
            Some(ledger) => {
                ledger
                    .run(Lane::Read, move |ledger| ledger.session_by_signature(&signature))
                    .await?
            }
            None => None,
        };
        let id = signed.map_or_else(|| SessionId::from_id_or_token(reference), |it| it.id);
        let (ledger, session) = self.session(&id).await?;
        let id = session.id.clone();
        let records = ledger.run(Lane::Read, move |ledger| ledger.timeline(&id)).await?;
        let steps = records.into_iter().map(|record| {
            let mut text = in_words(&record);
            if record.event == "settled" && session.is_undelivered() {
                text += ". The seller has not delivered";
            }
            Step { record: record.seq, at: record.at, event: record.event, text }
        });
        let steps = steps.collect();
        Ok(Timeline { payment: session.into(), steps })
    }
}

fn in_words(AuditRecord { event, facts, .. }: &AuditRecord) -> String {
    let state = State::deserialize(&facts["state"]).ok();
    match (event.as_str(), state) {
        ("approval", _) => format!("Approved by {}", person(&facts["by"])),
        ("approval_withdrawn", _) => {
            let name = facts["of"].as_str().unwrap_or_default();
            format!("The approval of {name} was withdrawn, because a token of theirs was revoked")
        }
        ("redated", _) => "Its dates were brought back with the ledger's time".to_owned(),
        ("vote_refused", _) => format!("The vote of {} did not count", person(&facts["by"])),
        ("cancel_asked", _) => format!("{} asked to cancel it", person(&facts["noted"]["by"])),
        ("cleared", _) => match facts["proven_dead"].as_str() {
            Some(dead) => format!("Cleared to sign again, since {dead} can no longer land"),
            None => "The policy was asked once more, and allowed it".to_owned(),
        },
        ("resolved", _) => {
            let resolution = &facts["ruling"];
            let paid = if resolution["paid"] == true { "paid" } else { "not paid" };
            let reason = resolution["reason"].as_str().unwrap_or_default();
            format!("{} ruled it {paid}: {reason}", person(&resolution["by"]))
        }
        ("rate_limited", _) => {
            let why = facts["because"].as_str().unwrap_or_default();
            format!("The agent's next payment was refused: {why}")
        }
        ("rolled_back", _) => {
            "The cluster abandoned its block, so it is under way again".to_owned()
        }
        ("recovered", Some(state)) => {
            format!("Read back from the cluster. {}", standing(&state, facts))
        }
        ("refunded", _) => {
            let refund = facts["refunds"].as_array().and_then(|it| it.last()).unwrap_or(facts);
            let transaction = refund["transaction"].as_str().unwrap_or_default();
            format!("{} linked the refund {transaction}", person(&refund["by"]))
        }
        ("authorized", _) => "The agent authorized it".to_owned(),
        ("withdrawn", _) => "A call that failed took its authorization back".to_owned(),
        ("key_released", _) => "The agent was told, and may use its key again".to_owned(),
        ("answered", _) => match Response::deserialize(&facts["response"]) {
            Ok(response) => answered(&response),
            Err(_) => "The seller answered again, with nothing better".to_owned(),
        },
        ("unanswered", _) => "The seller gave no response".to_owned(),
        ("signed", Some(State::Submitted { attempt })) if attempt.sponsored.is_some() => {
            format!("Signed for the seller to submit, with our signature {}", attempt.signature)
        }
        ("signed", Some(State::Submitted { attempt })) => {
            let sequence = Sequence::deserialize(&facts["sequence"]).ok();
            let deposit = sequence.map(|it| it.deposit()).filter(|deposit| deposit.0 > 0);
            let deposit =
                deposit.map(|it| format!(", with a deposit of {it} for a sequence account"));
            format!("Signed as {}{}", attempt.signature, deposit.unwrap_or_default())
        }
        ("opened", Some(state)) => {
            let and = if state.authorization().is_some() { " and authorized" } else { "" };
            format!("Opened{and}. {}", standing(&state, facts))
        }
        (_, Some(state)) => standing(&state, facts),
        (_, None) => facts.to_string(),
    }
}

fn answered(response @ Response { status, bytes, extent, .. }: &Response) -> String {
    let rest = match extent {
        Extent::Capped => ", which is as much as is stored",
        Extent::Cut => ", and broke off",
        _ => "",
    };
    let verdict = if response.is_good() { "Delivered" } else { "Not delivered" };
    format!("{verdict}: the seller answered {status} with {bytes} bytes{rest}")
}

fn standing(state: &State, facts: &Value) -> String {
    let landed = |Confirmation { slot, cost, .. }: &Confirmation| {
        format!("in slot {slot}, for a fee of {} and rent of {}", cost.fee, cost.rent)
    };
    match state {
        State::PendingApproval { .. } => {
            let approval = Approval::deserialize(&facts["approval"]).unwrap_or_default();
            let signers = approval.signers();
            let rules = approval.needs.requirements.iter();
            let rules = rules.filter_map(|rule| still_needed(rule, &signers));
            format!("Waits for approval{}", rules.collect::<String>())
        }
        State::Scheduled { .. } => match Timestamp::deserialize(&facts["terms"]["execute_at"]) {
            Ok(due) => format!("Waits until {due}"),
            Err(_) => "Waits for its time".to_owned(),
        },
        State::Ready { .. } => "May be signed".to_owned(),
        State::Submitted { attempt: Attempt { doubt: Some(why), .. } } => {
            format!("The cluster cannot decide it, because {why}")
        }
        State::Submitted { attempt: Attempt { route: Some(route), .. } } => {
            format!("Sent through `{}` ({})", route.name, route.endpoint)
        }
        State::Submitted { attempt } => match attempt.sponsored.as_ref().and(attempt.transaction())
        {
            Some(id) => format!("The seller's receipt identifies it as transaction {id}"),
            None => "Waits for the cluster".to_owned(),
        },
        State::Settled { landing, .. } => format!("Paid {}", landed(landing)),
        State::Reverted { landing, error, .. } => {
            format!("Failed {}: {}", landed(landing), error.message)
        }
        State::Failed { error } => format!("Failed with nothing paid: {}", error.message),
        State::Expired => "Expired with nothing paid".to_owned(),
        State::Cancelled => "Cancelled with nothing paid".to_owned(),
        State::Rejected { by, reason, .. } => {
            format!("Rejected by {by}: {}", reason.as_deref().unwrap_or("no reason given"))
        }
        other => other.status().to_string(),
    }
}

fn still_needed(rule: &Requirement, signers: &[Approver]) -> Option<String> {
    let missing = Some(rule.missing(signers)).filter(|&missing| missing > 0)?;
    let others = rule.approvers.iter().filter(|person| !signers.contains(person));
    let who = match Vec::from_iter(others.map(Approver::as_str)).as_slice() {
        [] => "the operator".to_owned(),
        names => format!("{missing} of {}", names.join(", ")),
    };
    Some(format!("; {} needs {who}, because {}", rule.rule, rule.reason))
}

fn person(actor: &Value) -> String {
    Actor::deserialize(actor).map_or_else(|_| actor.to_string(), |actor| actor.to_string())
}
