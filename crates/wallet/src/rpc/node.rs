//! One endpoint in use: its client, whether it can be trusted, and what it said lately.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use errors_core::ToolChainError;
use serde_json::json;
use solana_client::nonblocking::rpc_client::RpcClient;
use solana_client::rpc_client::RpcClientConfig;
use solana_client::rpc_request::RpcRequest;
use solana_client::rpc_response::{Response, RpcBlockhash};
use solana_commitment_config::CommitmentConfig;
use solana_sdk::hash::Hash;
use tokio::sync::Mutex;

use super::cache::Cached;
use super::endpoint::Timed;
use super::{Endpoint, Fault, Via};
use crate::{Network, fees};

/// Small beside a blockhash's life even on a local node with 20 ms slots, where that is 3 s.
const BLOCKHASH_LIFETIME: Duration = Duration::from_millis(250);
const PRICE_LIFETIME: Duration = Duration::from_secs(10);
const RENT_LIFETIME: Duration = Duration::from_secs(60);

pub(crate) struct Node {
    pub(crate) via: Via,
    /// Reads at `confirmed` whatever settles a payment: finalized balances and blockhashes are old.
    pub(crate) client: RpcClient,
    timeout: Duration,
    serves: Cached<Network>,
    blockhash: Cached<Blockhash>,
    price: Cached<u64>,
    rent_by_size: Mutex<BTreeMap<usize, Arc<Cached<u64>>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Blockhash {
    pub(crate) hash: Hash,
    pub(crate) last_valid_block_height: u64,
    pub(crate) slot: u64,
}

impl Node {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        let config = RpcClientConfig::with_commitment(CommitmentConfig::confirmed());
        Self {
            via: endpoint.via.clone(),
            timeout: endpoint.timeout,
            client: RpcClient::new_sender(Timed(endpoint), config),
            serves: Cached::new(Duration::MAX),
            blockhash: Cached::new(BLOCKHASH_LIFETIME),
            price: Cached::new(PRICE_LIFETIME),
            rent_by_size: Mutex::default(),
        }
    }

    /// Succeeds if the node's genesis hash is that of `expected`. The node answers this only once.
    pub(crate) async fn check_serves(&self, expected: Network) -> Result<(), Fault> {
        let identify = async {
            let found = Network::with_genesis(&self.client.get_genesis_hash().await?);
            if found.genesis() != expected.genesis() {
                tracing::warn!(
                    rpc_name = self.via.name, rpc_endpoint = self.via.endpoint, %expected, %found,
                    "an RPC endpoint serves another network and will not be used"
                );
            }
            Ok(found)
        };
        let found = self.serves.get(identify).await?;
        if found.genesis() == expected.genesis() {
            Ok(())
        } else {
            Err(Fault::WrongNetwork { expected, found })
        }
    }

    pub(crate) async fn blockhash(&self) -> Result<Blockhash, Fault> {
        // The client's own method drops the slot, which the proof of expiry needs.
        let fetch = async {
            let params = json!([self.client.commitment()]);
            let Response::<RpcBlockhash> { context, value } =
                self.client.send(RpcRequest::GetLatestBlockhash, params).await?;
            Ok(Blockhash {
                hash: value.blockhash.parse().map_err(|_| Fault::Malformed)?,
                last_valid_block_height: value.last_valid_block_height,
                slot: context.slot,
            })
        };
        self.blockhash.get(fetch).await
    }

    pub(crate) async fn forget_blockhash(&self, stale: &Blockhash) {
        self.blockhash.forget(stale).await;
    }

    /// The priority price to offer, in micro-lamports for a compute unit.
    pub(crate) async fn priority_price(&self) -> Result<u64, Fault> {
        let fetch = async {
            match self.client.get_recent_prioritization_fees(&[]).await.map_err(Fault::from) {
                Ok(recent) => Ok(fees::price(recent.iter().map(|fee| fee.prioritization_fee))),
                // Not every node offers the method, and a payment is valid without a price.
                Err(Fault::Rpc { .. }) => Ok(0),
                Err(fault) => Err(fault),
            }
        };
        self.price.get(fetch).await
    }

    /// The least that an account with `size` bytes of data may hold, unless it holds nothing.
    pub(crate) async fn rent_minimum(&self, size: usize) -> Result<u64, Fault> {
        let new = || Arc::new(Cached::new(RENT_LIFETIME));
        let cached = Arc::clone(self.rent_by_size.lock().await.entry(size).or_insert_with(new));
        cached
            .get(async { Ok(self.client.get_minimum_balance_for_rent_exemption(size).await?) })
            .await
    }

    /// Logs why the next node is being asked, and keeps the cause in case none answers.
    pub(crate) fn passed_over(&self, fault: Fault) -> (&Self, Fault) {
        let Via { name, endpoint } = &self.via;
        tracing::debug!(rpc_name = name, rpc_endpoint = endpoint, "an RPC endpoint {fault}");
        (self, fault)
    }

    pub(crate) fn error(&self, fault: Fault) -> ToolChainError {
        fault.into_error(&self.via, self.timeout)
    }
}
