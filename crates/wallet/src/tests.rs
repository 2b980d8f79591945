//! Tests on the sandbox, where the real programs run. A tap on the wire injects the faults.

mod endpoints;
mod http;
mod key_files;
mod outcomes;
mod pool;
mod proofs;
mod refusals;
mod resets;
mod scans;
mod sequences;
mod sponsored;
mod status_poller;
mod tokens;
mod transfers;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use errors_core::Result;
use sandbox::Sandbox;
use serde_json::Value;
use solana_client::client_error::Result as ClientResult;
use solana_client::rpc_request::{RpcError, RpcRequest, RpcResponseErrorData};
use solana_client::rpc_sender::RpcTransportStats;
use tracing_subscriber::util::SubscriberInitExt;

use crate::*;

const SOL: u64 = 1_000_000_000;
const FEE: u64 = 5_000;

const PROMPTLY: Duration = Duration::from_millis(1);

type Trouble = fn(&Tap);
type Rewrite = dyn Fn(RpcRequest, Value) -> ClientResult<Value> + Send + Sync;

/// Passes requests to the sandbox, records them, and lets a test rewrite the answers.
#[derive(Clone)]
struct Tap {
    sandbox: Sandbox,
    requests: Arc<Mutex<Vec<(RpcRequest, Value)>>>,
    rewrite: Arc<Mutex<Box<Rewrite>>>,
    delay: Arc<Mutex<Duration>>,
}

impl Tap {
    fn new(sandbox: &Sandbox) -> Self {
        let rewrite: Box<Rewrite> = Box::new(|_, answer| Ok(answer));
        Self {
            sandbox: sandbox.clone(),
            requests: Arc::default(),
            rewrite: Arc::new(Mutex::new(rewrite)),
            delay: Arc::new(Mutex::new(PROMPTLY)),
        }
    }

    fn rewrite(
        &self,
        rewrite: impl Fn(RpcRequest, Value) -> ClientResult<Value> + Send + Sync + 'static,
    ) {
        *self.rewrite.lock().unwrap() = Box::new(rewrite);
    }

    /// Edits the answers to one method.
    fn edit(&self, method: RpcRequest, edit: impl Fn(&mut Value) + Send + Sync + 'static) {
        self.rewrite(move |request, mut answer| {
            if request == method {
                edit(&mut answer);
            }
            Ok(answer)
        });
    }

    /// Replaces the answers to one method with an error, after the sandbox has acted on it.
    fn refuse(&self, method: RpcRequest, code: i64) {
        self.rewrite(
            move |request, answer| if request == method { refusal(code) } else { Ok(answer) },
        );
    }

    fn go_down(&self) {
        self.rewrite(
            |_, _| Err(std::io::Error::from(std::io::ErrorKind::ConnectionRefused).into()),
        );
    }

    fn delay(&self, delay: Duration) {
        *self.delay.lock().unwrap() = delay;
    }

    fn hang(&self) {
        self.delay(Duration::from_hours(1));
    }

    fn recover(&self) {
        self.delay(PROMPTLY);
        self.rewrite(|_, answer| Ok(answer));
    }

    fn params(&self, method: RpcRequest) -> Vec<Value> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter(|(request, _)| *request == method)
            .map(|(_, params)| params.clone())
            .collect()
    }

    fn total(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    fn endpoint(&self, name: &str) -> Endpoint {
        Endpoint::custom(name, format!("tap://{name}"), self.clone())
    }
}

#[async_trait]
impl RpcSender for Tap {
    async fn send(&self, request: RpcRequest, params: Value) -> ClientResult<Value> {
        self.requests.lock().unwrap().push((request, params.clone()));
        // Lets concurrent callers overlap.
        let delay = *self.delay.lock().unwrap();
        tokio::time::sleep(delay).await;
        let answer = self.sandbox.send(request, params).await?;
        self.rewrite.lock().unwrap()(request, answer)
    }

    fn get_transport_stats(&self) -> RpcTransportStats {
        RpcTransportStats::default()
    }

    fn url(&self) -> String {
        self.sandbox.url()
    }
}

fn refusal(code: i64) -> ClientResult<Value> {
    let (message, data) = ("refused".to_owned(), RpcResponseErrorData::Empty);
    Err(RpcError::RpcResponseError { code, message, data }.into())
}

/// A sandbox whose height moves only when told to, behind two endpoints.
struct World {
    sandbox: Sandbox,
    first: Tap,
    second: Tap,
    cluster: Cluster,
    key: Keypair,
    payer: Pubkey,
}

impl World {
    fn new() -> Self {
        let sandbox = Sandbox::options().seed(1).clock(|| 0).in_memory().unwrap();
        let (first, second) = (Tap::new(&sandbox), Tap::new(&sandbox));
        let endpoints = [first.endpoint("first"), second.endpoint("second")];
        let cluster = Cluster::new(Network::Sandbox, endpoints, Commitment::Confirmed);
        let key = sandbox.keypair();
        Self { payer: key.address(), sandbox, first, second, cluster, key }
    }

    /// The cluster with no second endpoint.
    fn alone(&self) -> Cluster {
        Cluster::new(Network::Sandbox, [self.first.endpoint("first")], Commitment::Confirmed)
    }

    async fn quote(&self, token: Option<&Token>, units: u64, to: Pubkey) -> Result<Quote> {
        self.cluster.quote(self.payer, &Transfer::new(token.cloned(), units, to)).await
    }

    async fn sign(&self, quote: &Quote, memo: &str) -> Signed {
        self.cluster.prepare(quote, memo).await.unwrap().sign(&self.key).await.unwrap()
    }

    /// One SOL for a stranger, signed and not sent. It has no sequence accounts.
    async fn signed(&self) -> Signed {
        self.sign(&self.quote(None, SOL, stranger()).await.unwrap(), "memo").await
    }

    /// Pays with the costliest memo, and checks the receipt against the payer's balance.
    async fn pay(&self, quote: &Quote) -> Receipt {
        let before = self.lamports(self.payer);
        let signed = self.sign(quote, &"m".repeat(fees::MAX_MEMO_BYTES)).await;
        self.cluster.send(signed.bytes()).await.unwrap();
        self.skip(1);
        assert!(matches!(outcome(&self.cluster, &signed).await, TxOutcome::Settled { .. }));
        let receipt = self.cluster.receipt(signed.signature()).await.unwrap().unwrap();
        let moved = if quote.transfer().token.is_none() { quote.transfer().units } else { 0 };
        assert_eq!(before - self.lamports(self.payer), moved + receipt.fee + receipt.rent);
        assert_eq!((receipt.fee, signed.fee()), (quote.fee(), quote.fee()));
        receipt
    }

    fn skip(&self, blocks: u64) {
        self.sandbox.skip_blocks(blocks).unwrap();
    }

    fn lamports(&self, address: Pubkey) -> u64 {
        self.sandbox.balance(&address).unwrap()
    }

    fn units(&self, token: &Token, owner: Pubkey) -> u64 {
        self.sandbox.token_balance(&owner, &token.mint).unwrap()
    }

    fn fund(&self, token: &Token, owner: Pubkey, units: u64) -> Pubkey {
        self.sandbox.fund_token_account(&owner, &token.mint, units).unwrap()
    }

    fn set_lamports(&self, address: Pubkey, lamports: u64) {
        let account = solana_sdk::account::Account { lamports, ..Default::default() };
        self.sandbox.set_account(&address, &account).unwrap();
    }

    async fn rent(&self, size: usize) -> u64 {
        self.sandbox.client().get_minimum_balance_for_rent_exemption(size).await.unwrap()
    }

    /// Runs set-up instructions, signed by the payer and `others`.
    async fn run(
        &self,
        instructions: &[solana_sdk::instruction::Instruction],
        others: &[&Keypair],
    ) {
        let client = self.sandbox.client();
        let transaction = solana_sdk::transaction::Transaction::new_signed_with_payer(
            instructions,
            Some(&self.payer),
            &[&[&self.key], others].concat(),
            client.get_latest_blockhash().await.unwrap(),
        );
        client.send_transaction(&transaction).await.unwrap();
    }
}

impl Cluster {
    /// Fails if there is one that no node could speak for.
    async fn outcomes(&self, sent: &[Sent]) -> Result<Vec<TxOutcome>> {
        self.each_outcome(sent).await.into_iter().collect()
    }
}

async fn outcome(cluster: &Cluster, signed: &Signed) -> TxOutcome {
    cluster.outcome(signed.sent()).await.unwrap()
}

/// Logs everything to a file, for as long as the guard lives.
fn capture_log() -> (std::fs::File, impl Sized) {
    // With a sole subscriber, tracing lets another test's thread turn a line off for all threads.
    let second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let log = tempfile::tempfile().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let guard = subscriber.with_writer(log.try_clone().unwrap()).finish().set_default();
    (log, (guard, second))
}

fn stranger() -> Pubkey {
    Keypair::new().address()
}

fn usdc() -> Token {
    Network::Sandbox.tokens().remove(0)
}
