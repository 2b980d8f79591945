//! Trying a transfer on a node before it is signed.

use errors_core::{ErrorCode, Result, ToolChainError};
use serde_json::Value;
use solana_client::rpc_config::RpcSimulateTransactionConfig;
use solana_client::rpc_response::Response;
use solana_sdk::signature::Signature;
use solana_sdk::transaction::TransactionError;

use crate::accounts::Accounts;
use crate::quote::quote_on;
use crate::rpc::{Age, Blockhash, Node, PAUSES_FOR_LAG, RequestFailure};
use crate::sequence::Position;
use crate::{Cluster, Quote, SequenceMoved, Unsigned, execution};

/// A blockhash that is this many slots older than another endpoint's has lost much of its life.
const STALE_SLOTS: u64 = 32;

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
    /// Checks the quote's funds, builds its transaction and simulates it without a signature. If
    /// its sequence accounts are not as the quote says, the error has [`SequenceMoved`].
    ///
    /// `memo` is public, and is what keeps two equal payments from being one transaction, so it
    /// must be unique to the payment: 1 to 64 ASCII characters. If the transfer has a memo of its own,
    /// this one has at most 32, and is carried as the transaction's [label](crate::Landed::label).
    pub async fn prepare(&self, quote: &Quote, memo: &str) -> Result<Unsigned> {
        quote.check_funds()?;
        self.ask_current(|node| prepare_on(node, quote.clone(), memo)).await?
    }
}

/// The outer failure is the node's, and another may be asked. The inner one is a refusal.
async fn prepare_on(
    node: &Node,
    mut quote: Quote,
    memo: &str,
) -> Result<Result<Unsigned>, RequestFailure> {
    let mut may_correct = true;
    loop {
        let build = |blockhash| Unsigned::transfer(&quote, memo, blockhash);
        let (error, logs) = match simulate(node, Age::Newest, quote.sequence_slot, build).await? {
            // Another process has sent this very message. Signing it again gives the same
            // transaction, whereas an error would claim that the payment was not made.
            Ok(Trial {
                error: None | Some(TransactionError::AlreadyProcessed), unsigned, ..
            }) => {
                return Ok(Ok(unsigned));
            }
            Ok(Trial { error: Some(error), logs, .. }) => (error, logs),
            Err(error) => return Ok(Err(error)),
        };
        if let Some(sequence) = &mut quote.sequence {
            let addresses = sequence.addresses(&quote.payer);
            let both = Vec::from_iter(addresses.both());
            let accounts = Accounts::read_since(node, &both, quote.sequence_slot).await?;
            if addresses.position(&accounts) != Position::Before {
                return Ok(Err(SequenceMoved.into()));
            }
            // Anyone can add to an account, and it can be closed only by taking all that it has.
            if let Some((closes, address)) = sequence.closes.as_mut().zip(addresses.closes)
                && closes.lamports != accounts.lamports(&address)
                && std::mem::take(&mut may_correct)
            {
                closes.lamports = accounts.lamports(&address);
                continue;
            }
        }
        let shortfall = requote(node, &quote).await.and_then(|fresh| fresh.check_funds().err());
        return Ok(Err(shortfall.unwrap_or_else(|| failed(&error, logs))));
    }
}

/// A transaction, and how its simulation went.
pub(crate) struct Trial {
    pub(crate) unsigned: Unsigned,
    pub(crate) error: Option<TransactionError>,
    pub(crate) logs: Option<Vec<String>>,
    pub(crate) units: Option<u64>,
}

/// Simulates what `build` makes of a live blockhash. It is not believed to fail on a node that has
/// yet to reach `slot`. The inner failure is that of `build`.
pub(crate) async fn simulate(
    node: &Node,
    age: Age,
    slot: u64,
    build: impl Fn(Blockhash) -> Result<Unsigned>,
) -> Result<Result<Trial>, RequestFailure> {
    let config = RpcSimulateTransactionConfig {
        commitment: Some(node.client.commitment()),
        ..RpcSimulateTransactionConfig::default()
    };
    // The first blockhash may be a shared one that has gone stale, which is not the node's fault.
    for pause in PAUSES_FOR_LAG {
        let blockhash = node.blockhash_of(age).await?;
        let unsigned = match build(blockhash) {
            Ok(unsigned) => unsigned,
            Err(error) => return Ok(Err(error)),
        };
        let transaction = unsigned.transaction(Signature::default());
        let reply = node.client.simulate_transaction_with_config(&transaction, config.clone());
        let Response { context, value: reply } = reply.await?;
        match reply.err.map(TransactionError::from) {
            Some(TransactionError::BlockhashNotFound) => node.forget_blockhash(&blockhash).await,
            Some(_) if context.slot < slot => {}
            error => {
                let (logs, units) = (reply.logs, reply.units_consumed);
                return Ok(Ok(Trial { unsigned, error, logs, units }));
            }
        }
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
    }
    Err(RequestFailure::Lagging)
}

/// The quote with today's balances, to tell whether the funds have gone since. A program's error
/// code has no amounts in it.
pub(crate) async fn requote(node: &Node, quote: &Quote) -> Option<Quote> {
    let fresh = quote_on(node, quote.paid_by(), &quote.transfer).await.ok()?.ok()?;
    let Quote { price, deposit, sponsor, most_units, .. } = *quote;
    Some(Quote { price, deposit, sponsor, most_units, ..fresh })
}

pub(crate) fn failed(error: &TransactionError, logs: Option<Vec<String>>) -> ToolChainError {
    let reason = execution::reason(error);
    ToolChainError::new(ErrorCode::TransactionFailed, format!("The transfer failed in simulation: {reason}"))
        .with_detail("reason", reason)
        .with_detail("logs", execution::log_tail(logs))
        .with_detail("tx_signature", Value::Null)
        .with_hint("Nothing was signed or sent. Read `reason` and `logs`, and fix the cause before paying again.")
}
