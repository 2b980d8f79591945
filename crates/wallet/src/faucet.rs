//! Asking a test network's faucet for SOL.

use std::time::Duration;

use errors_core::{Effect, ErrorCode, Fix, Result, ToolChainError};
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::Signature;
use tokio::time::{sleep, timeout};

use crate::rpc::{Node, RequestFailure, no_endpoint};
use crate::token::sol;
use crate::{Cluster, Level};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// About as long as the faucet's blockhash lives.
const CONFIRMATION_TIME: Duration = Duration::from_secs(90);
/// For the node that reads the balance to catch up with the one that confirmed.
const CATCH_UP_TIME: Duration = Duration::from_secs(3);

impl Cluster {
    /// Asks the faucet for `lamports`, and waits until `to` has them at `confirmed`.
    ///
    /// An error that is about the faucet, and not about reaching a node, has the detail `faucet`.
    pub async fn airdrop(&self, to: Pubkey, lamports: u64) -> Result<Signature> {
        let before = self.balances(to, &[]).await?.lamports;
        let signature = self.request_airdrop(to, lamports).await?;
        let about_it =
            |error: ToolChainError| error.with_detail("tx_signature", signature.to_string());

        let confirmed = timeout(CONFIRMATION_TIME, self.failure_once_confirmed(signature)).await;
        let failure = confirmed.map_err(|_| {
            let seconds = CONFIRMATION_TIME.as_secs();
            let message = format!("The airdrop {signature} was not confirmed in {seconds} s");
            about_it(unknown(ToolChainError::new(ErrorCode::Timeout, message)))
        })?;
        let reason = match failure {
            Some(reason) => reason,
            // A faucet answers a request over its cap with a transaction that holds only a memo.
            None => match timeout(CATCH_UP_TIME, self.holds_more(to, before)).await {
                Ok(()) => return Ok(signature),
                Err(_) => "it was confirmed, but the balance has not grown".to_owned(),
            },
        };
        let message = format!("The airdrop of {} brought nothing: {reason}", sol(lamports));
        let error = ToolChainError::new(ErrorCode::TransactionFailed, message)
            .with_detail("reason", reason)
            .with_detail("logs", Value::Array(Vec::new()));
        Err(about_it(refused(error, to)))
    }

    /// Each request is a new transfer, so a node is asked only once the one before has said no.
    async fn request_airdrop(&self, to: Pubkey, lamports: u64) -> Result<Signature> {
        let mut refusal = None;
        let mut unreachable = None;
        for node in self.nodes.iter() {
            if let Err(fault) = node.recent_genesis().await {
                unreachable.get_or_insert(node.error(fault));
                continue;
            }
            let fault = match request_on(node, to, lamports).await {
                Ok(signature) => return Ok(signature),
                Err(fault) => fault,
            };
            let verdict = match &fault {
                RequestFailure::RateLimited { .. } => "has reached its limit for now",
                RequestFailure::Rpc { .. } => "refused",
                RequestFailure::Http(status, _) if status.is_client_error() => "refused",
                _ => return Err(unknown(node.error(fault))),
            };
            let mut error = node.error(fault);
            error.message = format!("The faucet {verdict}: {}", error.message);
            refusal.get_or_insert(refused(error, to));
        }
        Err(refusal.or(unreachable).unwrap_or_else(no_endpoint))
    }

    async fn failure_once_confirmed(&self, signature: Signature) -> Option<String> {
        loop {
            let status = self.statuses(&[signature]).await.ok().and_then(|mut it| it.pop()?);
            match status {
                Some(status) if status.level >= Level::Confirmed => return status.error,
                _ => sleep(POLL_INTERVAL).await,
            }
        }
    }

    async fn holds_more(&self, owner: Pubkey, than: u64) {
        while !self.balances(owner, &[]).await.is_ok_and(|now| now.lamports > than) {
            sleep(POLL_INTERVAL).await;
        }
    }
}

async fn request_on(node: &Node, to: Pubkey, lamports: u64) -> Result<Signature, RequestFailure> {
    let params = json!([to.to_string(), lamports, node.client.commitment()]);
    let signature: String = node.client.send(RpcRequest::RequestAirdrop, params).await?;
    signature.parse().map_err(|_| RequestFailure::Malformed)
}

fn refused(error: ToolChainError, to: Pubkey) -> ToolChainError {
    error.with_detail("faucet", "refused").with_extension(Fix::Hint).with_hint(format!(
        "Try again later or with another amount, or send SOL to {to} from elsewhere. Devnet and \
         testnet also have a faucet at https://faucet.solana.com."
    ))
}

fn unknown(error: ToolChainError) -> ToolChainError {
    error
        .with_detail("faucet", "undecided")
        .with_extension(Fix::Hint)
        .with_effect(Effect::Unknown)
        .with_hint("The SOL may still arrive. Look at the balance before you ask again.")
}
