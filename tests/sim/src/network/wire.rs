//! Every transaction that has left a process, and its way from a node to a block.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use ledger::{Session, SessionId, TxSignature};
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest;
use solana_sdk::transaction::VersionedTransaction;

use super::Node;
use crate::faults::Fault;
use crate::process::Life;
use crate::shared::Shared;
use crate::world::World;

/// By their encoded bytes.
#[derive(Default)]
pub(crate) struct Wire(Shared<BTreeMap<String, Passage>>);

/// The first time that a transaction left a process.
#[derive(Clone)]
pub(crate) struct Sighting {
    /// The wallet's, which for a purchase is not the transaction's id.
    pub(crate) signature: TxSignature,
    /// As its memo names it, or for a purchase the ledger.
    pub(crate) session: SessionId,
    /// That session, as the ledger that signed it then had it.
    pub(crate) stored: Session,
    /// Whether nodes showed it as confirmed, in a block that was then abandoned.
    pub(crate) was_forked: bool,
    /// The seller that it went to, if it is a purchase.
    pub(crate) host: Option<String>,
    pub(crate) at: Duration,
    pub(crate) slot: u64,
    /// The slot of its blockhash.
    pub(crate) born: u64,
    /// The last slot in which it can land.
    pub(crate) last_slot: u64,
}

#[derive(Clone)]
struct Passage {
    sighting: Sighting,
    id: String,
    writes: Vec<String>,
    stage: Stage,
    /// The slots in which it seemed to be confirmed.
    fork: Option<Range<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// No node has had it.
    Left,
    /// A send gets it into a block.
    Open,
    /// Sends are acknowledged and come to nothing, for as long as the faults last.
    Withheld,
    Landed,
}

impl Wire {
    pub(crate) fn sightings(&self) -> Vec<Sighting> {
        self.0.lock().values().map(|passage| passage.sighting.clone()).collect()
    }

    /// The slot of the block that the transaction `id` seems to be in, to a node at `slot`.
    pub(super) fn forked_in(&self, id: &str, slot: u64) -> Option<u64> {
        let all = self.0.lock();
        let mut forks = all.values().filter_map(|it| it.fork.as_ref().filter(|_| it.id == id));
        forks.find(|fork| fork.contains(&slot)).map(|fork| fork.start)
    }

    fn passage(&self, encoded: &str) -> Result<Passage> {
        self.0.lock().get(encoded).cloned().context("a transaction came from nowhere")
    }

    fn set(&self, encoded: &str, stage: Stage) {
        self.0.lock().get_mut(encoded).into_iter().for_each(|passage| passage.stage = stage);
    }
}

/// Records a transaction as it leaves a process, and checks that the ledger has it already.
pub(super) fn witness(life: &Life, node: &Node, params: &Value) -> Result<()> {
    let (world, encoded) = (&life.world, params[0].as_str().context("nothing was sent")?);
    let bytes = BASE64_STANDARD.decode(encoded)?;
    let known = world.wire.0.lock().get(encoded).cloned();
    let passage = known.map_or_else(|| first_passage(life, &bytes, None), Ok)?;
    let Sighting { signature, session, last_slot, .. } = passage.sighting.clone();
    world.wire.0.lock().insert(encoded.to_owned(), passage);
    let left = last_slot.cast_signed() - world.chain.tip().cast_signed();
    world.note(format_args!("{life} sends {signature:.8} to {node}, with {left} blocks to live"));
    ensure!(
        life.machine.ledger.signed_bytes(&signature).is_ok_and(|stored| stored == bytes),
        "{signature:.8} of {session} left {life} before its bytes were in the ledger"
    );
    Ok(())
}

/// The same for a payment that goes to `url` in `header`, and which its seller has signed.
pub(super) fn witness_purchase(life: &Life, url: &Uri, encoded: &str, header: &str) -> Result<()> {
    let (world, bytes) = (&life.world, BASE64_STANDARD.decode(encoded)?);
    let known = world.wire.0.lock().get(encoded).cloned();
    let passage = known.map_or_else(|| first_passage(life, &bytes, url.host()), Ok)?;
    let Sighting { signature, session, .. } = passage.sighting.clone();
    world.wire.0.lock().insert(encoded.to_owned(), passage);
    world.note(format_args!("{life} sends {signature:.8} to {url}"));
    let stored = String::from_utf8(life.machine.ledger.signed_bytes(&signature)?)?;
    ensure!(stored.contains(header), "{signature:.8} of {session} is not as the ledger has it");
    Ok(())
}

fn first_passage(life: &Life, bytes: &[u8], host: Option<&str>) -> Result<Passage> {
    let world = &life.world;
    let VersionedTransaction { signatures, message } = bincode::deserialize(bytes)?;
    let (keys, id) = (message.static_account_keys(), signatures.first().context("no signature")?);
    let signature = TxSignature::new(signatures.last().unwrap_or(id).to_string());
    let stored = life.machine.ledger.session_by_signature(&signature)?;
    let stored =
        stored.with_context(|| format!("{signature:.8} left before it was in the ledger"))?;
    let session = if host.is_some() {
        stored.id.clone()
    } else {
        let mut calls = message.instructions().iter();
        let memo = calls.find(|call| *call.program_id(keys) == spl_memo_interface::v3::ID);
        SessionId::new(str::from_utf8(&memo.context("no memo")?.data)?)
    };
    let (born, last_slot) = world.chain.life_of(&message.recent_blockhash().to_string())?;
    let sighting = Sighting {
        signature,
        session,
        stored,
        was_forked: false,
        host: host.map(str::to_owned),
        at: world.time.now(),
        slot: world.chain.tip(),
        born,
        last_slot,
    };
    // Those that are only read come last.
    let writable = keys.len() - usize::from(message.header().num_readonly_unsigned_accounts);
    let writes = keys[..writable].iter().map(ToString::to_string).collect();
    Ok(Passage { sighting, id: id.to_string(), writes, stage: Stage::Left, fork: None })
}

/// A node's `sendTransaction`, which acknowledges whatever then happens.
pub(super) fn forward(world: &Arc<World>, params: &Value) -> Result<Value> {
    let encoded = params[0].as_str().context("nothing was sent")?;
    let Passage { sighting, mut stage, .. } = world.wire.passage(encoded)?;
    let name = format!("{:.8}", sighting.signature);
    if stage == Stage::Left {
        let faults =
            [Fault::Shunned, Fault::DeliveredLate, Fault::DeliveredAtExpiry, Fault::Forked];
        let fault = world.first_of(&faults, &name);
        stage = if fault.is_some() { Stage::Withheld } else { Stage::Open };
        world.wire.set(encoded, stage);
        let last = sighting.last_slot;
        match fault {
            Some(Fault::DeliveredLate) => deliver_in(world, encoded, sighting.born..=last),
            Some(Fault::DeliveredAtExpiry) => deliver_in(world, encoded, last - 2..=last + 1),
            Some(Fault::Forked) => return fork(world, encoded).map(|()| json!(sighting.signature)),
            _ => {}
        }
    }
    let is_open = stage == Stage::Open || world.is_calm();
    if is_open && !world.strikes(Fault::SendDropped, &name) {
        deliver(world, encoded)?;
    }
    Ok(json!(sighting.signature))
}

/// Has the transaction seem confirmed for some slots. Afterwards a send may get it into a real block.
fn fork(world: &World, encoded: &str) -> Result<()> {
    let (tip, may_land) = (world.chain.tip(), world.dice.one_in(2));
    let mut all = world.wire.0.lock();
    let passage = all.get_mut(encoded).context("a transaction came from nowhere")?;
    passage.fork = Some(tip..tip + world.dice.roll(1..=world.chain.finality));
    passage.sighting.was_forked = true;
    passage.stage = if may_land { Stage::Open } else { Stage::Withheld };
    Ok(())
}

/// At any time in what is left of its life, or at the very end of it.
pub(super) fn deliver_late(world: &Arc<World>, encoded: &str) -> Result<()> {
    let Sighting { born, last_slot: last, .. } = world.wire.passage(encoded)?.sighting;
    deliver_in(world, encoded, world.dice.pick(&[born, last - 2])..=last + 1);
    Ok(())
}

/// Whether it has landed without an error.
pub(super) fn has_paid(world: &World, encoded: &str) -> Result<bool> {
    let ids = json!([[world.wire.passage(encoded)?.id], {"searchTransactionHistory": true}]);
    let status = &world.chain.ask(RpcRequest::GetSignatureStatuses, ids)?["value"][0];
    Ok(!status.is_null() && status["err"].is_null())
}

fn deliver_in(world: &Arc<World>, encoded: &str, slots: std::ops::RangeInclusive<u64>) {
    let moment = world.chain.start_of(world.dice.roll(slots));
    let (later, encoded) = (world.clone(), encoded.to_owned());
    world.spawn(async move {
        later.time.reaches(moment).await;
        deliver(&later, &encoded)
    });
}

/// Anyone who has seen a transaction can submit it. By the end that must change nothing.
pub(crate) fn deliver_everything(world: &World) -> Result<()> {
    let all: Vec<String> = world.wire.0.lock().keys().cloned().collect();
    all.iter().try_for_each(|encoded| deliver(world, encoded))
}

pub(super) fn deliver(world: &World, encoded: &str) -> Result<()> {
    let Passage { sighting, writes, stage, id, .. } = world.wire.passage(encoded)?;
    let (chain, name) = (&world.chain, format!("{:.8}", sighting.signature));
    // The sandbox would drop these too, after the cost of verifying them.
    if stage == Stage::Landed || chain.tip() > sighting.last_slot + 1 {
        return Ok(());
    }
    let before = chain.sandbox.transaction_count()?;
    if chain.tip() <= sighting.last_slot && world.strikes(Fault::LandsWithError, &name) {
        chain.submit_to_fail(encoded)?;
    } else {
        chain.submit(encoded, &writes)?;
    }
    if chain.sandbox.transaction_count()? > before {
        ensure!(chain.tip() <= sighting.last_slot, "{name} landed after its last slot");
        world.wire.set(encoded, Stage::Landed);
        // Nothing but history can show the fee of one that failed.
        if has_paid(world, encoded)? && world.strikes(Fault::HistoryGap, &name) {
            let is_everywhere = world.dice.one_in(2);
            let lacking = world.nodes.iter().filter(|_| is_everywhere || world.dice.one_in(2));
            lacking.for_each(|node| node.forget(&id));
        }
        world.note(format_args!("cluster takes {name} in slot {}", chain.tip()));
    }
    Ok(())
}
