//! Fills a sandbox's ledger with a made-up history of 60 days, to see and time the console with.
//!
//! `seed LEDGER_FILE WALLET_ADDRESS PAYMENTS`. The ledger must be new, and one to throw away:
//! none of these payments is on the cluster.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use fastrand::Rng;
use ledger::machine::{Event, Evidence};
use ledger::{
    Actor, Agent, Attempt, Clock, Cost, IdempotencyKey, Ledger, OpenRequest, Opened, Owner,
    SessionId, SystemClock, Terms, TxSignature,
};
use policy::{Address, Amount, Asset, Assets, Lamports, Policy, Timestamp};
use wallet::{Network, Signature};

type Outcome = Result<(), Box<dyn Error>>;

const HISTORY_MILLIS: i64 = 60 * 86_400_000;
const POLICY: &str = "limits: [{max: 1000 USDC}]
fees: {max: 100 SOL, window: 24h}
approvals: [{above: 100 USDC, approvers: [ops@example.com]}]";
const COST: Cost = Cost::new(Lamports(5000), Lamports(0));

/// An agent, whom it pays, for what, and at most how many cents.
const HABITS: [(&str, &str, &str, u64); 6] = [
    ("research", "data@example.com", "Market data for the weekly report", 3000),
    ("research", "papers@example.com", "Access to two journal articles", 1800),
    ("procurement", "hosting@example.com", "GPU hours for the nightly evaluation", 14000),
    ("support", "translate@example.com", "Translation of a customer's ticket", 1500),
    ("support", "refunds@example.com", "Refund for a late delivery", 4500),
    ("marketing", "studio@example.com", "Stock photos for the newsletter", 4000),
];

struct Past(AtomicI64);

impl Clock for Past {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.load(Ordering::Relaxed))
    }
}

fn main() -> Outcome {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [file, wallet, count] = arguments.as_slice() else {
        return Err("usage: seed LEDGER_FILE WALLET_ADDRESS PAYMENTS".into());
    };
    let (count, start) = (count.parse::<i64>()?, SystemClock.now().millis() - HISTORY_MILLIS);
    let clock = Arc::new(Past(AtomicI64::new(start)));
    let owner = Owner::new(Network::Sandbox.name(), wallet.parse()?);
    let ledger = Ledger::open(Path::new(file), owner, clock.clone())?;
    if !ledger.is_blank()? {
        return Err("the ledger is in use".into());
    }

    let token = Network::Sandbox.tokens().pop().ok_or("the sandbox has no token")?;
    let usdc = Asset::token("USDC", Address::from_bytes(token.mint.to_bytes()), token.decimals)?;
    let policy = Policy::parse("policy.yaml", POLICY, &Assets::new([usdc.clone()])?)?;
    let mut dice = Rng::with_seed(1);
    for number in 0..count {
        let step = HISTORY_MILLIS / count;
        clock.0.store(start + number * step + dice.i64(0..=step / 2), Ordering::Relaxed);
        let open_request = invent(&mut dice, &usdc, number);
        carry_out(&ledger, &policy, open_request, &mut dice)?;
    }
    Ok(())
}

fn invent(dice: &mut Rng, usdc: &Asset, number: i64) -> OpenRequest {
    let habit = dice.usize(..HABITS.len());
    let (agent, recipient, purpose, cents) = HABITS[habit];
    let mut terms = Terms::new(Amount::new(usdc.clone(), dice.u64(50..cents) * 10_000), recipient);
    terms.purpose = Some(purpose.to_owned());
    terms.reference = Some(format!("INV-{}", 10_000 + number));
    let payee = Address::from_bytes(bytes(&mut Rng::with_seed(habit as u64 + 2)));
    OpenRequest::new(SessionId::from_random(bytes(dice)), Agent::new(agent), terms, payee, COST)
        .with_key(Some(IdempotencyKey::new(format!("order-{number}"))))
        .through(vec!["x402_pay".to_owned()])
        .authorized(true)
}

fn carry_out(
    ledger: &Ledger,
    policy: &Policy,
    open_request: OpenRequest,
    dice: &mut Rng,
) -> Outcome {
    let session = match ledger.open_session(open_request, policy)? {
        Opened::New(session) => session,
        other => return Err(format!("not opened: {other:?}").into()),
    };
    let (id, ops) = (&session.id, Actor::new("ops@example.com", "ops"));
    if session.approval.is_some() {
        if dice.u8(..4) == 0 {
            ledger.reject(
                id,
                &ops,
                Some("Use the reserved capacity first"),
                None::<&policy::Policy>,
            )?;
            return Ok(());
        }
        ledger.approve(id, &ops, None::<&policy::Policy>)?;
    } else if dice.u8(..50) == 0 {
        ledger.apply(id, &Event::Cancel)?;
        return Ok(());
    }
    let signature = TxSignature::new(Signature::from(bytes::<64>(dice)).to_string());
    let attempt = Attempt::new(signature.clone(), 150, 1, "made up", COST);
    ledger.store_attempt(
        id,
        None,
        &ledger::SignedAttempt::new(attempt, bytes::<250>(dice)),
        policy,
    )?;
    let settled =
        Evidence::Settled { transaction: signature.clone(), slot: 1, cost: None, is_final: true };
    ledger.apply(id, &Event::Observed(signature, settled))?;
    Ok(())
}

fn bytes<const N: usize>(dice: &mut Rng) -> [u8; N] {
    std::array::from_fn(|_| dice.u8(..))
}
