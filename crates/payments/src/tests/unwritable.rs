//! A ledger that cannot be written keeps the signer from being asked at all.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use async_trait::async_trait;
use chain_exec::Caller;
use errors_core::{Effect, ErrorCode, Result};
use ledger::{
    Actor, Agent, Attempt, Commit, Cost, Ledger, OpenRequest, Owner, SessionId, SystemClock, Terms,
    TxSignature,
};
use policy::{Assets, Lamports, Policy};
use sandbox::Sandbox;
use serde_json::{Value, json};
use wallet::{Cluster, Commitment, Endpoint, Keypair, Network, Pubkey, Signature, Signer};

use crate::transfer::address;
use crate::{Fixed, Payments};

const FAULTS: [Commit; 3] = [Commit::Refused, Commit::Lost, Commit::Unconfirmed];
const VENDOR: Pubkey = Pubkey::new_from_array([7; 32]);

struct CountingSigner(Keypair, AtomicUsize);

#[async_trait]
impl Signer for CountingSigner {
    fn address(&self) -> Pubkey {
        self.0.address()
    }

    async fn sign(&self, message: &[u8]) -> Result<Signature> {
        self.1.fetch_add(1, SeqCst);
        self.0.sign(message).await
    }
}

/// Payments whose every write ends in one fault, until the ledger is mended.
struct Rig {
    payments: Payments,
    sandbox: Sandbox,
    signer: Arc<CountingSigner>,
    /// The same ledger, without the fault.
    sound: Ledger,
    mended: Arc<AtomicBool>,
}

fn policy() -> Policy {
    Policy::parse("policy.yaml", "limits: [{max: 5 SOL}]", &Assets::default()).unwrap()
}

impl Rig {
    fn new(fault: Commit) -> Self {
        let sandbox = Sandbox::in_memory().unwrap();
        let signer = Arc::new(CountingSigner(sandbox.keypair(), AtomicUsize::new(0)));
        let (owner, clock) =
            (Owner::new("sandbox", address(signer.address())), Arc::new(SystemClock));
        let sound = Ledger::in_memory(owner, clock.clone()).unwrap();
        let mended = Arc::new(AtomicBool::new(false));
        let works = Arc::clone(&mended);
        let ledger =
            sound.with_faults(clock, move || if works.load(SeqCst) { Commit::Kept } else { fault });

        let endpoint = Endpoint::custom("sandbox", "sandbox", sandbox.clone());
        let cluster = Cluster::new(Network::Sandbox, [endpoint], Commitment::Confirmed);
        let resources = Fixed::new(Assets::default(), policy(), ledger, cluster, signer.clone());
        Self { payments: Payments::new(Arc::new(resources)), sandbox, signer, sound, mended }
    }

    /// A session from before the fault.
    fn open(&self, authorized: bool) -> SessionId {
        let id = SessionId::from_random([1; 12]);
        let terms = Terms::new(Lamports(1_000_000_000).into(), VENDOR.to_string());
        let cost = Cost::new(Lamports(1_000_000), Lamports(0));
        let open_request =
            OpenRequest::new(id.clone(), Agent::new("buyer"), terms, address(VENDOR), cost);
        self.sound.open_session(open_request.authorized(authorized), &policy()).unwrap();
        id
    }

    async fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        let toolbox = self.payments.install(chain_exec::Toolbox::builder()).build();
        toolbox.call(tool, arguments.clone(), Caller::new("buyer")).await
    }

    /// How often the signer was asked, and how many transactions landed.
    fn counts(&self) -> (usize, u64) {
        (self.signer.1.load(SeqCst), self.sandbox.transaction_count().unwrap())
    }

    async fn signs_only_once_mended(&self, tool: &str, arguments: Value) {
        assert_eq!(self.call(tool, &arguments).await.unwrap_err().code, ErrorCode::StorageError);
        assert_eq!(self.counts(), (0, 0));
        self.mended.store(true, SeqCst);
        assert_eq!(self.call(tool, &arguments).await.unwrap()["status"], "settled");
        assert_eq!(self.counts(), (2, 1), "the key of digests, and the transaction");
    }
}

#[tokio::test]
async fn pay_never_asks_the_signer() {
    for fault in FAULTS {
        let arguments =
            json!({"amount": "1 SOL", "recipient": VENDOR.to_string(), "idempotency_key": "k"});
        Rig::new(fault).signs_only_once_mended("x402_pay", arguments).await;
    }
}

#[tokio::test]
async fn authorize_never_asks_the_signer() {
    for fault in FAULTS {
        let rig = Rig::new(fault);
        let arguments = json!({"session_id": rig.open(false)});
        rig.signs_only_once_mended("x402_authorize_transaction", arguments).await;
    }
}

#[tokio::test]
async fn authorizing_a_payment_that_waits_says_whether_the_authorization_stands() {
    for fault in FAULTS {
        let (rig, id) = (Rig::new(fault), SessionId::from_random([2; 12]));
        let mut terms = Terms::new(Lamports(1_000_000_000).into(), VENDOR.to_string());
        terms.asks_approval = true;
        let agent = Agent::new("buyer");
        let waiting = OpenRequest::new(id.clone(), agent, terms, address(VENDOR), Cost::default());
        rig.sound.open_session(waiting, &policy()).unwrap();

        let arguments = json!({"session_id": id});
        let error = rig.call("x402_authorize_transaction", &arguments).await.unwrap_err();

        assert_eq!(error.code, ErrorCode::StorageError);
        assert!(fault != Commit::Unconfirmed || error.effect == Effect::Unknown);
    }
}

#[tokio::test]
async fn the_reconciler_never_asks_the_signer() {
    for fault in FAULTS {
        let rig = Rig::new(fault);
        rig.open(true);
        let pass = rig.payments.reconciler().pass().await.unwrap();
        assert_eq!((pass.fault.unwrap().code, rig.counts()), (ErrorCode::StorageError, (0, 0)));

        rig.mended.store(true, SeqCst);
        rig.payments.reconciler().pass().await.unwrap();
        assert_eq!(rig.counts(), (2, 1), "the key of digests, and the transaction");
    }
}

#[tokio::test]
async fn a_call_is_told_why_a_replacement_that_was_approved_cannot_be_signed() {
    let rig = Rig::new(Commit::Kept);
    let (id, ops, dead) = (rig.open(true), Actor::new("ops", "root"), TxSignature::new("dead"));
    let attempt = Attempt::new(dead.clone(), 0, 0, "genesis", Cost::default());
    rig.sound
        .store_attempt(&id, None, &ledger::SignedAttempt::new(attempt, b"bytes"), &policy())
        .unwrap();
    let stricter = "{limits: [{max: 5 SOL}], approvals: [{above: 0.5 SOL}]}";
    let stricter = Policy::parse("policy.yaml", stricter, &Assets::default()).unwrap();
    rig.sound.clear_to_sign(&id, Some(&dead), Cost::default(), &stricter).unwrap();
    rig.sound.approve(&id, &ops, Some(&stricter)).unwrap();
    rig.sound.freeze(None, &ops).unwrap();

    let error =
        rig.call("x402_authorize_transaction", &json!({"session_id": id})).await.unwrap_err();

    assert_eq!((error.code, rig.counts()), (ErrorCode::PolicyViolation, (0, 0)));
}
