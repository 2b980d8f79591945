//! Bursar's processes: the production code, wired to parts that fail.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chain_exec::Toolbox;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Clock, Commit, Ledger};
use payments::{Payments, Resources};
use policy::{Assets, Policy, Timestamp};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use wallet::{Cluster, Network, Signer};

use crate::faults::Fault;
use crate::network;
use crate::shared::Shared;
use crate::signer::FaultySigner;
use crate::world::{Machine, World};

pub(crate) struct Process {
    pub(crate) life: Arc<Life>,
    pub(crate) payments: Payments,
    pub(crate) toolbox: Toolbox,
}

/// One process from its start to its crash.
///
/// Tasks that it has spawned cannot be killed, so they are cut off: from the crash on, its writes
/// fail, its requests and signatures hang, and its answers reach nobody.
pub(crate) struct Life {
    pub(crate) world: Arc<World>,
    pub(crate) machine: Arc<Machine>,
    pub(crate) death: CancellationToken,
    name: String,
    /// How many milliseconds its clock is ahead.
    clock_offset: Shared<i64>,
    disk_full_until: Shared<Duration>,
}

struct Parts {
    world: Arc<World>,
    ledger: Ledger,
    cluster: Cluster,
    signer: Arc<dyn Signer>,
}

/// Starts the processes of the machine that is in use.
pub(crate) fn start(world: &Arc<World>) {
    let machine = world.machine.lock().clone();
    for place in 0..world.scenario.processes {
        world.spawn(supervise(world.clone(), machine.clone(), place));
    }
}

/// The ledger's time stands still until the clocks reach the furthest that one of them has been.
/// This spares the wait, which may be a day, and then skips `ahead`.
pub(crate) fn set_clocks(world: &World, ahead: Duration) -> anyhow::Result<()> {
    let lead = ledger_lead(world)? + i64::try_from(ahead.as_millis())?;
    world.processes.lock().iter().for_each(|process| *process.life.clock_offset.lock() = lead);
    Ok(())
}

fn ledger_lead(world: &World) -> anyhow::Result<i64> {
    Ok((world.ledger().now()?.millis() - world.time.unix_millis().cast_signed()).max(0))
}

/// Keeps a process running, with its reconciler, as a service manager would.
async fn supervise(world: Arc<World>, machine: Arc<Machine>, place: u64) -> anyhow::Result<()> {
    for generation in (0_u32..).take_while(|_| !machine.shutdown.is_cancelled()) {
        let skew = world.dice.roll(0..=4000).cast_signed() - 2000;
        let skew = if world.scenario.has_copies { 0 } else { skew };
        let life = Arc::new(Life {
            world: world.clone(),
            machine: machine.clone(),
            death: machine.shutdown.child_token(),
            name: format!("process{place}.{generation}"),
            clock_offset: Shared::new(if world.is_calm() { ledger_lead(&world)? } else { skew }),
            disk_full_until: Shared::default(),
        });
        let process = Arc::new(Process::new(&life));
        world.processes.lock().push(process.clone());
        world.note(format_args!("{life} starts"));

        let reconciler = process.payments.reconciler();
        let running = futures::future::join(reconciler.run(), life.suffer());
        life.death.run_until_cancelled(running).await;
        world.note_ledger();
        world.processes.lock().retain(|other| !Arc::ptr_eq(other, &process));

        // Sometimes for longer than a blockhash lives.
        let longest = if world.dice.one_in(6) { 90_000 } else { 2_000 };
        sleep(world.dice.millis(1..=longest)).await;
    }
    Ok(())
}

impl Process {
    fn new(life: &Arc<Life>) -> Self {
        let (world, writer) = (life.world.clone(), life.clone());
        let endpoints = world.nodes.iter().map(|node| network::endpoint(life, node));
        let payments = Payments::new(Arc::new(Parts {
            ledger: life.machine.ledger.with_faults(life.clone(), move || writer.commit()),
            cluster: Cluster::new(Network::Sandbox, endpoints, world.scenario.commitment),
            signer: Arc::new(FaultySigner {
                life: life.clone(),
                key: world.chain.sandbox.keypair(),
            }),
            world,
        }))
        .with_http(Arc::new(network::client(life)));
        Self { life: life.clone(), toolbox: payments.install(Toolbox::builder()).build(), payments }
    }
}

impl Life {
    pub(crate) fn is_dead(&self) -> bool {
        self.death.is_cancelled()
    }

    /// The time at which a write of its own would happen.
    pub(crate) fn ledger_time(&self) -> anyhow::Result<Timestamp> {
        Ok(self.machine.ledger.now()?.max(self.now()))
    }

    /// Whether `crash` strikes, and ends the process.
    pub(crate) fn crashes(&self, crash: Fault) -> bool {
        let crashes = self.world.strikes(crash, self);
        if crashes {
            self.death.cancel();
        }
        crashes
    }

    pub(crate) async fn hang_if_dead(&self) {
        self.world.note_ledger();
        if self.is_dead() {
            std::future::pending::<()>().await;
        }
    }

    fn commit(&self) -> Commit {
        let world = &self.world;
        let is_full = !world.is_calm() && world.time.now() < *self.disk_full_until.lock();
        if self.is_dead() || is_full || self.crashes(Fault::CrashBeforeWrite) {
            return Commit::Refused;
        }
        if self.crashes(Fault::CrashAfterWrite) {
            return Commit::Kept;
        }
        let faults = [Fault::WriteRefused, Fault::WriteLost, Fault::WriteUnconfirmed];
        match world.first_of(&faults, self) {
            Some(Fault::WriteRefused) => Commit::Refused,
            Some(Fault::WriteLost) => Commit::Lost,
            Some(_) => Commit::Unconfirmed,
            None => Commit::Kept,
        }
    }

    /// The faults that wait for no step of a payment.
    async fn suffer(&self) {
        let (world, dice) = (&self.world, &self.world.dice);
        let jump = || {
            let longest = dice.pick(&[5_000, 5_000, 60_000, 600_000, 200_000_000]);
            dice.roll(1..=longest).cast_signed()
        };
        while !world.is_calm() {
            sleep(dice.millis(1..=6_000)).await;
            if self.is_dead() || self.crashes(Fault::CrashAnywhere) {
                return;
            }
            if world.strikes(Fault::DiskFull, self) {
                *self.disk_full_until.lock() = world.time.now() + dice.millis(1..=30_000);
            }
            if world.strikes(Fault::ClockForward, self) {
                *self.clock_offset.lock() += jump();
            }
            if world.strikes(Fault::ClockBack, self) {
                *self.clock_offset.lock() -= jump();
            }
        }
    }
}

impl Clock for Life {
    fn now(&self) -> Timestamp {
        let truth = self.world.time.unix_millis().cast_signed();
        Timestamp::from_millis(truth + *self.clock_offset.lock())
    }
}

impl fmt::Display for Life {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[async_trait]
impl Resources for Parts {
    fn assets(&self) -> &Assets {
        &self.world.assets
    }

    fn policy(&self) -> Result<Arc<Policy>> {
        let broken =
            || ToolChainError::new(ErrorCode::ConfigValidationError, "The policy does not load");
        self.world.policy.lock().clone().ok_or_else(broken)
    }

    async fn cluster(&self) -> Result<Cluster> {
        Ok(self.cluster.clone())
    }

    async fn signer(&self) -> Result<Arc<dyn Signer>> {
        Ok(self.signer.clone())
    }

    async fn ledger(&self) -> Result<Option<Ledger>> {
        Ok(Some(self.ledger.clone()))
    }

    fn random(&self) -> Result<[u8; 12]> {
        Ok(self.world.dice.bytes())
    }
}
