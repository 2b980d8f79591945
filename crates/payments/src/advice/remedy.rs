//! The next step for one payment.

use errors_core::{ErrorCode, ToolChainError};
use ledger::{Session, State};

use super::fix;

/// What can be done about a purchase that was paid and not delivered.
pub const UNDELIVERED: &str = "Only the seller can deliver or refund.";

/// What the operator should do about a payment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remedy {
    /// In sentences, with names in backticks. If there are commands, it leads up to them.
    pub advice: String,
    /// The arguments of each `bursar` command to run.
    pub commands: Vec<String>,
    /// Whether they must be run in another project.
    pub is_elsewhere: bool,
}

impl Remedy {
    /// `is_governed` says whether this project may sign for it.
    pub fn of(session: &Session, is_governed: bool) -> Self {
        if let Some(why) = session.state.doubt() {
            return in_doubt(session, why);
        }
        let again = match session.may_be_retried() {
            true => "Then have the agent repeat its call, with the same key.",
            false => "Then the agent can pay again, under a new key.",
        };
        match &session.state {
            State::Failed { error } | State::Reverted { error, .. } => {
                Self::new(format!("{} {again}", after_failure(error)), [])
            }
            State::Expired if session.approval_timed_out() => {
                Self::new(format!("Make sure that an approver is at hand. {again}"), [])
            }
            State::Expired if !session.terms.kind.runs_unattended() => Self::new(
                format!(
                    "A purchase is made only by a call, so an agent must call again once it is approved. {again}"
                ),
                [],
            ),
            State::Expired => {
                let advice = "A payment goes out only if its agent has authorized it, a server runs, nothing is frozen and \
                              `bursar doctor` finds no fault. See which was lacking.";
                Self::new(format!("{advice} {again}"), [])
            }
            _ if session.is_undelivered() => Self::new(
                format!(
                    "The agent can repeat its call with the same key, which asks again and pays nothing more. \
                         {UNDELIVERED} Send them the transaction, and link any refund with:"
                ),
                [format!("payments refunded {} --tx SIGNATURE", session.id)],
            ),
            state if !state.is_live() => Self::new("There is nothing to do.", []),
            _ if !session.terms.kind.runs_unattended() => Self::new(
                "The seller can take it until it expires. Either end is recorded while any server runs, or with:",
                ["reconcile".to_owned()],
            ),
            _ if is_governed => {
                Self::new("It ends while any server runs, or with:", ["reconcile".to_owned()])
            }
            _ => Self {
                is_elsewhere: true,
                ..Self::new(
                    "Another project opened it, and only that one can sign. Run there:",
                    ["reconcile".to_owned()],
                )
            },
        }
    }

    fn new<const N: usize>(advice: impl Into<String>, commands: [String; N]) -> Self {
        Self { advice: advice.into(), commands: commands.into(), is_elsewhere: false }
    }
}

/// A stored error has only its code to go by.
fn after_failure(error: &ToolChainError) -> &str {
    match error.code {
        ErrorCode::PolicyViolation => "If it should go out, change the rule that refused it.",
        ErrorCode::InsufficientBalance => {
            "Add what is missing to the wallet, or with a treasury to its balance or its allowance."
        }
        ErrorCode::TransactionFailed => {
            "Add funds if they ran short, or have the issuer thaw an account that is frozen."
        }
        _ => fix(error),
    }
}

fn in_doubt(session: &Session, why: &str) -> Remedy {
    let resolve =
        |resolution| format!("payments resolve {} {resolution} --reason TEXT", session.id);
    if session.sequence.is_some() && session.state.attempt().is_some_and(|it| !it.was_rolled_back) {
        let advice = format!(
            "It stays held, because {why}. Run the first of these. If it is still held, \
             search the wallet's transactions for the memo {}, since another copy of \
             the ledger may have signed it again. Then record what you found \
             (`--not-paid` lets the agent pay again):",
            session.id
        );
        return Remedy::new(
            advice,
            ["ledger recover".to_owned(), resolve("--paid"), resolve("--not-paid")],
        );
    }
    let search = match session.state.attempt().and_then(|it| it.sponsored.as_ref()) {
        Some(it) => format!("Search the transactions of {} for that signature", it.account),
        None => "Look its signature up".to_owned(),
    };
    let advice = format!(
        "It stays held, because {why}. {search} on a node that has the \
         full history, then record what you found (`--not-paid` lets the agent pay again):"
    );
    Remedy::new(advice, [resolve("--paid"), resolve("--not-paid")])
}
