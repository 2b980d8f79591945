use std::sync::Arc;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use async_trait::async_trait;
use chain_exec::{Caller, Toolbox};
use ledger::{Ledger, Owner, SystemClock};
use policy::{Asset, Assets, Policy};
use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_client::client_error::Result;
use solana_client::rpc_request::{RpcError, RpcRequest, RpcResponseErrorData};
use solana_client::rpc_sender::{RpcSender, RpcTransportStats};
use tokio::task::JoinSet;
use wallet::{Commitment, Endpoint, Network, Pubkey, Signer};

use super::*;
use crate::transfer::address;
use crate::{Fixed, Payments};

/// A node that is too busy for every request for a receipt, and counts them.
struct Throttled(Sandbox, Arc<AtomicUsize>);

#[async_trait]
impl RpcSender for Throttled {
    async fn send(&self, request: RpcRequest, params: Value) -> Result<Value> {
        if request != RpcRequest::GetTransaction {
            return self.0.send(request, params).await;
        }
        self.1.fetch_add(1, SeqCst);
        let (message, data) = ("slow down".to_owned(), RpcResponseErrorData::Empty);
        Err(RpcError::RpcResponseError { code: 429, message, data }.into())
    }

    fn get_transport_stats(&self) -> RpcTransportStats {
        RpcTransportStats::default()
    }

    fn url(&self) -> String {
        self.0.url()
    }
}

/// How often each of `payments` at once, to recipients with no account yet, asks for its receipt.
async fn receipts_asked_for(payments: u8) -> usize {
    let (sandbox, asked) = (Sandbox::in_memory().unwrap(), Arc::new(AtomicUsize::new(0)));
    let signer = Arc::new(sandbox.keypair());
    let owner = Owner::new("sandbox", address(signer.address()));
    let ledger = Ledger::in_memory(owner, Arc::new(SystemClock)).unwrap();
    let usdc = Asset::token("USDC", address(sandbox.usdc_mint()), 6).unwrap();
    let assets = Assets::new([usdc]).unwrap();
    let policy = Policy::parse("policy.yaml", "limits: [{max: 1 USDC}]", &assets).unwrap();
    let endpoint = Endpoint::custom("main", "main", Throttled(sandbox, asked.clone()));
    let cluster = Cluster::new(Network::Sandbox, [endpoint], Commitment::Confirmed);
    let resources = Fixed::new(assets, policy, ledger, cluster, signer);
    let toolbox = Payments::new(Arc::new(resources)).install(Toolbox::builder()).build();

    let mut calls = JoinSet::new();
    for number in 0..payments {
        let (toolbox, to) = (toolbox.clone(), wallet_address(number).to_string());
        let arguments = json!({"amount": "1 USDC", "recipient": to, "idempotency_key": to});
        calls.spawn(async move { toolbox.call("x402_pay", arguments, Caller::new("a")).await });
    }
    for session in calls.join_all().await {
        assert_eq!(session.unwrap()["status"], "submitted");
    }
    asked.load(SeqCst) / usize::from(payments)
}

fn wallet_address(number: u8) -> Pubkey {
    wallet::Keypair::new_from_array([number; 32]).address()
}

#[tokio::test(start_paused = true)]
async fn payments_that_share_their_looks_ask_no_more_often_for_a_receipt_that_is_refused() {
    let (alone, together) = (receipts_asked_for(1).await, receipts_asked_for(16).await);

    assert!(alone > 0 && together <= 2 * alone, "{alone} alone, {together} together");
}
