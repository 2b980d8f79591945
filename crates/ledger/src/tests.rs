//! The ledger's behaviour, through its public interface. It is on SQLite unless
//! `BURSAR_TEST_POSTGRES` has the URL of a database, as it has under `cargo xtask interop`.

mod attempts;
mod browsing;
mod counts;
mod files;
mod keys;
mod outbox;
mod people;
mod postgres;
mod purchases;
mod replay;
mod sign_ins;
mod stored;
mod tokens;
mod usage;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

use policy::{Address, Assets, Lamports, Policy, Timestamp};

use crate::*;

const PAYEE: Address = Address::from_bytes([2; 32]);
const COST: Cost = Cost { fee: Lamports(6000), rent: Lamports(0) };
const MINUTE: Duration = Duration::from_mins(1);
const POLICY: &str = "limits: [{max: 10 SOL, window: 1h}]";

struct TestClock(AtomicI64);

impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.load(Ordering::SeqCst))
    }
}

/// A ledger with a clock that the test moves. Its books are checked when the test ends.
struct Desk {
    ledger: Ledger,
    policy: Policy,
    clock: Arc<TestClock>,
    serial: AtomicU64,
}

fn owner() -> Owner {
    Owner::new("devnet", Address::from_bytes([1; 32]))
}

fn policy(text: &str) -> Policy {
    Policy::parse("policy.yaml", text, &Assets::default()).unwrap()
}

fn terms(amount: &str) -> Terms {
    Terms::new(Assets::default().parse_amount(amount).unwrap(), "vendor")
}

fn key(text: &str) -> Option<IdempotencyKey> {
    Some(IdempotencyKey::new(text))
}

impl Desk {
    fn new(policy_text: &str) -> Self {
        let clock = Arc::new(TestClock(AtomicI64::new(1_800_000_000_000)));
        let ledger = match postgres::empty_database() {
            Some(url) => {
                Ledger { clock: Some(clock.clone()), ..Ledger::connect(&url, owner()).unwrap() }
            }
            None => Ledger::in_memory(owner(), clock.clone()).unwrap(),
        };
        Self { ledger, policy: policy(policy_text), clock, serial: AtomicU64::new(0) }
    }

    fn wait(&self, duration: Duration) {
        self.clock.0.store(self.clock.now().plus(duration).millis(), Ordering::SeqCst);
    }

    fn next(&self, prefix: &str) -> String {
        format!("{prefix}_{}", self.serial.fetch_add(1, Ordering::SeqCst))
    }

    fn open_request(&self, agent: &str, terms: Terms) -> OpenRequest {
        OpenRequest::new(SessionId::new(self.next("sess")), Agent::new(agent), terms, PAYEE, COST)
            .authorized(true)
    }

    fn apply(&self, open_request: OpenRequest) -> Opened {
        self.ledger.open_session(open_request, &self.policy).unwrap()
    }

    fn try_open(&self, amount: &str) -> Opened {
        self.apply(self.open_request("a", terms(amount)).allowing_duplicate(true))
    }

    fn open(&self, amount: &str) -> Session {
        opened(self.try_open(amount))
    }

    fn try_sign(&self, session: &Session, dead: Option<&TxSignature>) -> SignDecision {
        let attempt = Attempt::new(TxSignature::new(self.next("tx")), 150, 1, "genesis", COST);
        self.ledger
            .store_attempt(
                &session.id,
                dead,
                &crate::SignedAttempt::new(attempt, b"bytes"),
                &self.policy,
            )
            .unwrap()
    }

    fn sign(&self, session: &Session) -> Session {
        match self.try_sign(session, None) {
            SignDecision::Granted(session) => session,
            refused => panic!("{refused:?}"),
        }
    }

    fn end(&self, session: &Session, state: State) -> Session {
        self.try_end(session, state).unwrap()
    }

    /// Goes past the machine, to the ledger's own checks.
    fn try_end(&self, session: &Session, state: State) -> Result<Session, LedgerError> {
        self.ledger.write(|tx| tx.change(&tx.tables.session(&session.id)?.unwrap(), state))
    }

    fn landing(&self) -> Confirmation {
        Confirmation {
            slot: 9,
            cost: Cost { fee: Lamports(5000), ..COST },
            seen_at: self.clock.now(),
        }
    }

    fn settle(&self, signed: &Session) -> Session {
        let attempt = signed.state.attempt().unwrap().clone();
        self.end(signed, State::Settled { attempt, landing: self.landing() })
    }

    /// `spent` and `held` of each limit, the fee budget last.
    fn standings(&self) -> Vec<String> {
        let standings = self.ledger.standings(&self.policy, None).unwrap();
        standings.iter().map(|limit| format!("{} + {}", limit.spent, limit.held)).collect()
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.ledger.inspect(None, Some(&self.policy)).unwrap().problems, [""; 0]);
        }
    }
}

fn opened(answer: Opened) -> Session {
    match answer {
        Opened::New(session) => session,
        other => panic!("{other:?}"),
    }
}
