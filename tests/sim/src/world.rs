//! What everything in one seed shares.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Error, Result};
use ledger::{Agent, Clock, Filter, Ledger, Owner, Session};
use policy::{Address, Asset, Assets, Policy, Timestamp};
use sandbox::Executor;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::agents::Call;
use crate::dice::Dice;
use crate::faults::Fault;
use crate::network::{Chain, Market, Node, Wire};
use crate::operator::Record;
use crate::process::Process;
use crate::scenario::{Length, Scenario};
use crate::shared::Shared;
use crate::tally::Tally;
use crate::trace::Trace;

/// The true time at which every seed begins, in Unix milliseconds.
const EPOCH: u64 = 1_800_000_000_000;

pub(crate) struct World {
    pub(crate) dice: Dice,
    pub(crate) scenario: Scenario,
    pub(crate) assets: Assets,
    /// `None` while the file is broken.
    pub(crate) policy: Shared<Option<Arc<Policy>>>,
    pub(crate) record: Shared<Record>,
    pub(crate) time: Time,
    pub(crate) chain: Chain,
    pub(crate) nodes: Vec<Arc<Node>>,
    pub(crate) wire: Wire,
    pub(crate) market: Market,
    /// The one whose ledger the agents' calls now go to.
    pub(crate) machine: Shared<Arc<Machine>>,
    pub(crate) processes: Shared<Vec<Arc<Process>>>,
    pub(crate) calls: Shared<Vec<Call>>,
    pub(crate) tally: Shared<Tally>,
    pub(crate) trace: Option<Shared<Trace>>,
    /// The first thing that went wrong while the seed ran.
    pub(crate) failure: Shared<Option<Error>>,
    is_calm: AtomicBool,
}

/// A ledger, and the processes that share it.
pub(crate) struct Machine {
    /// A handle without faults. Its clock is stopped, so looking expires nothing.
    pub(crate) ledger: Ledger,
    /// Ends its processes for good.
    pub(crate) shutdown: CancellationToken,
}

impl Machine {
    pub(crate) fn new(ledger: Ledger) -> Arc<Self> {
        Arc::new(Self { ledger, shutdown: CancellationToken::new() })
    }

    pub(crate) fn empty(owner: Owner) -> Result<Arc<Self>> {
        Ok(Self::new(Ledger::in_memory(owner, Arc::new(Stopped))?))
    }
}

/// The one true clock: that of the paused runtime.
#[derive(Clone, Copy)]
pub(crate) struct Time(Instant);

struct Stopped;

impl World {
    pub(crate) fn new(
        seed: u64,
        length: Length,
        executor: &Executor,
        is_traced: bool,
    ) -> Result<Self> {
        let (dice, time) = (Dice::new(seed), Time(Instant::now()));
        let scenario = Scenario::draw(&dice, length);
        let chain = Chain::new(seed, &scenario, time, executor)?;
        let mint = Address::from_bytes(chain.sandbox.usdc_mint().to_bytes());
        let assets = Assets::new([Asset::token("USDC", mint, 6)?])?;
        let owner = Owner::new("sandbox", Address::from_bytes(chain.wallet.to_bytes()));
        let policy = Policy::parse("policy.yaml", &scenario.rules.to_string(), &assets)?;
        Ok(Self {
            policy: Shared::new(Some(Arc::new(policy))),
            record: Shared::new(Record::new(scenario.rules.clone())),
            nodes: (0..scenario.endpoints)
                .zip(&scenario.is_metered)
                .map(|(number, &is_metered)| Arc::new(Node::new(number, is_metered)))
                .collect(),
            machine: Shared::new(Machine::empty(owner)?),
            trace: is_traced.then(|| Shared::new(Trace::new(&scenario))),
            wire: Wire::default(),
            market: Market::default(),
            processes: Shared::default(),
            calls: Shared::default(),
            tally: Shared::default(),
            failure: Shared::default(),
            is_calm: AtomicBool::new(false),
            dice,
            scenario,
            assets,
            time,
            chain,
        })
    }

    /// Whether `fault` happens to `victim` now. If so it is counted, and the caller must act on it.
    pub(crate) fn strikes(&self, fault: Fault, victim: impl Display) -> bool {
        let strikes = !self.is_calm() && self.scenario.mix.strikes(fault, &self.dice);
        if strikes {
            self.count(fault, victim);
        }
        strikes
    }

    /// Counts a fault that was not left to chance.
    pub(crate) fn count(&self, fault: Fault, victim: impl Display) {
        self.tally.lock().fault(fault);
        self.note(format_args!("{victim} FAULT: {}", fault.name()));
    }

    pub(crate) fn ledger(&self) -> Ledger {
        self.machine.lock().ledger.clone()
    }

    /// The first of `faults` that [strikes](Self::strikes).
    pub(crate) fn first_of(&self, faults: &[Fault], victim: impl Display) -> Option<Fault> {
        faults.iter().copied().find(|&fault| self.strikes(fault, &victim))
    }

    pub(crate) fn calm_down(&self) {
        self.is_calm.store(true, Ordering::Relaxed);
        self.note("the agents have left, and the faults stop");
    }

    pub(crate) fn is_calm(&self) -> bool {
        self.is_calm.load(Ordering::Relaxed)
    }

    pub(crate) fn fail(&self, error: Error) {
        self.note(format_args!("FAILURE: {error:#}"));
        self.failure.lock().get_or_insert(error);
    }

    /// Runs `task` beside the rest. An error in it fails the seed.
    pub(crate) fn spawn(self: &Arc<Self>, task: impl Future<Output = Result<()>> + Send + 'static) {
        let (world, task) = (self.clone(), tokio::spawn(task));
        tokio::spawn(async move {
            if let Err(error) = task.await.unwrap_or_else(|panic| Err(panic.into())) {
                world.fail(error);
            }
        });
    }

    pub(crate) fn note(&self, event: impl Display) {
        if let Some(trace) = &self.trace {
            trace.lock().note(self.time.now(), event);
        }
    }

    /// Adds to the trace what has changed in the ledger. Not for use during a write.
    pub(crate) fn note_ledger(&self) {
        if let Some(trace) = &self.trace {
            trace.lock().note_changes(self.time.now(), &self.ledger()).ok();
        }
    }

    /// Waits for one to be running, if need be.
    pub(crate) async fn any_process(&self) -> Arc<Process> {
        let machine = self.machine.lock().clone();
        self.process_on(&machine).await
    }

    pub(crate) async fn process_on(&self, machine: &Arc<Machine>) -> Arc<Process> {
        loop {
            let mut running = self.processes.lock().clone();
            running.retain(|it| !it.life.is_dead() && Arc::ptr_eq(&it.life.machine, machine));
            if !running.is_empty() {
                return self.dice.pick(&running);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    pub(crate) fn sessions(&self) -> Result<Vec<Session>> {
        let mut sessions = Vec::new();
        for agent in &self.scenario.agents {
            sessions.extend(self.ledger().sessions(&Agent::new(agent), &Filter::newest(u32::MAX))?);
        }
        Ok(sessions)
    }
}

impl Time {
    /// How long the seed has run.
    pub(crate) fn now(self) -> Duration {
        self.0.elapsed()
    }

    pub(crate) fn unix_millis(self) -> u64 {
        EPOCH + u64::try_from(self.now().as_millis()).unwrap_or_default()
    }

    pub(crate) async fn reaches(self, moment: Duration) {
        tokio::time::sleep_until(self.0 + moment).await;
    }
}

impl Clock for Stopped {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(0)
    }
}
