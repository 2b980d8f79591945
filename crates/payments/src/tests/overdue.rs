//! A write to the ledger that outlasts its call makes no later answer untrue.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use chain_exec::{Caller, Toolbox};
use errors_core::{Effect, ErrorCode, ToolChainError};
use ledger::machine::Event;
use ledger::{
    Agent, Commit, Cost, Ledger, OpenRequest, Owner, SessionId, State, SystemClock, Terms,
};
use policy::{Assets, Lamports, Policy};
use sandbox::Sandbox;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use wallet::{Cluster, Commitment, Endpoint, Network, Pubkey, Signer};

use crate::async_ledger::AsyncLedger;
use crate::in_flight::Name;
use crate::transfer::address;
use crate::{Fixed, Payments};

const VENDOR: Pubkey = Pubkey::new_from_array([7; 32]);

/// Payments on a disk at which every commit waits, until the test lets go.
struct Rig {
    payments: Payments,
    /// A session that is ready, and that nobody has authorized.
    ready: SessionId,
    /// The same ledger, without the wait.
    sound: Ledger,
    stalled: Arc<Notify>,
    hold: Option<mpsc::Sender<()>>,
    _folder: TempDir,
}

impl Rig {
    fn new() -> Self {
        let (folder, sandbox) = (TempDir::new().unwrap(), Sandbox::in_memory().unwrap());
        let (signer, clock) = (Arc::new(sandbox.keypair()), Arc::new(SystemClock));
        let owner = Owner::new("sandbox", address(signer.address()));
        let sound = Ledger::open(&folder.path().join("ledger"), owner, clock.clone()).unwrap();
        let policy = Policy::parse("policy.yaml", "limits: [{max: 5 SOL}]", &Assets::default());
        let (policy, ready) = (policy.unwrap(), SessionId::from_random([1; 12]));
        let terms = Terms::new(Lamports(1_000_000_000).into(), VENDOR.to_string());
        let (agent, cost) = (Agent::new("buyer"), Cost::default());
        let open_request = OpenRequest::new(ready.clone(), agent, terms, address(VENDOR), cost);
        sound.open_session(open_request.authorized(false), &policy).unwrap();

        let ((hold, held), stalled) = (mpsc::channel(), Arc::new(Notify::new()));
        let (held, stall) = (Mutex::new(held), Arc::clone(&stalled));
        let ledger = sound.with_faults(clock, move || {
            stall.notify_one();
            held.lock().unwrap().recv().ok();
            Commit::Kept
        });
        let endpoint = Endpoint::custom("sandbox", "sandbox", sandbox);
        let cluster = Cluster::new(Network::Sandbox, [endpoint], Commitment::Confirmed);
        let resources = Fixed::new(Assets::default(), policy, ledger, cluster, signer);
        let payments = Payments::new(Arc::new(resources));
        Self { payments, ready, sound, stalled, hold: Some(hold), _folder: folder }
    }

    fn start(&self, tool: &'static str, arguments: Value) -> JoinHandle<ToolChainError> {
        let toolbox = self.payments.install(Toolbox::builder()).build();
        tokio::spawn(async move {
            toolbox.call(tool, arguments, Caller::new("buyer")).await.unwrap_err()
        })
    }
}

fn payment(amount: &str) -> Value {
    json!({"amount": amount, "recipient": VENDOR.to_string(), "idempotency_key": "k"})
}

/// A paused clock does not move by itself while a thread is blocked.
async fn hurried(call: JoinHandle<ToolChainError>) -> ToolChainError {
    while !call.is_finished() {
        tokio::time::advance(Duration::from_millis(100)).await;
        std::thread::sleep(Duration::from_millis(1));
    }
    call.await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn no_repeat_says_none_while_the_write_of_a_call_that_timed_out_may_be_kept() {
    let id = SessionId::from_random([1; 12]);
    let with_token = json!({"session_id": id, "approval_token": "another's"});
    for (tool, first, mistaken) in [
        ("x402_pay", payment("1 SOL"), payment("one")),
        ("x402_authorize_transaction", json!({"session_id": id}), with_token),
    ] {
        let rig = Rig::new();
        let first = rig.start(tool, first);
        rig.stalled.notified().await;
        let first = hurried(first).await;
        assert_eq!((first.code, first.effect), (ErrorCode::Timeout, Effect::Unknown), "{tool}");

        assert_eq!(hurried(rig.start(tool, mistaken)).await.effect, Effect::Unknown, "{tool}");
    }
}

#[tokio::test]
async fn a_write_whose_call_is_gone_by_its_turn_is_undone() {
    let mut rig = Rig::new();
    let ledger = AsyncLedger::find(&*rig.payments.resources).await.unwrap().unwrap();
    let (opening, name) = (rig.payments.opening.clone(), Name::Session(rig.ready.clone()));
    let _in_front = rig.start("x402_pay", payment("2 SOL"));
    rig.stalled.notified().await;

    let (id, names) = (rig.ready.clone(), vec![opening.begin(&name)]);
    let authorize = ledger
        .run_while_awaited(ledger::Lane::Write, names, move |it| it.apply(&id, &Event::Authorize));
    tokio::time::timeout(Duration::ZERO, authorize).await.unwrap_err();
    assert!(opening.has(&name));
    rig.hold.take();
    while opening.has(&name) {
        tokio::task::yield_now().await;
    }

    let session = rig.sound.session(&rig.ready).unwrap().unwrap();
    assert_eq!(session.state, State::Ready { authorization: None });
}
