//! Trying a transfer on a node before it is signed.

use errors_core::{ErrorCode, Result, ToolChainError};
use serde_json::Value;
use solana_client::rpc_config::RpcSimulateTransactionConfig;
use solana_sdk::instruction::Instruction;
use solana_sdk::transaction::TransactionError;

use crate::quote::quote_on;
use crate::rpc::{Fault, Node};
use crate::{Cluster, Quote, Unsigned, execution, transaction};

impl Cluster {
    /// Checks the quote's funds, builds its transaction and simulates it without a signature.
    ///
    /// `memo` is public, and is what keeps two equal payments from being one transaction, so it
    /// must be unique to the payment: 1 to 64 ASCII characters.
    pub async fn prepare(&self, quote: &Quote, memo: &str) -> Result<Unsigned> {
        quote.check_funds()?;
        let instructions = transaction::instructions(quote, memo)?;
        self.ask(|node| prepare_on(node, quote, &instructions)).await?
    }
}

/// The outer failure is the node's, and another may be asked. The inner one is a refusal.
async fn prepare_on(
    node: &Node,
    quote: &Quote,
    instructions: &[Instruction],
) -> Result<Result<Unsigned>, Fault> {
    let config = RpcSimulateTransactionConfig {
        commitment: Some(node.client.commitment()),
        ..RpcSimulateTransactionConfig::default()
    };
    // The first blockhash may be a shared one that has gone stale, which is not the node's fault.
    for _ in 0..2 {
        let blockhash = node.blockhash().await?;
        let unsigned = Unsigned::new(quote, instructions, blockhash);
        let trial =
            node.client.simulate_transaction_with_config(&unsigned.transaction, config.clone());
        let trial = trial.await?.value;
        match trial.err.map(TransactionError::from) {
            // Another process has sent this very message. Signing it again gives the same
            // transaction, whereas an error would claim that the payment was not made.
            None | Some(TransactionError::AlreadyProcessed) => return Ok(Ok(unsigned)),
            Some(TransactionError::BlockhashNotFound) => node.forget_blockhash(&blockhash).await,
            Some(error) => {
                let failure = shortfall(node, quote).await;
                return Ok(Err(failure.unwrap_or_else(|| failed(&error, trial.logs))));
            }
        }
    }
    Err(Fault::Lagging)
}

/// The error for a payer whose funds have gone since the quote. A program's error code has no
/// amounts in it, so the balances are read again.
async fn shortfall(node: &Node, quote: &Quote) -> Option<ToolChainError> {
    let fresh = quote_on(node, quote.payer, &quote.transfer).await.ok()?.ok()?;
    Quote { price: quote.price, ..fresh }.check_funds().err()
}

fn failed(error: &TransactionError, logs: Option<Vec<String>>) -> ToolChainError {
    let reason = execution::reason(error);
    ToolChainError::new(ErrorCode::TransactionFailed, format!("The transfer failed in simulation: {reason}"))
        .with_detail("reason", reason)
        .with_detail("logs", execution::log_tail(logs))
        .with_detail("tx_signature", Value::Null)
        .with_hint("Nothing was signed or sent. Read `reason` and `logs`, and fix the cause before paying again.")
}
