//! What a node reports about running a transaction, made short and readable.

use errors_core::excerpt;
use serde::Deserialize;
use serde_json::Value;
use solana_client::rpc_response::UiTransactionError;
use solana_sdk::instruction::InstructionError;
use solana_sdk::transaction::TransactionError;

const MAX_LOG_LINES: usize = 20;
const MAX_LINE_CHARS: usize = 200;

/// The last lines of a transaction's log, where the cause of a failure is.
pub(crate) fn log_tail(logs: Option<Vec<String>>) -> Vec<String> {
    let logs = logs.unwrap_or_default();
    let skipped = logs.len().saturating_sub(MAX_LOG_LINES);
    logs.iter().skip(skipped).map(|line| excerpt(line, MAX_LINE_CHARS).into_owned()).collect()
}

/// An error as a node wrote it. One that is newer than our libraries is still an error.
pub(crate) fn reason_from_json(error: &Value) -> String {
    match UiTransactionError::deserialize(error) {
        Ok(error) => reason(&error.into()),
        Err(_) => excerpt(&error.to_string(), MAX_LINE_CHARS).into_owned(),
    }
}

pub(crate) fn reason(error: &TransactionError) -> String {
    let TransactionError::InstructionError(index, InstructionError::Custom(code)) = error else {
        return error.to_string();
    };
    // These are what the numbers mean to the two kinds of program that a payment calls.
    match code {
        1 => "The paying account had insufficient funds".to_owned(),
        17 => "A token account is frozen".to_owned(),
        18 => "The token has another number of decimals".to_owned(),
        _ => format!("The program of instruction {index} refused it, with its code {code}"),
    }
}
