//! One endpoint in use: its client, whether it can be trusted, and what it said lately.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use errors_core::ToolChainError;
use resilience::BreakerState;
use serde_json::json;
use solana_client::nonblocking::rpc_client::RpcClient;
use solana_client::rpc_client::RpcClientConfig;
use solana_client::rpc_request::{MAX_MULTIPLE_ACCOUNTS, RpcRequest};
use solana_client::rpc_response::{Response, RpcBlockhash};
use solana_commitment_config::CommitmentConfig;
use solana_sdk::hash::Hash;
use solana_sdk::pubkey::Pubkey;
use tokio::sync::Mutex;

use super::breaker::EndpointBreaker;
use super::cache::{Cached, Generation};
use super::endpoint::Timed;
use super::shared_read::SharedRead;
use super::summary::Summaries;
use super::{Endpoint, RequestFailure, Via};
use crate::associated::KnownAssociated;
use crate::{Network, Status, fees};
use solana_sdk::account::Account;

/// Small beside a blockhash's life even on a local node with 20 ms slots, where that is 3 s.
const BLOCKHASH_LIFETIME: Duration = Duration::from_millis(250);
/// A blockhash is recent while it has used no more of its 150 slots than this, or of its time.
const RECENT_SLOTS: u64 = 15;
const RECENT_TIME: Duration = Duration::from_secs(2);
const GENESIS_LIFETIME: Duration = Duration::from_secs(5);
const PRICE_LIFETIME: Duration = Duration::from_secs(10);
/// Past this many sets of accounts, the kept prices are dropped.
const MOST_PRICES: usize = 1024;
const RENT_LIFETIME: Duration = Duration::from_secs(10);

/// The pause after each answer from a node that is behind. Behind a load balancer, one node may be
/// a few slots short of what another has just said.
pub(crate) const PAUSES_FOR_LAG: [Duration; 5] = [
    Duration::ZERO,
    Duration::from_millis(200),
    Duration::from_millis(400),
    Duration::from_millis(800),
    Duration::ZERO,
];

pub(crate) struct Node {
    pub(crate) via: Via,
    /// Reads at `confirmed` whatever settles a payment: finalized balances and blockhashes are old.
    pub(crate) client: RpcClient,
    pub(super) breaker: EndpointBreaker,
    pub(super) summaries: Summaries,
    /// For each of our token accounts, where a listing of its history ran out of pages.
    pub(crate) bookmarks: std::sync::Mutex<BTreeMap<Pubkey, Status>>,
    pub(crate) associated: KnownAssociated,
    pub(crate) network: Network,
    /// How many accounts one request may name. It falls when the endpoint refuses as many.
    pub(crate) accounts_at_once: AtomicUsize,
    pub(crate) quoted_accounts: SharedRead<Result<AccountsAtSlot, RequestFailure>>,
    timeout: Duration,
    generation: Generation,
    genesis: Cached<Hash>,
    /// What tells a change of cluster from a mere second reading.
    last_genesis: std::sync::Mutex<Option<Hash>>,
    blockhash: Cached<Blockhash>,
    finalized_blockhash: Cached<Blockhash>,
    price_by_accounts: Mutex<BTreeMap<Vec<Pubkey>, Arc<Cached<u64>>>>,
    rent_by_size: Mutex<BTreeMap<usize, Arc<Cached<u64>>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Blockhash {
    pub(crate) hash: Hash,
    pub(crate) last_valid_block_height: u64,
    pub(crate) slot: u64,
    pub(crate) genesis: Hash,
}

type AccountsAtSlot = (Arc<BTreeMap<Pubkey, Account>>, u64);

/// Which block's hash a transaction is signed with.
#[derive(Clone, Copy)]
pub(crate) enum Age {
    Newest,
    /// One that was the newest shortly before this slot, which the node has just named.
    RecentAt(u64),
    Finalized,
}

impl Node {
    pub(crate) fn new(endpoint: Endpoint, network: Network) -> Self {
        let config = RpcClientConfig::with_commitment(CommitmentConfig::confirmed());
        let generation = Generation::default();
        Self {
            via: endpoint.via.clone(),
            breaker: EndpointBreaker::new(endpoint.via.clone()),
            timeout: endpoint.timeout,
            client: RpcClient::new_sender(Timed::new(endpoint, generation.clone()), config),
            summaries: Summaries::default(),
            bookmarks: std::sync::Mutex::default(),
            associated: KnownAssociated::default(),
            quoted_accounts: SharedRead::default(),
            network,
            genesis: Cached::new(GENESIS_LIFETIME, &generation),
            last_genesis: std::sync::Mutex::default(),
            blockhash: Cached::new(BLOCKHASH_LIFETIME, &generation),
            finalized_blockhash: Cached::new(BLOCKHASH_LIFETIME, &generation),
            accounts_at_once: AtomicUsize::new(MAX_MULTIPLE_ACCOUNTS),
            price_by_accounts: Mutex::default(),
            rent_by_size: Mutex::default(),
            generation,
        }
    }

    pub(crate) fn breaker_state(&self) -> BreakerState {
        self.breaker.state()
    }

    /// The genesis hash of some seconds ago at most, which must be that of the configured network.
    pub(crate) async fn recent_genesis(&self) -> Result<Hash, RequestFailure> {
        let genesis = self.genesis.get(self.read_genesis()).await?;
        self.check_network(&genesis).map(|()| genesis)
    }

    pub(crate) fn check_network(&self, genesis: &Hash) -> Result<(), RequestFailure> {
        let expected = self.network;
        expected.check(genesis).map_err(|found| RequestFailure::WrongNetwork { expected, found })
    }

    /// The genesis hash now, which must be that of the configured network.
    pub(crate) async fn checked_genesis(&self) -> Result<Hash, RequestFailure> {
        let genesis = self.read_genesis().await?;
        self.check_network(&genesis).map(|()| genesis)
    }

    /// The genesis hash now. If it has changed, all that the node said before is dropped.
    pub(crate) async fn read_genesis(&self) -> Result<Hash, RequestFailure> {
        let genesis = self.client.get_genesis_hash().await?;
        let before =
            self.last_genesis.lock().unwrap_or_else(PoisonError::into_inner).replace(genesis);
        if before == Some(genesis) {
            return Ok(genesis);
        }
        if before.is_some() {
            self.generation.end();
            self.bookmarks.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
        let Via { name: rpc_name, endpoint: rpc_endpoint } = &self.via;
        if let Err(fault) = self.check_network(&genesis) {
            tracing::warn!(rpc_name, rpc_endpoint, "an RPC endpoint is not used, as it {fault}");
        } else if before.is_some() {
            tracing::warn!(rpc_name, rpc_endpoint, "an RPC endpoint has been reset or replaced");
        }
        Ok(genesis)
    }

    pub(crate) async fn blockhash(&self) -> Result<Blockhash, RequestFailure> {
        self.blockhash.get(self.read_blockhash(self.client.commitment())).await
    }

    pub(crate) async fn blockhash_of(&self, age: Age) -> Result<Blockhash, RequestFailure> {
        if let Age::RecentAt(slot) = age
            && let Some(kept) = self.blockhash.within(RECENT_TIME).await
            && slot.checked_sub(kept.slot).is_some_and(|used| used <= RECENT_SLOTS)
        {
            return Ok(kept);
        }
        let Age::Finalized = age else { return self.blockhash().await };
        let fetch = async {
            // The transaction cannot be in any block that there is by now, however old its hash.
            let slot = self.blockhash().await?.slot;
            Ok(Blockhash { slot, ..self.read_blockhash(CommitmentConfig::finalized()).await? })
        };
        self.finalized_blockhash.get(fetch).await
    }

    /// The client's own method drops the slot, which the proof of expiry needs.
    async fn read_blockhash(
        &self,
        commitment: CommitmentConfig,
    ) -> Result<Blockhash, RequestFailure> {
        let Response::<RpcBlockhash> { context, value } =
            self.client.send(RpcRequest::GetLatestBlockhash, json!([commitment])).await?;
        // Read afresh and afterwards, so that nothing is ever signed on an old answer.
        let genesis = self.checked_genesis().await?;
        Ok(Blockhash {
            hash: value.blockhash.parse().map_err(|_| RequestFailure::Malformed)?,
            last_valid_block_height: value.last_valid_block_height,
            slot: context.slot,
            genesis,
        })
    }

    pub(crate) async fn forget_blockhash(&self, stale: &Blockhash) {
        self.blockhash.forget(stale).await;
        self.finalized_blockhash.forget(stale).await;
    }

    /// The going price of writing to `accounts`, in micro-lamports for a compute unit.
    pub(crate) async fn priority_price(&self, accounts: &[Pubkey]) -> Result<u64, RequestFailure> {
        let fetch = async {
            match self
                .client
                .get_recent_prioritization_fees(accounts)
                .await
                .map_err(RequestFailure::from)
            {
                Ok(recent) => Ok(fees::price(recent.iter().map(|fee| fee.prioritization_fee))),
                // Not every node offers the method, and a payment is valid without a price.
                Err(RequestFailure::Rpc { .. }) => Ok(0),
                Err(fault) => Err(fault),
            }
        };
        let cached = {
            let mut prices = self.price_by_accounts.lock().await;
            if prices.len() > MOST_PRICES {
                prices.clear();
            }
            let new = || Arc::new(Cached::new(PRICE_LIFETIME, &self.generation));
            Arc::clone(prices.entry(accounts.to_vec()).or_insert_with(new))
        };
        cached.get(fetch).await
    }

    /// The least that an account with `size` bytes of data may hold, unless it holds nothing.
    pub(crate) async fn rent_minimum(&self, size: usize) -> Result<u64, RequestFailure> {
        let new = || Arc::new(Cached::new(RENT_LIFETIME, &self.generation));
        let cached = Arc::clone(self.rent_by_size.lock().await.entry(size).or_insert_with(new));
        cached
            .get(async { Ok(self.client.get_minimum_balance_for_rent_exemption(size).await?) })
            .await
    }

    pub(crate) fn error(&self, fault: RequestFailure) -> ToolChainError {
        fault.into_error(&self.via, self.timeout)
    }
}
