//! Trying a transfer on a node before it is signed.

use std::time::Duration;

use errors_core::{ErrorCode, Result, ToolChainError};
use serde_json::Value;
use solana_client::rpc_config::RpcSimulateTransactionConfig;
use solana_sdk::instruction::Instruction;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::TransactionError;

use crate::quote::quote_on;
use crate::rpc::{Blockhash, Node, RequestFailure};
use crate::{Cluster, Quote, Unsigned, execution, transaction};

/// A blockhash that is this many slots older than another endpoint's has lost much of its life.
const STALE_SLOTS: u64 = 32;
/// The pause before each simulation. Behind a load balancer, the node that simulates may be a few
/// slots behind the one that gave the blockhash.
const PAUSES_MS: [u64; 5] = [0, 0, 200, 400, 800];

impl Cluster {
    /// As [`Self::ask`], of the nodes that are not far behind another.
    pub(crate) async fn ask_current<'a, T, F>(
        &'a self,
        question: impl Fn(&'a Node) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, RequestFailure>>,
    {
        let others =
            if self.nodes.len() > 1 { self.ask_all(Node::blockhash).await? } else { vec![] };
        let (others, question) = (&others, &question);
        self.ask(|node| async move {
            if !others.is_empty() {
                let ours = node.blockhash().await?;
                let is_ahead = |it: &Blockhash| {
                    it.genesis == ours.genesis && it.slot > ours.slot.saturating_add(STALE_SLOTS)
                };
                if others.iter().any(is_ahead) {
                    return Err(RequestFailure::Lagging);
                }
            }
            question(node).await
        })
        .await
    }
    /// Checks the quote's funds, builds its transaction and simulates it without a signature.
    ///
    /// `memo` is public, and is what keeps two equal payments from being one transaction, so it
    /// must be unique to the payment: 1 to 64 ASCII characters.
    pub async fn prepare(&self, quote: &Quote, memo: &str) -> Result<Unsigned> {
        quote.check_funds()?;
        let instructions = transaction::instructions(quote, memo)?;
        self.ask_current(|node| prepare_on(node, quote, &instructions)).await?
    }
}

/// The outer failure is the node's, and another may be asked. The inner one is a refusal.
async fn prepare_on(
    node: &Node,
    quote: &Quote,
    instructions: &[Instruction],
) -> Result<Result<Unsigned>, RequestFailure> {
    let build = |blockhash| Ok(Unsigned::new(quote, instructions, blockhash));
    Ok(match simulate(node, build).await? {
        // Another process has sent this very message. Signing it again gives the same
        // transaction, whereas an error would claim that the payment was not made.
        Ok(Trial { error: None | Some(TransactionError::AlreadyProcessed), unsigned, .. }) => {
            Ok(unsigned)
        }
        Ok(Trial { error: Some(error), logs, .. }) => {
            let shortfall = requote(node, quote).await.and_then(|fresh| fresh.check_funds().err());
            Err(shortfall.unwrap_or_else(|| failed(&error, logs)))
        }
        Err(error) => Err(error),
    })
}

/// A transaction, and how its simulation went.
pub(crate) struct Trial {
    pub(crate) unsigned: Unsigned,
    pub(crate) error: Option<TransactionError>,
    pub(crate) logs: Option<Vec<String>>,
    pub(crate) units: Option<u64>,
}

/// Simulates what `build` makes of a live blockhash. The inner failure is that of `build`.
pub(crate) async fn simulate(
    node: &Node,
    build: impl Fn(Blockhash) -> Result<Unsigned>,
) -> Result<Result<Trial>, RequestFailure> {
    let config = RpcSimulateTransactionConfig {
        commitment: Some(node.client.commitment()),
        ..RpcSimulateTransactionConfig::default()
    };
    // The first blockhash may be a shared one that has gone stale, which is not the node's fault.
    for pause in PAUSES_MS {
        if pause > 0 {
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
        let blockhash = node.blockhash().await?;
        let unsigned = match build(blockhash) {
            Ok(unsigned) => unsigned,
            Err(error) => return Ok(Err(error)),
        };
        let transaction = unsigned.transaction(Signature::default());
        let reply = node.client.simulate_transaction_with_config(&transaction, config.clone());
        let reply = reply.await?.value;
        let error = reply.err.map(TransactionError::from);
        if error != Some(TransactionError::BlockhashNotFound) {
            let (logs, units) = (reply.logs, reply.units_consumed);
            return Ok(Ok(Trial { unsigned, error, logs, units }));
        }
        node.forget_blockhash(&blockhash).await;
    }
    Err(RequestFailure::Lagging)
}

/// The quote with today's balances, to tell whether the funds have gone since. A program's error
/// code has no amounts in it.
pub(crate) async fn requote(node: &Node, quote: &Quote) -> Option<Quote> {
    let fresh = quote_on(node, quote.payer, &quote.transfer, quote.max_price).await.ok()?.ok()?;
    Some(Quote { price: quote.price, ..fresh })
}

pub(crate) fn failed(error: &TransactionError, logs: Option<Vec<String>>) -> ToolChainError {
    let reason = execution::reason(error);
    ToolChainError::new(ErrorCode::TransactionFailed, format!("The transfer failed in simulation: {reason}"))
        .with_detail("reason", reason)
        .with_detail("logs", execution::log_tail(logs))
        .with_detail("tx_signature", Value::Null)
        .with_hint("Nothing was signed or sent. Read `reason` and `logs`, and fix the cause before paying again.")
}
