//! What a payment tool's result means for the steps that follow it.

use chain_exec::Completion;
use errors_core::{Effect, ErrorCode, ToolChainError};
use ledger::Status;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::Operation;

/// What the caller of a run is shown of the payment that it waits for.
const SHOWN: [&str; 8] = [
    "status",
    "session_id",
    "batch_id",
    "amount",
    "recipient",
    "execute_at",
    "approval_token",
    "approval_url",
];

pub(super) fn of(operation: Operation, result: &Value) -> Completion {
    let payment = match operation {
        Operation::Pay | Operation::PayBatch | Operation::Authorize | Operation::Initialize => {
            result
        }
        // Once it has the content, it does not matter that the cluster has yet to confirm.
        Operation::Fetch if result.get("status").is_some() => &result["payment"],
        _ => return Completion::Done,
    };
    let is_waiting = match Status::deserialize(&payment["status"]) {
        Ok(Status::PendingApproval) => true,
        Ok(Status::Scheduled | Status::Ready | Status::Submitted) => {
            operation != Operation::Initialize
        }
        _ => false,
    };
    if is_waiting {
        let shown =
            SHOWN.iter().filter_map(|&name| Some((name.to_owned(), payment.get(name)?.clone())));
        let id = payment.get("session_id").or(payment.get("batch_id")).cloned();
        return Completion::Waiting(
            shown.chain(id.map(|id| ("waits_for".to_owned(), id))).collect(),
        );
    }
    match operation {
        Operation::PayBatch => unpaid_rows(payment).map_or(Completion::Done, Completion::Failed),
        _ => Completion::Done,
    }
}

/// The rows that the call asked to skip do not count.
fn unpaid_rows(batch: &Value) -> Option<ToolChainError> {
    let count = |name: &str| batch["counts"][name].as_u64().unwrap_or(0);
    let unpaid = count("rows").saturating_sub(count("settled") + count("skipped"));
    if unpaid == 0 || batch["dry_run"] == true {
        return None;
    }
    let message = format!("{unpaid} of the batch's {} rows were not paid", count("rows"));
    Some(
        ToolChainError::new(ErrorCode::ToolChainFailed, message)
            .with_cause("BATCH_UNPAID", format!("the batch is {}", batch["status"].as_str()?))
            .with_effect(if count("settled") > 0 { Effect::Applied } else { Effect::None })
            .with_detail("batch_id", batch["batch_id"].clone())
            .with_detail("attention", batch["attention"].clone())
            .with_hint(
                "Read details.attention. The same key tries the rows that failed or expired again.",
            ),
    )
}
