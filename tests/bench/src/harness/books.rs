//! A ledger, driven through its library so that no node's time is counted with it.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use ledger::machine::{Event, Evidence};
use ledger::{
    Agent, Attempt, Cost, IdempotencyKey, Lane, Ledger, OpenRequest, Opened, Owner, SessionId,
    SessionIds, SystemClock, Terms, TxSignature,
};
use policy::{Address, Amount, Asset, Assets, Lamports, Policy};

use super::{Project, USDC, USDC_DECIMALS};

const COST: Cost = Cost::new(Lamports(5000), Lamports(0));
const UNITS: u64 = 1000;
const AGENTS: u8 = 10;

pub(crate) struct Books {
    ledger: Ledger,
    policy: Arc<Policy>,
    usdc: Asset,
    ids: SessionIds,
}

impl Books {
    pub(crate) fn on_sqlite(file: &Path) -> Result<Self> {
        Self::new(Ledger::open(file, owner(), Arc::new(SystemClock))?)
    }

    pub(crate) fn on_postgres(url: &str) -> Result<Self> {
        Self::new(Ledger::connect(&url.parse()?, owner())?)
    }

    fn new(ledger: Ledger) -> Result<Self> {
        let usdc = Asset::token("USDC", Address::from_bytes(USDC.to_bytes()), USDC_DECIMALS)?;
        let policy = Policy::parse("policy.yaml", Project::POLICY, &Assets::new([usdc.clone()])?)?;
        Ok(Self { ledger, policy: Arc::new(policy), usdc, ids: SessionIds::default() })
    }

    /// Opens a session under a new key, and says how long that took.
    pub(crate) async fn open_session(&self) -> Result<(SessionId, Duration)> {
        let payee = Address::from_bytes([fastrand::u8(1..); 32]);
        let amount = Amount::new(self.usdc.clone(), UNITS);
        let id = self.ids.next(std::array::from_fn(|_| fastrand::u8(..)));
        let agent = Agent::new(format!("agent-{}", fastrand::u8(..AGENTS)));
        let mut terms = Terms::new(amount, payee.to_string());
        terms.reference = Some(format!("{:016x}", fastrand::u64(..)));
        let open_request = OpenRequest::new(id, agent, terms, payee, COST)
            .with_key(Some(IdempotencyKey::new(format!("{:016x}", fastrand::u64(..)))))
            .through(vec!["x402_pay".to_owned(), "payment".to_owned()])
            .authorized(true);

        let (started, policy) = (Instant::now(), Arc::clone(&self.policy));
        let open = move |ledger: &Ledger| ledger.open_session(open_request.clone(), &policy);
        match self.ledger.run(Lane::Write, open).await? {
            Opened::New(session) => Ok((session.id, started.elapsed())),
            other => bail!("a session did not open: {other:?}"),
        }
    }

    /// How many settled payments the daily limit counts.
    pub(crate) fn payments_in_window(&self) -> Result<u64> {
        let standings = self.ledger.standings(&self.policy, None)?;
        let daily = standings.iter().find(|it| it.has_window).context("no limit has a window")?;
        Ok(daily.spent.units() / UNITS)
    }

    /// Records that the session was signed and has settled.
    pub(crate) fn settle(&self, id: &SessionId) -> Result<()> {
        let signature = TxSignature::new(id.as_str());
        let attempt = Attempt::new(signature.clone(), 150, 1, "genesis", COST);
        self.ledger.store_attempt(
            id,
            None,
            &ledger::SignedAttempt::new(attempt, [0; 300]),
            &self.policy,
        )?;
        let settled = Evidence::Settled {
            transaction: signature.clone(),
            slot: 1,
            cost: None,
            is_final: true,
        };
        self.ledger.apply(id, &Event::Observed(signature, settled))?;
        Ok(())
    }
}

fn owner() -> Owner {
    Owner::new("localnet", Address::from_bytes([0; 32]))
}
