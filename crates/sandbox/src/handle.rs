//! The public handle, and the database transaction around each request.

use std::{
    fmt,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use rusqlite::{Connection, TransactionBehavior};
use serde_json::Value;
use solana_client::{
    client_error::ClientError,
    nonblocking::rpc_client::RpcClient,
    rpc_client::RpcClientConfig,
    rpc_request::RpcRequest,
    rpc_sender::{RpcSender, RpcTransportStats},
};
use solana_commitment_config::CommitmentConfig;
use solana_sdk::{hash::Hash, pubkey::Pubkey, signature::Keypair};

use crate::{
    Executor, SandboxError,
    bank::Bank,
    database,
    genesis::{Genesis, USDC_MINT},
    lock::SharedLock,
    rpc::{self, RequestError},
    store::Store,
    threads::Threads,
};

/// The time in Unix milliseconds.
pub(crate) type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

/// A private cluster. Clones are handles to the same one.
#[derive(Clone)]
pub struct Sandbox(Arc<Cluster>);

struct Cluster {
    connection: Mutex<Connection>,
    genesis: Genesis,
    clock: Clock,
    executor: Executor,
    threads: Threads,
    /// `None` for a cluster in memory. It is last, so that it outlasts the connection.
    lock: Option<SharedLock>,
}

impl Sandbox {
    /// Deletes the cluster in `dir`, in whatever state it is, and no other file. It fails with
    /// [`SandboxError::InUse`] while any process has a handle to it. This blocks.
    pub fn remove(dir: impl AsRef<Path>) -> Result<crate::ExclusiveLock, SandboxError> {
        crate::ExclusiveLock::remove(dir)
    }

    pub(crate) fn new(
        connection: Connection,
        clock: Clock,
        executor: Executor,
        lock: Option<SharedLock>,
    ) -> Result<Self, SandboxError> {
        let genesis = Store(&connection).genesis()?;
        let connection = Mutex::new(connection);
        Ok(Self(Arc::new(Cluster {
            connection,
            genesis,
            clock,
            executor,
            threads: Threads::new()?,
            lock,
        })))
    }

    /// The funded wallet. Its key is stored in the clear: never send it real money.
    pub fn keypair(&self) -> Keypair {
        self.0.genesis.wallet()
    }

    /// The USDC mint, which has 6 decimals and devnet's address.
    pub fn usdc_mint(&self) -> Pubkey {
        USDC_MINT
    }

    /// The hash that tells this cluster from every other.
    pub fn genesis_hash(&self) -> Hash {
        self.0.genesis.hash()
    }

    /// A client of this cluster, at `confirmed` commitment.
    pub fn client(&self) -> RpcClient {
        let config = RpcClientConfig::with_commitment(CommitmentConfig::confirmed());
        RpcClient::new_sender(self.clone(), config)
    }

    pub(crate) fn genesis(&self) -> &Genesis {
        &self.0.genesis
    }

    /// Runs `work` alone among all processes, and keeps what it wrote only if it succeeds.
    pub(crate) fn with_bank<T>(
        &self,
        work: impl FnOnce(&Bank<'_>) -> Result<T, SandboxError>,
    ) -> Result<T, SandboxError> {
        let Cluster { connection, genesis, clock, executor, .. } = &*self.0;
        // A panic rolls its transaction back, so a poisoned connection is still sound.
        let mut connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // A later release may have changed it since it was opened.
        database::known_version(&transaction)?;
        let store = Store(&transaction);

        // Reads store the height too. Whoever was shown that a blockhash has expired may sign
        // again, so no change of the clock may ever revive it.
        let stored = store.tip()?;
        let tip = stored.advanced_to(clock(), genesis.block_ms);
        if tip != stored {
            store.put_tip(tip)?;
        }

        let value = work(&Bank { store, genesis, executor, tip })?;
        transaction.commit()?;
        Ok(value)
    }

    pub(crate) fn answer(
        &self,
        request: RpcRequest,
        params: &Value,
    ) -> Result<Value, RequestError> {
        if matches!(request, RpcRequest::SendTransaction | RpcRequest::SimulateTransaction) {
            // Before the lock, so that other processes do not wait for it.
            self.0.executor.load();
        }
        // A refusal is an answer, and commits the height it was given at.
        self.with_bank(|bank| match rpc::answer(bank, request, params) {
            Err(RequestError::Internal(error)) => Err(error),
            answer => Ok(answer),
        })?
    }
}

#[async_trait]
impl RpcSender for Sandbox {
    async fn send(&self, request: RpcRequest, params: Value) -> Result<Value, ClientError> {
        let answer = match self.0.lock {
            None => self.answer(request, &params),
            // A request may wait for the disk, or for another process.
            Some(_) => {
                let sandbox = self.clone();
                let answer = self.0.threads.run(move || sandbox.answer(request, &params)).await;
                answer.unwrap_or(Err(RequestError::Internal(SandboxError::Interrupted)))
            }
        };
        Ok(answer?)
    }

    fn get_transport_stats(&self) -> RpcTransportStats {
        RpcTransportStats::default()
    }

    fn url(&self) -> String {
        "sandbox://local".to_owned()
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").field("genesis", &self.genesis_hash()).finish_non_exhaustive()
    }
}
